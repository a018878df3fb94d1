// The nodes that are slower than their jobs' other nodes again and again, with the evidence.

import { pageLink, request } from "./api.js";
import { h, note } from "./dom.js";
import { chosenFilters } from "./filters.js";
import { count, hours, moment, percent, plural } from "./format.js";
import { jobColumn } from "./list.js";
import { periodHeading, periodOf } from "./period.js";
import { numberColumn, sortableTable, textColumn } from "./table.js";

const slowNode = (node, query, viewer) =>
  h(
    "section.card.slow-node",
    {},
    h("h2", {}, node.host),
    h(
      "p",
      {},
      `Slower than the job's other nodes in ${count(node.slow_jobs)} of `,
      `${plural(node.compared_jobs, "job")}, by ${percent(node.slower_by)} on average, for `,
      `${plural(node.users, "user")} and ${plural(node.applications, "application")}. `,
      pageLink("All jobs on this node", { ...chosenFilters(query), node: node.host }),
    ),
    sortableTable(
      `The latest jobs that ${node.host} slowed`,
      [
        jobColumn({}, viewer),
        textColumn("Application", "application", { name: true }),
        textColumn("User", (row) => row.job.user, { name: true, wide: true }),
        numberColumn("Started", "started_unix_s", moment, { wide: true }),
        numberColumn("Nodes", "nodes", count, { wide: true }),
        numberColumn("Slower by", "slower_by", percent),
        numberColumn("Lost", "core_hours_lost", hours, { title: "Core-hours lost" }),
      ],
      node.jobs,
      { limit: 5 },
    ),
  );

export async function nodesPage(query, viewer) {
  const { from, to } = periodOf(query);
  const found = await request("api/v1/nodes", { from, to, cluster: query.cluster });
  return [
    periodHeading("Slow nodes", query),
    h(
      "section.card",
      { id: "nodes" },
      h(
        "h2",
        {},
        found.nodes.length > 0 ? plural(found.nodes.length, "slow node") : "No node stands out",
        `, of ${count(found.compared_nodes)} compared`,
      ),
      note(
        "In an MPI run on several nodes, a slow node's ranks compute for longer than the others'. ",
        "A node is listed if that happens to it far more often than to other nodes, and to ",
        "different users and applications. ",
        found.more && "More nodes may be slow; these are the most frequent.",
      ),
    ),
    found.nodes.map((node) => slowNode(node, query, viewer)),
  ];
}
