// Many jobs over time, and the history of one application.

import { request } from "./api.js";
import { barChart, itemTicks, lineChart } from "./chart.js";
import { h, section } from "./dom.js";
import { apiFilters, filteredView } from "./filters.js";
import { coreTime, efficiency, largest, moment, plural, ticks } from "./format.js";
import { fetchJobs, jobTable, totalsCard } from "./list.js";
import { readersZone } from "./period.js";

const DAY_S = 86400;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export function charts({ bins, bin_s: step, drop }) {
  if (bins.length < 2) return null;
  const from = (bin) => moment(bin.start_unix_s);
  const span = bins.length * step;
  const dates = new Intl.DateTimeFormat(
    "en",
    span > 300 * DAY_S
      ? { month: "short", year: "numeric" }
      : span > 4 * DAY_S
        ? { month: "short", day: "numeric" }
        : { weekday: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23" },
  );
  const name = (bin) => dates.format(1000 * bin.start_unix_s);
  const dropped = drop && bins.findLastIndex((bin) => bin.start_unix_s <= drop.started_unix_s);
  const top = largest(bins, (bin) => bin.core_hours);
  return h(
    "div.pair",
    {},
    section(
      "over-time",
      "Efficiency over time",
      lineChart({
        label: "The useful share of the hours over time",
        items: bins,
        series: [
          { label: "Useful share", tone: "useful", dash: "", value: (bin) => bin?.efficiency },
        ],
        xTicks: itemTicks(bins.map(name)),
        mark: drop && [dropped / bins.length, "drop"],
        describe: (bin) => `From ${from(bin)}, ${plural(bin.jobs, "job")}`,
      }),
    ),
    section(
      "core-hours",
      "Core-hours",
      barChart({
        label: "Core-hours over time",
        items: bins,
        top,
        name,
        yTicks: ticks(0, top).map((value) => [value, compact.format(value)]),
        series: [
          { label: "Useful", tone: "useful", value: (bin) => bin.core_hours - bin.core_hours_lost },
          { label: "Lost", tone: "mpi", striped: true, value: (bin) => bin.core_hours_lost },
        ],
        describe: (bin) =>
          `From ${from(bin)}: ${coreTime(bin.core_hours_lost)} lost, of ${coreTime(bin.core_hours)}`,
      }),
    ),
  );
}

const dropNotice = ({ drop }) =>
  drop &&
  h(
    "section.notice",
    { id: "drop" },
    h(
      "strong",
      {},
      `The efficiency fell from ${efficiency(drop.before)} to ${efficiency(drop.after)} `,
      `on ${moment(drop.started_unix_s).slice(0, 10)}, and has stayed lower. `,
    ),
    drop.changes.length > 0
      ? [
          "What changed with it:",
          h(
            "ul",
            {},
            drop.changes.map(({ text }) => h("li", {}, text)),
          ),
        ]
      : "Its size, MPI library and nodes did not change, so look at its input and its build.",
  );

export function applicationPage(query, viewer) {
  const title = `History of ${query.application ?? "all applications"}`;
  const fixed = { view: "application", application: query.application };
  return filteredView({ title, query, fixed, viewer }, async () => {
    const [history, page] = await Promise.all([
      request("api/v1/history", { ...apiFilters(query), zone: readersZone() }),
      fetchJobs(query),
    ]);
    return [
      [totalsCard(history.totals), dropNotice(history)],
      [charts(history), jobTable(page, query, viewer)],
    ];
  });
}
