// POP's scaling table: the same regions in several runs, side by side.

import { itemTicks, lineChart } from "./chart.js";
import { disclosure, figure, h, note, section } from "./dom.js";
import { rated, tone, withBand } from "./efficiency.js";
import { count, joined, known, number, plural, seconds } from "./format.js";
import { statusMark } from "./summary.js";
import { tableFrame } from "./table.js";

const REGIONS_OPEN = 6;

const MEANING = {
  strong: "Strong scaling: every run solves the same problem.",
  weak: "Weak scaling: the problem grows with the cores.",
};

function runHeading(run, link) {
  const shape = joined(
    plural(run.ranks, "rank"),
    run.threads > 1 && plural(run.threads, "thread"),
    run.nodes > 1 && plural(run.nodes, "node"),
  );
  return h(
    "th.numeric",
    { scope: "col" },
    link(run.name, run),
    " ",
    run.status !== "complete" && statusMark(run.status),
    h("small.path", {}, shape),
  );
}

function scalingTable(region, { runs, metrics }, link) {
  const row = (label, cell, attributes) =>
    h(
      "tr",
      attributes,
      h("th", { scope: "row" }, label),
      region.runs.map((figures) => (figures ? cell(figures) : h("td.numeric.muted", {}, "–"))),
    );
  const plain = (format, key) => (figures) => h("td.numeric", {}, format(figures[key]));
  const metricRow = ({ key, label, depth, explanation }) =>
    row(
      h("span.metric", { title: explanation }, label),
      ({ efficiency: { [key]: value }, bands: { [key]: band } }) =>
        h("td", { class: `numeric ${tone(value, band)}` }, rated(value, band)),
      { "data-metric": key, class: depth > 0 ? "child" : "root", style: { "--depth": depth } },
    );
  const headings = [h("td"), runs.map((run) => runHeading(run, link))];
  return tableFrame("table.scaling", region.name, headings, [
    row("Time", plain(seconds, "elapsed_s")),
    row("Speed-up", plain(number, "speedup")),
    metrics.filter(({ key }) => region.shown.includes(key)).map(metricRow),
  ]);
}

function trend(whole, { runs, metrics }) {
  const series = [
    ["global", "useful", ""],
    ["parallel", "mpi", "7 4"],
    ["computation", "io", "2 3"],
  ].map(([key, color, dash]) => ({
    label: metrics.find((metric) => metric.key === key)?.label,
    tone: color,
    dash,
    value: (figures) => figures?.efficiency[key],
  }));
  const scaled = runs.at(-1).cores > runs[0].cores;
  return lineChart({
    label: "Efficiency of each run",
    items: whole.runs,
    series: series.filter(({ label }) => label),
    xTicks: itemTicks(runs.map((run) => (scaled ? plural(run.cores, "core") : run.name))),
    describe: (_, i) => `${runs[i].name}, ${plural(runs[i].cores, "core")}`,
  });
}

function outcome({ runs, regions, scaling, notes }, scalingLink) {
  const last = regions[0].runs.at(-1);
  const [global, band] = [last.efficiency.global, last.bands.global];
  const other = scaling === "strong" ? "weak" : "strong";
  return h(
    "section",
    { id: "verdict", class: `card ${tone(global, band)}`, "aria-label": "Outcome" },
    h(
      "div.figures",
      {},
      figure(withBand(global, band), `global efficiency of ${runs.at(-1).name}`),
      figure(
        known(last.speedup) ? `${number(last.speedup)}×` : number(null),
        `speed-up, from ${count(runs[0].cores)} to ${plural(runs.at(-1).cores, "core")}`,
      ),
    ),
    h(
      "p",
      {},
      MEANING[scaling],
      ` The reference is ${runs[0].name}. `,
      scalingLink?.(`Take it as ${other} scaling`, other),
    ),
    notes?.map((text) => note(text)),
  );
}

const gateNotice = (gate) =>
  gate &&
  h(
    "div",
    { class: gate.passed ? "card" : "notice", id: "gate" },
    h("strong", {}, gate.passed ? "The gate passed." : "The gate failed."),
    gate.failures?.map((text) => h("p", {}, text)),
  );

// In the portal, `runLink(label, run)` and `scalingLink(label, kind)` lead to other pages.
export function renderComparison(comparison, { runLink = (label) => label, scalingLink } = {}) {
  const [whole, ...parts] = comparison.regions;
  const tableOf = (region) => scalingTable(region, comparison, runLink);
  const applications = [...new Set(comparison.runs.map((run) => run.executable).filter(Boolean))];
  return [
    h(
      "h1.title",
      {},
      `${plural(comparison.runs.length, "run")}${applications.length > 0 ? ` of ${applications.join(", ")}` : ""} compared`,
    ),
    gateNotice(comparison.gate),
    outcome(comparison, scalingLink),
    section("scaling", "The whole run", tableOf(whole)),
    comparison.runs.length > 1 && section("trend", "From run to run", trend(whole, comparison)),
    parts.length > 0 &&
      section(
        "regions",
        "Regions",
        parts.map((region, i) =>
          i < REGIONS_OPEN
            ? [h("h3", {}, region.name), tableOf(region)]
            : disclosure(region.name, () => tableOf(region)),
        ),
      ),
    section(
      "meaning",
      "What the figures mean",
      h(
        "dl.meanings",
        {},
        comparison.metrics.map(({ label, explanation }) => [
          h("dt", {}, label),
          h("dd", {}, explanation),
        ]),
      ),
    ),
  ];
}
