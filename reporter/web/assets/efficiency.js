// The efficiency box: the POP tree of the whole run, and of each region.

import { button, fill, h, note, section, share } from "./dom.js";
import {
  NOT_MEASURED,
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

export function band(value, bands) {
  if (!known(value)) return "unknown";
  const shown = Number(efficiency(value));
  return shown >= (bands?.good ?? 0.8) ? "good" : shown >= (bands?.fair ?? 0.6) ? "fair" : "poor";
}

export function bandWord(value, bands) {
  return known(value) && h("span", { class: `band ${band(value, bands)}` }, band(value, bands));
}

export function rated(value, bands) {
  return known(value)
    ? h("span.rated", {}, efficiency(value), " ", bandWord(value, bands))
    : h("span.muted", {}, NOT_MEASURED);
}

export const ratedColumn = (label, key, bands, more) =>
  numberColumn(label, key, (value) => rated(value, bands), more);

// The metrics to show, each with its depth. Without OpenMP the MPI level would only repeat the root.
export function treeRows(metrics, measured) {
  const below = (parent, depth) =>
    metrics
      .filter((metric) => metric.parent === parent)
      .flatMap((metric) => {
        if (metric.key === "mpi_parallel" && !measured("openmp_parallel"))
          return below(metric.key, depth);
        const children = below(metric.key, depth + 1);
        return [
          { ...metric, depth },
          ...(children.some(({ key }) => measured(key)) ? children : []),
        ];
      });
  return below(null, 0);
}

// How far the split of communication can be trusted: a word before each figure, and a sentence.
function splitTerms({ split, status }) {
  if (!split) {
    const need =
      status === "complete"
        ? "more collectives over all ranks than this run had, or a run with --trace"
        : "a run that has finished";
    return { words: {}, sentence: `Serialization and transfer need ${need}.` };
  }
  if (split.method === "replay" && split.exact) {
    return {
      words: {},
      sentence:
        "Serialization and transfer are exact: they come from replaying the trace on an instant network.",
    };
  }
  const sampled = split.sampled < split.collectives;
  const source =
    split.method === "replay"
      ? "a replay of an incomplete trace"
      : `${sampled ? `a sample of ${count(split.sampled)} of ` : ""}${plural(split.collectives, "collective")} over all ranks`;
  if (!(split.bound ?? !split.exact))
    return {
      words: {},
      sentence: `Serialization and transfer are ${sampled ? "estimated" : "exact,"} from ${source}.`,
    };
  return {
    words: { serialization: "at most", transfer: "at least" },
    sentence: `Serialization and transfer are bounds, from ${source}. Ranks may also wait for each other in other calls; a run with --trace gives the exact figures.`,
  };
}

function tree(region, metrics, bands, words = {}) {
  const values = region.efficiency ?? {};
  const rows = treeRows(metrics, (key) => known(values[key]));
  return h(
    "ul.tree",
    {},
    rows.map(({ key, label, explanation, depth }) => {
      const value = values[key];
      return h(
        "li",
        {
          class: band(value, bands),
          "data-metric": key,
          "aria-level": depth + 1,
          style: { "--depth": depth },
        },
        h("span.metric", { title: explanation }, label),
        h("span.meter", {}, known(value) && h("span", { style: { width: share(value) } })),
        h(
          "span.value",
          {},
          known(value) && words[key] && h("small", {}, words[key], " "),
          rated(value, bands),
        ),
        h("span.explanation", {}, explanation),
      );
    }),
  );
}

const teamSize = (region) => region.openmp && `${plural(region.openmp.threads, "thread")} a rank`;

export function wholeRun(report, { metrics }) {
  const [region] = report.regions ?? [];
  if (!region) return null;
  const { words, sentence } = splitTerms(report);
  const unexplained = !report.split && known(region.efficiency?.serialization);
  return section(
    "efficiency",
    "Efficiency of the whole run",
    h("div.box.explained", {}, tree(region, metrics, report.bands, words)),
    note("Each figure is the product of those indented under it. ", !unexplained && sentence),
  );
}

function regionBox(region, metrics, bands) {
  const measured = metrics.filter(
    ({ key, parent }) => !parent || key === "mpi_parallel" || known(region.efficiency?.[key]),
  );
  return h(
    "article.box",
    { tabindex: -1 },
    h("h3", {}, region.name),
    note(
      joined(
        seconds(region.elapsed_s),
        known(region.ranks) && plural(region.ranks, "rank"),
        teamSize(region),
        known(region.core_hours_lost) && `${hours(region.core_hours_lost)} core-hours lost`,
      ),
    ),
    region.open && h("p.warning", {}, "Still open when this report was made."),
    region.misused &&
      h("p.warning", {}, "Ended without having been begun; such ends are not counted."),
    tree(region, measured, bands),
  );
}

export function regions(report, { metrics }) {
  const all = (report.regions ?? []).slice(1).sort((a, b) => b.core_hours_lost - a.core_hours_lost);
  if (all.length === 0) return null;
  let shown = all.slice(0, BOXES_AT_FIRST);
  const boxes = h("div.boxes");
  const draw = () =>
    fill(
      boxes,
      shown.map((region) => regionBox(region, metrics, report.bands)),
    );
  function reveal(region) {
    if (!shown.includes(region)) shown = [...shown.slice(0, -1), region];
    draw().children[shown.indexOf(region)].focus();
  }
  const column = (label, key, more) =>
    ratedColumn(label, (region) => region.efficiency?.[key], report.bands, more);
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
          column("Load balance", "load_balance", { wide: true }),
          column("Communication", "communication", { wide: true }),
          barColumn("Core-hours lost", "core_hours_lost", hours, all),
        ],
        all,
        { by: "Core-hours lost" },
      ),
  );
}
