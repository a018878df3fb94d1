// The overview of the site: where its hours went, why, and whose they were.

import { address, pageLink, request } from "./api.js";
import { h, note, section } from "./dom.js";
import { rated, ratedColumn } from "./efficiency.js";
import { apiFilters, chosenFilters, filteredView } from "./filters.js";
import { count, gpuHours, hours, percent } from "./format.js";
import { hasGpuHours } from "./gpus.js";
import { charts } from "./history.js";
import { applicationLink, totalsCard } from "./list.js";
import { readersZone } from "./period.js";
import { barColumn, numberColumn, orDash, sortableTable, table, textColumn } from "./table.js";

const RANKED = 200;

const BY_GPUS = "gpu_hours_lost";

const jobsLink = (label, query, filter) =>
  pageLink(label, { ...chosenFilters(query), sort: "core_hours_lost", ...filter });

function classes({ classes: rows, totals }, query) {
  const show = (label, { key }) =>
    ["useful", "undivided"].includes(key) ? label : jobsLink(label, query, { loss: key });
  return section(
    "classes",
    "Where the hours went",
    table(
      "Core-hours by class",
      [
        textColumn("Class", "label", { show }),
        barColumn("Core-hours", "core_hours", hours, [totals]),
        numberColumn("Share", "share", percent),
      ],
      rows,
    ),
    note("A class leads to the jobs whose main loss it is."),
  );
}

const findings = ({ findings: rows, totals }, query) =>
  rows.length > 0 &&
  section(
    "findings",
    "Findings by what they cost",
    sortableTable(
      "Findings",
      [
        textColumn("Finding", "label", {
          show: (label, { rule }) =>
            jobsLink(label, query, {
              finding: rule,
              ...(rule === "idle_gpu" && { sort: BY_GPUS }),
            }),
        }),
        barColumn("Core-hours", "core_hours", hours, rows),
        hasGpuHours(totals)
          ? numberColumn("GPU lost", BY_GPUS, gpuHours, { title: "GPU-hours that these jobs lost" })
          : numberColumn("Of all lost", "share_of_lost", orDash(percent), { wide: true }),
        numberColumn("Jobs", "jobs", count),
      ],
      rows,
      { by: query.sort === BY_GPUS && hasGpuHours(totals) ? "GPU lost" : "Core-hours", limit: 6 },
    ),
  );

const coreColumns = (rows) => [
  barColumn("Lost", "core_hours_lost", hours, rows),
  numberColumn("Of all lost", "share_of_lost", orDash(percent), { wide: true }),
  ratedColumn("Efficiency", "efficiency"),
  numberColumn("As MPI", "analysed_share", orDash(percent), { wide: true }),
  numberColumn("Core-hours", "core_hours", hours, { wide: true }),
  numberColumn("Jobs", "jobs", count, { wide: true }),
];

const gpuColumns = (rows) => [
  barColumn("Lost", BY_GPUS, gpuHours, rows),
  numberColumn("Of all lost", "share_of_lost", orDash(percent), { wide: true }),
  ratedColumn("Used", "gpu_efficiency", { show: (value, row) => rated(value, row.gpu_band) }),
  numberColumn("GPU-hours", (row) => row.gpu_hours_used + row.gpu_hours_lost, gpuHours, {
    wide: true,
  }),
];

function rankingChoice(query, byGpus) {
  const choice = (label, sort, chosen) =>
    chosen ? h("strong", {}, label) : pageLink(label, { ...query, sort });
  return h(
    "nav.actions",
    { id: "rank-by", "aria-label": "Rank by" },
    h("span.muted", {}, "Rank by"),
    choice("core-hours lost", null, !byGpus),
    choice("GPU-hours lost", BY_GPUS, byGpus),
  );
}

function ranking(site, label, byGpus, link) {
  const key = `${label.toLowerCase()}s`;
  const rows = site[key];
  return section(
    key,
    `${label}s by ${byGpus ? "GPU" : "core"}-hours lost`,
    sortableTable(
      `${label}s`,
      [
        textColumn(label, "name", {
          name: true,
          show: (name) => (name ? link(name) : h("span.muted", {}, "none")),
        }),
        ...(byGpus ? gpuColumns : coreColumns)(rows),
      ],
      rows,
      { by: "Lost" },
    ),
    site.counts[key] > rows.length &&
      note(
        `These are the ${count(rows.length)} of ${count(site.counts[key])} that lost the most. `,
        "The export has up to 20,000.",
      ),
  );
}

function parts(site, query) {
  if (site.totals.jobs === 0) return h("section.card", {}, note("No job matches."));
  const byGpus = query.sort === BY_GPUS;
  const order = byGpus && { sort: BY_GPUS };
  const csv = address("api/v1/overview.csv", { ...apiFilters(query), ...order });
  return [
    h("div.pair", {}, classes(site, query), findings(site, query)),
    charts(site),
    (byGpus || hasGpuHours(site.totals)) && rankingChoice(query, byGpus),
    ranking(site, "User", byGpus, (user) => jobsLink(user, query, { user, ...order })),
    ranking(site, "Account", byGpus, (account) => jobsLink(account, query, { account, ...order })),
    ranking(site, "Application", byGpus, (name) => applicationLink(name, query)),
    h("p.actions", {}, h("a", { href: csv }, "Export the rankings as CSV")),
  ];
}

export const sitePage = (query, viewer) =>
  filteredView({ title: "Site overview", query, fixed: { view: "site" }, viewer }, async () => {
    const asked = { ...apiFilters(query), sort: query.sort, zone: readersZone(), limit: RANKED };
    const site = await request("api/v1/overview", asked);
    return [totalsCard(site.totals), parts(site, query)];
  });
