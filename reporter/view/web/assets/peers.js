// Who talks to whom, and the order of ranks that keeps the most of it inside the nodes.

import { disclosure, h, note, section } from "./dom.js";
import { bytes, count, integer, percent } from "./format.js";
import { matrix } from "./matrix.js";
import { barColumn, numberColumn, sortableTable, table, textColumn } from "./table.js";

function rankOrder({ orders, groups }) {
  const kept = (name) => orders.find((order) => order.name === name)?.on_node;
  return [
    h("h3", {}, "Data that stays on a node"),
    table(
      "Rank orders",
      [
        textColumn("Order of ranks", "label"),
        barColumn("Share", "on_node", percent, [{ on_node: 1 }]),
        numberColumn("Data", "bytes", bytes),
      ],
      orders,
    ),
    kept("computed") > kept("current")
      ? [
          h(
            "p",
            {},
            "To use the computed order, write it as a Slurm host file or as MPICH_RANK_ORDER:",
          ),
          h(
            "pre",
            {},
            "popmeter report REPORT --format hostfile\npopmeter report REPORT --format rank-order",
          ),
          note("It moves fewer bytes between nodes. Whether that saves time, only a run can show."),
          groups &&
            disclosure("The ranks of each node", () =>
              h(
                "ol",
                {},
                groups.map((group) => h("li", {}, group.join(", "))),
              ),
            ),
        ]
      : note("No order that was tried keeps more on a node."),
  ];
}

export function peers({ peers: traffic, rank_order: order, ranks }) {
  if (!traffic?.links?.length) return null;
  const { links } = traffic;
  const pairs = () =>
    sortableTable(
      "Pairs of ranks",
      [
        numberColumn("From", 0, integer),
        numberColumn("To", 1, integer),
        barColumn("Data", 2, bytes, links),
        numberColumn("Messages", 3, count),
      ],
      links,
      { by: "Data" },
    );
  const ordered = order?.orders?.length > 0;
  return section(
    "peers",
    "Who talks to whom",
    order?.summary && h("p", {}, order.summary),
    h(
      "div.pair",
      {},
      matrix(links, ranks),
      h("div", {}, ordered ? [rankOrder(order), disclosure("Pairs of ranks", pairs)] : pairs()),
    ),
    note(`Each rank's heaviest peers, out of ${bytes(traffic.bytes)} sent point-to-point.`),
  );
}
