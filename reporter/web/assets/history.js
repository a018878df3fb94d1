// Many jobs over time: the history of one application, and the overview of the site.

import { address, pageLink, request } from "./api.js";
import { barChart, efficiencySeries, lineChart } from "./chart.js";
import { h, note, section } from "./dom.js";
import { ratedColumn } from "./efficiency.js";
import { apiFilters, chosenFilters, filterForm } from "./filters.js";
import { count, hours, largest, moment, percent, plural, ticks } from "./format.js";
import { applicationLink, fetchJobs, jobTable, totalFigures } from "./list.js";
import { barColumn, numberColumn, orDash, sortableTable, textColumn } from "./table.js";

const DAY_S = 86400;
const RANKED = 100;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

function charts({ bins, bin_s: step }) {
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
  // A day starts in UTC, so its middle tells best which of the reader's days it is.
  const name = (bin) => dates.format(1000 * (bin.start_unix_s + (step === DAY_S ? step / 2 : 0)));
  const every = Math.ceil(bins.length / 8);
  const top = largest(bins, (bin) => bin.core_hours);
  return h(
    "div.pair",
    {},
    section(
      "over-time",
      "Efficiency over time",
      lineChart({
        label: "Parallel efficiency over time",
        items: bins,
        series: efficiencySeries().slice(0, 1),
        xTicks: bins
          .map((bin, i) => [(i + 0.5) / bins.length, name(bin)])
          .filter((_, i) => i % every === 0),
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
          `From ${from(bin)}: ${hours(bin.core_hours_lost)} of ${hours(bin.core_hours)} core-hours lost`,
      }),
    ),
  );
}

const totals = (history) =>
  history.totals.jobs > 0 &&
  h("section.card", { id: "totals" }, totalFigures(history.totals, history.bands));

export async function applicationPage(query, viewer) {
  const [history, page] = await Promise.all([
    request("api/v1/history", apiFilters(query)),
    fetchJobs(query),
  ]);
  return [
    h("h1.title", {}, "History of ", query.application || "all applications"),
    totals(history),
    filterForm(query, { view: "application", application: query.application }, viewer),
    charts(history),
    jobTable(page, query, viewer),
  ];
}

function ranking(title, label, rows, bands, link) {
  return section(
    title.toLowerCase(),
    `${title} by core-hours lost`,
    sortableTable(
      title,
      [
        textColumn(label, "name", {
          show: (name) => (name ? link(name) : h("span.muted", {}, "none")),
        }),
        barColumn("Lost", "core_hours_lost", hours, rows),
        numberColumn("Of all lost", "share_of_lost", orDash(percent), { wide: true }),
        ratedColumn("Efficiency", "parallel", bands),
        numberColumn("Core-hours", "core_hours", hours, { wide: true }),
        numberColumn("Jobs", "jobs", count, { wide: true }),
      ],
      rows,
      { by: "Lost" },
    ),
  );
}

export async function sitePage(query, viewer) {
  const site = await request("api/v1/overview", { ...apiFilters(query), limit: RANKED });
  const jobsOf = (filter) => (name) =>
    pageLink(name, { ...chosenFilters(query), [filter]: name, sort: "core_hours_lost" });
  return [
    h("h1.title", {}, "Site overview"),
    totals(site),
    filterForm(query, { view: "site" }, viewer),
    site.totals.jobs === 0
      ? h("section.card", {}, note("No job matches."))
      : [
          charts(site),
          ranking("Users", "User", site.users, site.bands, jobsOf("user")),
          ranking("Accounts", "Account", site.accounts, site.bands, jobsOf("account")),
          ranking("Applications", "Application", site.applications, site.bands, (name) =>
            applicationLink(name, query),
          ),
          h(
            "p.actions",
            {},
            h(
              "a",
              { href: address("api/v1/overview.csv", apiFilters(query)) },
              "Export the rankings as CSV",
            ),
          ),
        ],
  ];
}
