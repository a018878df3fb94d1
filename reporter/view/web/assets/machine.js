// What the run took from the machine, and how it was measured.

import { facts, h, note, section } from "./dom.js";
import {
  NOT_MEASURED,
  bytes,
  count,
  integer,
  known,
  moment,
  number,
  percent,
  plural,
  seconds,
} from "./format.js";
import { numberColumn, orDash, table, textColumn } from "./table.js";

const USAGE = [
  ["peak_memory_bytes", "Peak memory", bytes],
  ["user_s", "User time", seconds],
  ["system_s", "System time", seconds],
  ["minor_faults", "Minor page faults", count],
  ["major_faults", "Major page faults", count],
  ["voluntary_switches", "Voluntary context switches", count],
  ["involuntary_switches", "Involuntary context switches", count],
];
// These are listed only if they were measured.
const COUNTERS = [
  ["read_bytes", "Bytes read", bytes],
  ["written_bytes", "Bytes written", bytes],
  ["read_calls", "Calls that read", count],
  ["write_calls", "Calls that wrote", count],
  ["other_threads_cpu_s", "Other threads' CPU time", seconds],
  ["runnable_in_mpi_s", "Waiting for a core in MPI", seconds],
  ["cycles", "Cycles", count],
  ["instructions", "Instructions", count],
  ["cache_misses", "Cache misses", count],
];

export function resources({ resources: used, view }) {
  if (!used) return null;
  const perCycle = used.instructions_per_cycle;
  const rows = [...USAGE, ...COUNTERS.filter(([key]) => used[key])].map(([key, label, format]) => ({
    ...used[key],
    label,
    format,
  }));
  const column = (label, key, more) =>
    numberColumn(label, key, null, {
      show: (value, row) =>
        known(value) ? row.format(value) : key === "mean" ? NOT_MEASURED : "–",
      ...more,
    });
  return section(
    "resources",
    "Resources",
    table(
      "Resources",
      [
        textColumn("Of a rank", "label"),
        column("Least", "min", { wide: true }),
        column("Mean", "mean"),
        column("Most", "max"),
        numberColumn("On rank", "max_rank", orDash(integer), { wide: true }),
        column("All ranks", "total", { wide: true }),
      ],
      rows,
    ),
    note(known(perCycle) && `Instructions per cycle: ${number(perCycle)}. `, view.counters),
  );
}

export function about(report) {
  const { overhead, clock, untimed_polls: untimed } = report.monitor ?? {};
  return section(
    "about",
    "About this report",
    facts([
      ["Run", h("code", {}, report.run_id)],
      ["MPI", report.mpi],
      ["popmeter", report.version],
      ["Written", moment(report.written_unix_s)],
      ["Clock", clock],
      ["Monitor's own cost", known(overhead) && `${percent(overhead)} of the run`],
    ]),
    report.spawned && note("This run was started by MPI_Comm_spawn."),
    untimed > 0 &&
      note(
        `${plural(untimed, "short poll")} were counted, and their time was estimated from a sample.`,
      ),
    report.view.dropped && h("p.warning", {}, report.view.dropped),
  );
}
