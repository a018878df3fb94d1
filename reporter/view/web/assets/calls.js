// The MPI calls of a run: by name, by place in the source, and by size.

import { code, h, note, section } from "./dom.js";
import { bytes, count, known, seconds, sourcePlace } from "./format.js";
import {
  barColumn,
  codeColumn,
  numberColumn,
  orDash,
  sortableTable,
  table,
  textColumn,
} from "./table.js";

const KINDS = {
  point_to_point: "Point-to-point",
  collective: "Collective",
  one_sided: "One-sided",
  io: "I/O",
};

const COST_COLUMNS = [
  numberColumn("Mean", "mean_s", orDash(seconds), { wide: true }),
  numberColumn("Longest", "max_s", orDash(seconds), { wide: true }),
  numberColumn("Data", (row) => row.bytes || null, orDash(bytes), {
    wide: true,
    title: "Sent, contributed, read or written",
  }),
];

export const placeColumn = (label) =>
  codeColumn(label, sourcePlace, {
    show: (place, row) => code(place, { title: row.directory }),
  });

export function calls({ calls: rows, time }) {
  if (!rows?.length) return null;
  const atEnd = time?.finalize_wait_s > rows[0].time_s / 100 && seconds(time.finalize_wait_s);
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
        numberColumn("Calls", "count", count),
        ...COST_COLUMNS,
      ],
      rows,
      { by: "Time" },
    ),
    note(
      "Summed over ranks and threads.",
      atEnd && ` Ranks also waited ${atEnd} at MPI_Finalize for the last one.`,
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
          {
            ...placeColumn("Source"),
            show: (place, row) => [
              code(place, { title: row.directory }),
              row.function && h("small.path.narrow", {}, code(row.function)),
            ],
          },
          codeColumn("Function", "function", { wide: true }),
          codeColumn("Call", "call"),
          barColumn("Time", "time_s", seconds, rows),
          numberColumn("Ranks", "ranks", orDash(count), { wide: true }),
          numberColumn("Calls", "count", count, { wide: true }),
          ...COST_COLUMNS,
        ],
        rows,
        { by: "Time" },
      ),
      rows.every((row) => !row.line) && note("Compile with -g to see source lines here."),
    )
  );
}

function sizeRange({ min_bytes: from, max_bytes: to }) {
  if (!known(to)) return `${bytes(from)} or more`;
  return from === to ? bytes(from) : `${bytes(from)} to under ${bytes(to + 1)}`;
}

export function sizes({ message_sizes: bins }) {
  if (!bins?.length) return null;
  const bySize = new Map();
  for (const bin of bins)
    bySize.set(bin.min_bytes, {
      ...bySize.get(bin.min_bytes),
      ...bin,
      [`${bin.kind}_calls`]: bin.count,
    });
  const rows = [...bySize.values()].sort((a, b) => a.min_bytes - b.min_bytes);
  const kinds = Object.entries(KINDS).filter(([kind]) => bins.some((bin) => bin.kind === kind));
  return section(
    "sizes",
    "Message sizes",
    table(
      "Message sizes",
      [
        textColumn("Size", sizeRange),
        ...kinds.map(([kind, label]) => barColumn(label, `${kind}_calls`, orDash(count), rows)),
      ],
      rows,
    ),
    note("The number of calls that sent, contributed, read or wrote this much."),
  );
}
