// The function profile of a run with --profile.

import { placeColumn } from "./calls.js";
import { barChart } from "./chart.js";
import { button, code, fill, h, note, section, switcher } from "./dom.js";
import { flameGraph } from "./flame.js";
import {
  count,
  integer,
  joined,
  largest,
  percent,
  plural,
  rankTick,
  seconds,
  sourcePlace,
  timeTicks,
} from "./format.js";
import { barColumn, codeColumn, numberColumn, orDash, sortableTable, table } from "./table.js";

const COLORED_FUNCTIONS = 6;
const sum = (values) => values.reduce((total, value) => total + value, 0);

function imbalance({ imbalance: found }) {
  if (!found?.functions?.length) return null;
  return [
    h("h3", {}, "Functions behind the imbalance"),
    h(
      "p",
      {},
      `Rank ${found.rank} computed ${seconds(found.excess_s)} longer than the average rank, in:`,
    ),
    table(
      "Functions behind the imbalance",
      [
        codeColumn("Function", "name", {
          show: (name, row) => [
            code(name),
            row.path?.length > 0 &&
              h("small.path.wide", {}, `from ${row.path.slice(-3).join(" › ")}`),
          ],
        }),
        codeColumn("Source", (row) => (row.file ? sourcePlace(row) : "–"), { wide: true }),
        numberColumn(`Rank ${found.rank}`, "rank_s", seconds, { wide: true }),
        numberColumn("Mean", "mean_s", seconds, { wide: true }),
        barColumn("Excess", "excess_s", seconds, found.functions),
        numberColumn("Share", "share", percent),
      ],
      found.functions,
    ),
  ];
}

const blocked = ({ blocked: rows }) =>
  rows?.length > 0 && [
    h("h3", {}, "Where ranks were blocked outside MPI"),
    table(
      "Where ranks were blocked outside MPI",
      [
        codeColumn("Function", "function"),
        codeColumn("Source", (row) => (row.file ? sourcePlace(row) : "–"), { wide: true }),
        codeColumn("In", (row) => row.call ?? "–"),
        barColumn("All ranks", "time_s", seconds, rows),
      ],
      rows,
    ),
  ];

// The leading functions have a color each; the others are gathered by kind.
function rankSeries({ functions, per_rank: rows, sample_s: sample }) {
  const listed = functions.slice(0, rows[0].self.length).map((each, index) => ({ ...each, index }));
  const leading = listed
    .filter(({ kind, self_s: self }) => kind === "useful" && self > 0)
    .slice(0, COLORED_FUNCTIONS);
  const rest = (kind) => {
    const others = listed.filter((each) => each.kind === kind && !leading.includes(each));
    return (row) =>
      sample * (sum(others.map(({ index }) => row.self[index])) + (row.other?.[kind] ?? 0));
  };
  return [
    ...leading.map(({ name, index }, i) => ({
      label: name,
      tone: `hue${i}`,
      value: (row) => sample * row.self[index],
    })),
    { label: "Other functions", tone: "other", value: rest("useful") },
    { label: "In the OpenMP runtime", tone: "io", striped: true, value: rest("openmp") },
    { label: "In MPI", tone: "mpi", striped: true, value: rest("mpi") },
  ].filter(({ value }) => largest(rows, value) > 0);
}

function perRank(data) {
  if (!data.per_rank?.length || !data.per_rank.every((row) => row.self)) return null;
  const series = rankSeries(data);
  const top = largest(data.per_rank, (row) => sum(series.map(({ value }) => value(row))));
  return [
    h("h3", {}, "CPU time of each rank, by function"),
    barChart({
      label: "CPU time of each rank, by function",
      items: data.per_rank,
      series,
      top,
      yTicks: timeTicks(0, top),
      name: rankTick(data.per_rank),
      describe: (row) =>
        `Rank ${row.rank}: ${joined(...series.map(({ label, value }) => `${label} ${seconds(value(row))}`))}`,
    }),
  ];
}

function functionView({ functions }) {
  const neighbors = h("div.neighbors", { tabindex: -1 });
  const nameColumn = codeColumn("Function", "name", {
    show: (name, row) => button(code(name), () => open(row.function ?? row), { class: "link" }),
  });
  function side(title, pairs = []) {
    const rows = pairs
      .filter(([index]) => functions[index])
      .map(([index, time]) => ({ name: functions[index].name, function: functions[index], time }));
    return h(
      "div",
      {},
      h("h4", {}, title),
      rows.length > 0
        ? table(title, [nameColumn, barColumn("Time", "time", seconds, rows)], rows)
        : note("None was sampled."),
    );
  }
  function open(chosen) {
    fill(
      neighbors,
      h("h3", {}, code(chosen.name)),
      h("div.pair", {}, side("Called by", chosen.callers), side("Calls", chosen.callees)),
    ).focus();
  }
  const spread = (label, key) =>
    numberColumn(label, (row) => row.self?.[key], orDash(seconds), {
      wide: true,
      title: "Self time of one rank",
    });
  return [
    sortableTable(
      "Functions",
      [
        nameColumn,
        codeColumn("In", (row) => (row.kind === "mpi" ? "MPI" : (row.file ?? row.module ?? "–")), {
          wide: true,
        }),
        barColumn("Self", "self_s", seconds, functions),
        numberColumn("Total", "total_s", seconds),
        spread("Least", "min"),
        spread("Mean", "mean"),
        spread("Most", "max"),
        numberColumn("On rank", (row) => row.self?.max_rank, orDash(integer), { wide: true }),
      ],
      functions,
      { by: "Self" },
    ),
    note("Total includes what a function calls. Choose a function to see its callers and callees."),
    neighbors,
  ];
}

const lineView = ({ lines }) =>
  sortableTable(
    "Source lines",
    [
      placeColumn("Source"),
      codeColumn("Function", "function"),
      barColumn("Self", "self_s", seconds, lines),
    ],
    lines,
    { by: "Self" },
  );

export function profile({ profile: data, ranks }) {
  if (!data) return null;
  const reason = data.reason && h("p.warning", {}, data.reason);
  if (!data.functions?.length)
    return section("profile", "Profile", reason || blocked(data) || note("No sample was taken."));
  const tables = h("div");
  const views = [
    ["Functions", functionView],
    data.lines?.length > 0 && ["Source lines", lineView],
  ].filter(Boolean);
  return section(
    "profile",
    "Profile",
    reason,
    note(
      joined(
        `${plural(data.samples, "sample")} of ${data.scope === "user" ? "user" : "user and system"} CPU time`,
        `${data.ranks < ranks ? `${count(data.ranks)} of ` : ""}${plural(ranks, "rank")}`,
        data.lost_samples > 0 && `${count(data.lost_samples)} lost`,
        data.truncated_samples > 0 && `${count(data.truncated_samples)} with an incomplete stack`,
      ),
    ),
    imbalance(data),
    blocked(data),
    data.tree?.length > 0 && [h("h3", {}, "Flame graph"), flameGraph(data)],
    perRank(data),
    h("h3", {}, "Where the time goes"),
    switcher("Table", views, (view) => fill(tables, view(data))),
    tables,
  );
}
