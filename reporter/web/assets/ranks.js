// Where the time went: rank by rank, node by node, and over the course of the run.

import { barChart, efficiencySeries, lineChart } from "./chart.js";
import { disclosure, fill, h, note, section, switcher } from "./dom.js";
import {
  count,
  joined,
  known,
  largest,
  plural,
  rankName,
  rankRange,
  rankTick,
  seconds,
  timeTicks,
} from "./format.js";
import { codeColumn, numberColumn, orDash, sortableTable, table, textColumn } from "./table.js";

function timeSeries(rows) {
  const withIo = rows.some((row) => row.io_s > 0);
  return [
    { label: "Useful work", tone: "useful", value: (row) => row.useful_s },
    { label: "In MPI", tone: "mpi", striped: true, value: (row) => row.mpi_s - (row.io_s ?? 0) },
    withIo && { label: "In MPI-IO", tone: "io", value: (row) => row.io_s },
  ].filter(Boolean);
}

function timeChart(rows, elapsed, { title, ...options }) {
  const top = Math.max(
    elapsed ?? 0,
    largest(rows, (row) => Math.max(row.useful_s + row.mpi_s, row.useful_max_s ?? 0)),
  );
  return barChart({
    items: rows,
    series: timeSeries(rows),
    top,
    yTicks: timeTicks(0, top),
    range: (row) => [row.useful_min_s, row.useful_max_s],
    describe: (row) =>
      `${title(row)}: ${joined(
        `useful ${seconds(row.useful_s)}${known(row.useful_max_s) ? ` (${seconds(row.useful_min_s)} to ${seconds(row.useful_max_s)})` : ""}`,
        `in MPI ${seconds(row.mpi_s)}`,
        row.io_s > 0 && `of which I/O ${seconds(row.io_s)}`,
      )}`,
    ...options,
  });
}

// The rows of one host together, hosts in the order of their first rank.
function byHost(rows) {
  const first = new Map();
  for (const row of rows) if (!first.has(row.host)) first.set(row.host, first.size);
  return [...rows].sort((a, b) => first.get(a.host) - first.get(b.host));
}

const TIME_COLUMNS = [
  numberColumn("Useful", "useful_s", seconds),
  numberColumn("In MPI", "mpi_s", seconds),
];
const RANK_COLUMNS = [
  textColumn("Rank", "rank", { show: (rank, row) => rankRange(rank, row.count) }),
  textColumn("Node", "host"),
];
const nodeName = (row) => `${row.host}${row.count > 1 ? ` and ${count(row.count - 1)} more` : ""}`;

function rankView(rows, elapsed) {
  const grouped = rows.some((row) => row.count > 1);
  return [
    timeChart(byHost(rows), elapsed, {
      label: "Useful and MPI time of each rank",
      name: rankTick(rows),
      group: (row) => row.host,
      title: (row) => `${rankName(row)}${row.host ? ` on ${row.host}` : ""}`,
    }),
    grouped &&
      note(
        `Each bar is the mean of up to ${plural(
          largest(rows, (row) => row.count),
          "rank",
        )}. `,
        "The marks show the least and the most useful time among them.",
      ),
    disclosure("As a table", () =>
      sortableTable("Ranks", [...RANK_COLUMNS, ...TIME_COLUMNS], rows, { limit: 32 }),
    ),
  ];
}

function nodeView(rows, elapsed) {
  return [
    timeChart(rows, elapsed, {
      label: "Mean useful and MPI time of the ranks of each node",
      name: (row) => row.host,
      title: (row) => `${nodeName(row)}, mean of ${plural(row.ranks, "rank")}`,
    }),
    disclosure("As a table", () =>
      sortableTable(
        "Nodes",
        [textColumn("Node", nodeName), numberColumn("Ranks", "ranks", count), ...TIME_COLUMNS],
        rows,
        { limit: 32 },
      ),
    ),
  ];
}

function extremes({ slowest, fastest, useful_quantiles_s: quantiles }) {
  const side = (title, rows) =>
    rows?.length > 0 &&
    h(
      "div",
      {},
      h("h3", {}, title),
      table(title, [...RANK_COLUMNS, ...TIME_COLUMNS], rows.slice(0, 5)),
    );
  return [
    quantiles &&
      note(
        `The median rank worked for ${seconds(quantiles.p50)}; `,
        `nine in ten lie between ${seconds(quantiles.p5)} and ${seconds(quantiles.p95)}.`,
      ),
    h("div.pair", {}, side("Most work", slowest), side("Least work", fastest)),
  ];
}

export function ranks(report) {
  const elapsed = report.regions?.[0]?.elapsed_s;
  const views = [
    report.per_rank?.length > 0 && ["By rank", () => rankView(report.per_rank, elapsed)],
    report.per_node?.length > 1 && ["By node", () => nodeView(report.per_node, elapsed)],
  ].filter(Boolean);
  if (views.length === 0) return null;
  const holder = h("div");
  return section(
    "ranks",
    "Time of each rank",
    switcher("Bars", views, (view) => fill(holder, view())),
    holder,
    report.time?.polling_s > 0 &&
      note(
        `Time in MPI includes ${seconds(report.time.polling_s)} of spinning between failed polls, summed over the ranks.`,
      ),
    report.ranks > 16 && extremes(report),
  );
}

// For a run that hangs or was killed, the call that each rank stood in tells the most.
export function unfinished({ per_rank: all, standing, status }) {
  const rows = (standing ?? all ?? []).filter((row) => row.state && row.state !== "finished");
  const place = [
    textColumn("State", "state", { wide: true }),
    codeColumn("In", (row) => row.call ?? "own code"),
  ];
  const columns = standing
    ? [
        textColumn("Ranks", "ranks"),
        numberColumn("How many", "count", count),
        ...place,
        numberColumn("For up to", "longest_s", orDash(seconds)),
      ]
    : [...RANK_COLUMNS, ...place, numberColumn("For", "call_s", orDash(seconds))];
  return (
    rows.length > 0 &&
    section(
      "unfinished",
      status === "running" ? "Where the ranks are now" : "Where the ranks stopped",
      sortableTable("Unfinished ranks", columns, rows, { limit: 8 }),
    )
  );
}

export function overTime({ timeline }) {
  if (!(timeline?.bins?.length > 1)) return null;
  const { bins, bin_s: step } = timeline;
  const end = step * bins.length;
  return section(
    "over-time",
    "Efficiency over time",
    lineChart({
      label: "Efficiency over the course of the run",
      items: bins,
      series: efficiencySeries(),
      xTicks: timeTicks(0, end, 5).map(([at, name]) => [at / end, name]),
      describe: (_, i) => `${seconds(i * step)} to ${seconds((i + 1) * step)}`,
    }),
  );
}
