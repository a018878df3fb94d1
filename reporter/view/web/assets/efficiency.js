// The efficiency box: the POP tree of the whole run, and of each region. Its rows, bands and
// certainties come with the report, from reporter/analysis/rating.c.

import { button, figure, fill, h, note, section, share } from "./dom.js";
import {
  coreTime,
  coreUnits,
  count,
  efficiency,
  hours,
  joined,
  known,
  plural,
  seconds,
} from "./format.js";
import { barColumn, numberColumn, sortableTable, textColumn } from "./table.js";

const BOXES_AT_FIRST = 6;

// "4 of 8 ranks", or false if the report covers them all.
export const someRanks = ({ coverage, ranks, view }) =>
  !view.all_ranks && `${count(coverage?.ranks)} of ${plural(ranks, "rank")}`;

// The class that gives a figure its color.
export const tone = (value, band) => band ?? (known(value) ? "unrated" : "unknown");

export const withBand = (value, band) => [
  efficiency(value),
  " ",
  band && h("span", { class: `band ${band}` }, band),
];

export const rated = (value, band) =>
  h(known(value) ? "span.rated" : "span.muted", {}, withBand(value, band));

// `units` is coreUnits or gpuUnits.
export function hoursLost(lost, all, units) {
  const [[amount, unit], [whole, itsUnit]] = [units(lost), units(all)];
  return figure(amount, [
    `${unit} lost`,
    known(all) && `, of ${itsUnit === unit ? whole : units(all).join(" ")}`,
  ]);
}

export const lostFigure = (row) => hoursLost(row.core_hours_lost, row.core_hours, coreUnits);

export const ratedColumn = (label, key, more) =>
  numberColumn(label, key, null, { show: (value, row) => rated(value, row.band), ...more });

function tree(region, rows, metrics) {
  return h(
    "ul.tree",
    {},
    rows.map(({ key, depth, band, certainty, least, most, main_loss: cause }) => {
      const { label, explanation } = metrics[key];
      const value = region.efficiency?.[key];
      const sureness = ["exact", "estimate"].includes(certainty) && certainty;
      const range = efficiency(least) !== efficiency(most);
      return h(
        "li",
        {
          class: tone(value, band),
          "data-metric": key,
          "aria-level": depth + 1,
          style: { "--depth": depth },
        },
        h("span.metric", { title: explanation }, label),
        h("span.meter", {}, known(value) && h("span", { style: { width: share(value) } })),
        h(
          "span.value",
          {},
          range
            ? [efficiency(least), " to ", rated(most, band)]
            : [sureness && h("small", {}, sureness, " "), rated(value, band)],
        ),
        h(
          "span.explanation",
          {},
          cause && h("strong.main-loss", {}, `The main loss: ${cause}. `),
          explanation,
        ),
      );
    }),
  );
}

const teamSize = (region) => region.openmp && `${plural(region.openmp.threads, "thread")} a rank`;

export function wholeRun(report) {
  const { trees, metrics, split } = report.view;
  return section(
    "efficiency",
    `Efficiency of ${someRanks(report) || "the whole run"}`,
    h("div.box.explained", {}, tree(report.regions[0], trees[0], metrics)),
    note("Each figure is the product of those indented under it. ", split),
  );
}

function regionBox(region, metrics) {
  return h(
    "article.box",
    { tabindex: -1 },
    h("h3", {}, region.name),
    note(
      joined(
        seconds(region.elapsed_s),
        known(region.ranks) && plural(region.ranks, "rank"),
        teamSize(region),
        known(region.core_hours_lost) && `${coreTime(region.core_hours_lost)} lost`,
      ),
    ),
    region.open && h("p.warning", {}, "Still open when this report was made."),
    region.misused &&
      h("p.warning", {}, "Ended without having been begun; such ends are not counted."),
    tree(region, region.rows, metrics),
  );
}

export function regions({ regions: given, view }) {
  const all = given
    .map((region, i) => ({ ...region, rows: view.trees[i] }))
    .slice(1)
    .sort((a, b) => b.core_hours_lost - a.core_hours_lost);
  if (all.length === 0) return null;
  let shown = all.slice(0, BOXES_AT_FIRST);
  const boxes = h("div.boxes");
  const draw = () =>
    fill(
      boxes,
      shown.map((region) => regionBox(region, view.metrics)),
    );
  function reveal(region) {
    if (!shown.includes(region)) shown = [...shown.slice(0, -1), region];
    draw().children[shown.indexOf(region)].focus();
  }
  const column = (label, key, wide) =>
    ratedColumn(label, (region) => region.efficiency?.[key], {
      wide,
      show: (value, { rows }) => rated(value, rows.find((row) => row.key === key)?.band),
    });
  const explain = h("input", {
    type: "checkbox",
    onchange: () => boxes.classList.toggle("explained"),
  });
  return section(
    "regions",
    "Regions",
    h("label.option", {}, explain, "Explain each figure"),
    draw(),
    all.length > BOXES_AT_FIRST &&
      sortableTable(
        "Regions",
        [
          textColumn("Region", "name", {
            show: (name, region) => button(name, () => reveal(region), { class: "link" }),
          }),
          numberColumn("Time", "elapsed_s", seconds, { wide: true }),
          numberColumn("Entered", "instances", count, {
            wide: true,
            title: "Summed over the ranks",
          }),
          column("Parallel", "parallel"),
          column("Load balance", "load_balance", true),
          column("Communication", "communication", true),
          all.some(({ rows }) => rows.some(({ key }) => key === "computing")) &&
            column("Computing", "computing", true),
          barColumn("Core-hours lost", "core_hours_lost", hours, all),
        ],
        all,
        { by: "Core-hours lost" },
      ),
  );
}
