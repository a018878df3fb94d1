// What the run took from the machine, and how it was measured.

import { facts, h, note, section } from "./dom.js";
import {
  NOT_MEASURED,
  bytes,
  count,
  known,
  moment,
  number,
  percent,
  plural,
  seconds,
} from "./format.js";
import { numberColumn, orDash, table, textColumn } from "./table.js";

const large = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const tally = (value) => (value >= 1e7 ? large.format(value) : count(value));

const USAGE = [
  ["peak_memory_bytes", "Peak memory", bytes],
  ["user_s", "User time", seconds],
  ["system_s", "System time", seconds],
  ["minor_faults", "Minor page faults", tally],
  ["major_faults", "Major page faults", tally],
  ["voluntary_switches", "Voluntary context switches", tally],
  ["involuntary_switches", "Involuntary context switches", tally],
];
const COUNTERS = [
  ["cycles", "Cycles", tally],
  ["instructions", "Instructions", tally],
  ["cache_misses", "Cache misses", tally],
];

const DROPPED = {
  call_sites: "Calls that are tied to no call site",
  call_times: "Calls whose time is unknown, since they did not return",
  message_sizes: "Messages whose size is unknown",
  regions: "Calls that named a region past the limit",
  region_names: "Region names that were too long or not UTF-8",
  report_rows: "Table rows left out to keep the report small",
};

function counterNote({ counters, instructions_per_cycle: perCycle, ...values }) {
  if (!COUNTERS.some(([key]) => values[key])) {
    return note(
      `Cycles, instructions and cache misses are ${NOT_MEASURED}`,
      counters?.reason && `: ${counters.reason}`,
      ".",
    );
  }
  return note(
    `Instructions per cycle: ${number(perCycle)}. `,
    `The counters cover ${counters?.scope === "whole_run" ? "the whole run, time in MPI included" : "useful time only"}. `,
    counters?.events === "software" && "They are software events, standing in for hardware ones. ",
    counters?.reason,
  );
}

export function resources({ resources: used }) {
  if (!used) return null;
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
        numberColumn("On rank", "max_rank", orDash(count), { wide: true }),
        column("All ranks", "total", { wide: true }),
      ],
      rows,
    ),
    counterNote(used),
  );
}

export function about(report) {
  const { overhead, clock, untimed_polls: untimed, dropped } = report.monitor ?? {};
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
    Object.entries(dropped ?? {})
      .filter(([, amount]) => amount > 0)
      .map(([what, amount]) =>
        h("p.warning", {}, `${DROPPED[what] ?? `Dropped (${what})`}: ${count(amount)}.`),
      ),
  );
}
