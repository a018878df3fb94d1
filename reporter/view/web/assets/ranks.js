// Where the time went: rank by rank, node by node, and over the course of the run.

import { EFFICIENCY_SERIES, barChart, lineChart } from "./chart.js";
import { disclosure, fill, h, note, section, switcher } from "./dom.js";
import {
  count,
  efficiency,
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

const fileIo = ({ outside_mpi: of }) => (of?.file_wait_s ?? 0) + (of?.file_kernel_s ?? 0);
const noCore = (row) => row.outside_mpi?.runnable_s ?? 0;
const computing = ({ outside_mpi: of, useful_s: all }) =>
  (of?.computing_s ?? all) - (of?.file_kernel_s ?? 0);
const sleep = (row) => Math.max(0, row.useful_s - computing(row) - fileIo(row) - noCore(row));
const work = (row) => computing(row) * row.threads_busy;

// The threads' waiting is measured for the whole run, so each row gets the same share of it.
const threadsBusy = (report) => report.regions?.[0]?.efficiency?.openmp_parallel;
const withThreads = (rows, report) =>
  rows?.map((row) => ({ ...row, threads_busy: threadsBusy(report) ?? 1 }));

// The losses outside MPI that take a hundredth of some row's time.
const stalls = (rows) =>
  [
    { label: "Waiting threads", tone: "hue1", value: (row) => computing(row) - work(row) },
    { label: "File I/O", tone: "collective", value: fileIo },
    { label: "Asleep", tone: "other", value: sleep },
    { label: "Waiting for a core", tone: "wait", value: noCore },
  ].filter(({ value }) => rows.some((row) => value(row) > (row.useful_s + row.mpi_s) / 100));

function timeSeries(rows) {
  const withIo = rows.some((row) => row.io_s > 0);
  return [
    { label: "Useful work", tone: "useful", value: work },
    ...stalls(rows),
    { label: "In MPI", tone: "mpi", striped: true, value: (row) => row.mpi_s - (row.io_s ?? 0) },
    withIo && { label: "In MPI-IO", tone: "io", value: (row) => row.io_s },
  ].filter(Boolean);
}

function timeChart(rows, elapsed, { title, ...options }) {
  const top = Math.max(
    elapsed ?? 0,
    largest(rows, (row) => Math.max(row.useful_s + row.mpi_s, row.useful_max_s ?? 0)),
  );
  const lost = stalls(rows);
  return barChart({
    items: rows,
    series: timeSeries(rows),
    top,
    yTicks: timeTicks(0, top),
    range: (row) => [row.useful_min_s, row.useful_max_s],
    describe: (row) =>
      `${title(row)}: ${joined(
        `useful ${seconds(work(row))}`,
        ...lost.map(
          ({ label, value }) => `${label[0].toLowerCase()}${label.slice(1)} ${seconds(value(row))}`,
        ),
        known(row.useful_max_s) &&
          `outside MPI ${seconds(row.useful_min_s)} to ${seconds(row.useful_max_s)}`,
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

const timeColumns = (rows) => [
  numberColumn("Useful", work, seconds),
  ...stalls(rows).map(({ label, value }) => numberColumn(label, value, seconds, { wide: true })),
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
        "The marks show the least and the most time outside MPI among them.",
      ),
    disclosure("As a table", () =>
      sortableTable("Ranks", [...RANK_COLUMNS, ...timeColumns(rows)], rows, { limit: 32 }),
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
        [textColumn("Node", nodeName), numberColumn("Ranks", "ranks", count), ...timeColumns(rows)],
        rows,
        { limit: 32 },
      ),
    ),
  ];
}

function extremes(report) {
  const { slowest, fastest, useful_quantiles_s: quantiles } = report;
  const side = (title, rows) =>
    rows?.length > 0 &&
    h(
      "div",
      {},
      h("h3", {}, title),
      table(title, [...RANK_COLUMNS, ...timeColumns(rows)], rows.slice(0, 5)),
    );
  return [
    quantiles &&
      note(
        `The median rank was outside MPI for ${seconds(quantiles.p50)}; `,
        `nine in ten lie between ${seconds(quantiles.p5)} and ${seconds(quantiles.p95)}.`,
      ),
    h(
      "div.pair",
      {},
      side("Longest outside MPI", withThreads(slowest, report)),
      side("Longest in MPI", withThreads(fastest, report)),
    ),
  ];
}

export function ranks(report) {
  const elapsed = report.regions?.[0]?.elapsed_s;
  const views = [
    report.per_rank?.length > 0 && [
      "By rank",
      () => rankView(withThreads(report.per_rank, report), elapsed),
    ],
    report.per_node?.length > 1 && [
      "By node",
      () => nodeView(withThreads(report.per_node, report), elapsed),
    ],
  ].filter(Boolean);
  if (views.length === 0) return null;
  const holder = h("div");
  return section(
    "ranks",
    "Time of each rank",
    switcher("Bars", views, (view) => fill(holder, view())),
    holder,
    (threadsBusy(report) ?? 1) < 0.99 &&
      note("The share of waiting threads is the mean over all ranks."),
    report.time?.polling_s > 0 &&
      note(
        `Time in MPI includes ${seconds(report.time.polling_s)} of spinning between failed polls, summed over the ranks.`,
      ),
    report.ranks > 16 && extremes(report),
  );
}

// For a run that hangs or was killed, the call that each rank stood in tells the most.
export function unfinished({ per_rank: all, standing, status, view }) {
  const rows = (standing ?? all ?? []).filter((row) => row.state && row.state !== "finished");
  const place = [
    textColumn("State", ({ state }) => (state === "ended" ? "died" : state), { wide: true }),
    codeColumn("In", (row) => row.call ?? "own code"),
    Object.keys(view.standing).length > 0 &&
      codeColumn("Called", (row) => view.standing[row.call] ?? "–"),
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

const COMPUTING = {
  label: "Computing, of the time outside MPI",
  tone: "hue2",
  dash: "10 3 2 3",
  value: (bin) => bin?.computing,
};

export function overTime(report) {
  const { timeline } = report;
  if (!(timeline?.bins?.length > 1)) return null;
  const { bins, bin_s: step } = timeline;
  const end = step * bins.length;
  const hybrid = known(threadsBusy(report));
  const [parallel, ...factors] = EFFICIENCY_SERIES;
  return section(
    "over-time",
    "Efficiency over time",
    lineChart({
      label: "Efficiency over the course of the run",
      items: bins,
      series: [
        hybrid ? { ...parallel, label: "MPI efficiency" } : parallel,
        ...factors,
        ...(bins.some((bin) => bin.computing < 0.95) ? [COMPUTING] : []),
      ],
      xTicks: timeTicks(0, end, 5).map(([at, name]) => [at / end, name]),
      describe: (_, i) => `${seconds(i * step)} to ${seconds((i + 1) * step)}`,
    }),
    hybrid &&
      note(
        "These lines leave out the threads' waiting, which is measured for the whole run. ",
        `OpenMP's ${efficiency(threadsBusy(report))} brings the parallel efficiency to `,
        `${efficiency(report.regions[0].efficiency.parallel)}.`,
      ),
  );
}
