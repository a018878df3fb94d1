// The MPI calls of a run: by name, by place in the source, and by size.

import { barChart } from "./chart.js";
import { fill, h, note, section, switcher } from "./dom.js";
import { bytes, count, known, largest, plural, seconds, sourcePlace, ticks } from "./format.js";
import { barColumn, codeColumn, numberColumn, orDash, sortableTable } from "./table.js";

const KINDS = {
  point_to_point: "Point-to-point",
  collective: "Collective",
  one_sided: "One-sided",
  io: "I/O",
};
const compact = new Intl.NumberFormat("en", { notation: "compact" });

const COST_COLUMNS = [
  numberColumn("Calls", "count", count),
  numberColumn("Mean", "mean_s", orDash(seconds), { wide: true }),
  numberColumn("Longest", "max_s", orDash(seconds), { wide: true }),
  numberColumn("Data", (row) => row.bytes || null, orDash(bytes), {
    wide: true,
    title: "Sent, contributed, read or written",
  }),
];

export const placeColumn = (label) =>
  codeColumn(label, sourcePlace, {
    show: (place, row) => h("code", { title: row.directory }, place),
  });

export function calls({ calls: rows }) {
  if (!rows?.length) return null;
  const split = rows.some((row) => known(row.wait_s));
  return section(
    "calls",
    "MPI calls",
    sortableTable(
      "MPI calls",
      [
        codeColumn("Call", "name"),
        barColumn("Time", "time_s", seconds, rows),
        split && numberColumn("Waiting", "wait_s", orDash(seconds)),
        split && numberColumn("Operation", "operation_s", orDash(seconds), { wide: true }),
        ...COST_COLUMNS,
      ],
      rows,
      { by: "Time" },
    ),
    note(
      "Summed over ranks and threads.",
      split &&
        " The time of a collective over all ranks is split into waiting for the last rank and the operation itself.",
    ),
  );
}

export function sites({ sites: rows }) {
  return (
    rows?.length > 0 &&
    section(
      "sites",
      "Call sites",
      sortableTable(
        "Call sites",
        [
          placeColumn("Source"),
          codeColumn("Function", "function", { wide: true }),
          codeColumn("Call", "call"),
          barColumn("Time", "time_s", seconds, rows),
          numberColumn("Ranks", "ranks", orDash(count), { wide: true }),
          ...COST_COLUMNS,
        ],
        rows,
        { by: "Time" },
      ),
      rows.every((row) => !row.line) && note("Compile with -g to see source lines here."),
    )
  );
}

// Reports leave empty bins out; they are put back, so that equal distances mean equal factors.
function withEmptyBins(bins) {
  const all = [];
  for (const bin of [...bins].sort((a, b) => a.min_bytes - b.min_bytes)) {
    for (let from = all.at(-1)?.max_bytes + 1; from >= 1 && 2 * from <= bin.min_bytes; from *= 2) {
      all.push({ min_bytes: from, max_bytes: 2 * from - 1, count: 0 });
    }
    all.push(bin);
  }
  return all;
}

function sizeRange({ min_bytes: from, max_bytes: to }) {
  if (!known(to)) return `${bytes(from)} or more`;
  return from === to ? bytes(from) : `${bytes(from)} to under ${bytes(to + 1)}`;
}

function sizeChart(bins) {
  const top = largest(bins, (bin) => bin.count);
  return barChart({
    label: "Number of calls by the size of their data",
    items: withEmptyBins(bins),
    top,
    series: [
      {
        label: `${KINDS[bins[0].kind] ?? bins[0].kind} calls, from each size up to the next`,
        tone: "useful",
        value: (bin) => bin.count,
      },
    ],
    yTicks: ticks(0, top)
      .filter(Number.isInteger)
      .map((value) => [value, compact.format(value)]),
    name: (bin) => bytes(bin.min_bytes),
    describe: (bin) => `${sizeRange(bin)}: ${plural(bin.count, "call")}`,
  });
}

export function sizes({ message_sizes: bins }) {
  if (!bins?.length) return null;
  const holder = h("div");
  const kinds = [...new Set(bins.map((bin) => bin.kind))].map((kind) => [
    KINDS[kind] ?? kind,
    kind,
  ]);
  return section(
    "sizes",
    "Message sizes",
    switcher("Kind of call", kinds, (kind) =>
      fill(holder, sizeChart(bins.filter((bin) => bin.kind === kind))),
    ),
    holder,
  );
}
