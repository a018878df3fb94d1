// The portal's list of jobs, which the server filters, sorts and pages.

import { jobAddress } from "./account.js";
import { address, pageLink, request } from "./api.js";
import { button, figure, fill, h, note } from "./dom.js";
import { lostFigure, ratedColumn, withBand } from "./efficiency.js";
import { apiFilters, chosenFilters, filteredView, isFiltered } from "./filters.js";
import { count, hours, joined, known, moment, percent, plural, seconds } from "./format.js";
import { gpuFigures, gpuLostColumn, hasGpuHours } from "./gpus.js";
import { periodOf } from "./period.js";
import { pickBox, pickColumn, steerPicks } from "./picks.js";
import { jobName, statusMark, stepName } from "./summary.js";
import { barColumn, nextOrder, numberColumn, orDash, table, textColumn } from "./table.js";

const PAGE_ROWS = 50;
const RUNS_TO_PICK = 20;

export const applicationLink = (application, query = {}) =>
  pageLink(application, { view: "application", ...chosenFilters(query), application });

// The card with the totals of a list, if any job matches.
export const totalsCard = (totals) =>
  totals.jobs > 0 &&
  h(
    "section.card",
    { id: "totals" },
    h(
      "div.figures",
      {},
      figure(withBand(totals.efficiency, totals.band), "of the hours were useful"),
      lostFigure(totals),
      known(totals.analysed_share) && figure(percent(totals.analysed_share), "analysed as MPI"),
      gpuFigures(totals),
      figure(count(totals.jobs), totals.jobs === 1 ? "job" : "jobs"),
    ),
  );

const title = (row) => jobName(row.job)?.replace("Job ", "") ?? row.run_id.slice(0, 8);

// A row that stands for one application of a job opens that application's run.
function jobLink(row, query) {
  const target = row.job.id ? jobAddress(row.job) : { run: row.run_id, key: row.key };
  const run = row.job.id && query.application && row.key ? `#${row.key}` : "";
  return h("a", { href: address("./", target) + run }, title(row));
}

export const jobColumn = (query, { staff }) =>
  textColumn("Job", "job", {
    name: true,
    show: ({ id, name, cluster, restart, user }, row) => [
      jobLink(row, query),
      " ",
      row.status !== "complete" && statusMark(row.status),
      h(
        "small.path.wide",
        {},
        joined(
          name,
          cluster,
          restart > 0 && `restart ${restart}`,
          row.runs > 1 && plural(row.runs, "run"),
          row.state !== "COMPLETED" && row.state?.toLowerCase().replaceAll("_", " "),
          id && row.runs_only && "runs only",
        ),
      ),
      h("small.path.narrow", {}, joined(moment(row.started_unix_s), staff && user)),
    ],
  });

// For a job with several runs: a button that unfolds them, each with its check box.
function runPicker(row) {
  const cell = h("td", { colspan: 99 }, "Loading…");
  const line = h("tr.unfolded", {}, h("td"), cell);
  const option = (run) =>
    h(
      "label.option",
      {},
      pickBox(run),
      joined(stepName(run.job), run.executable, plural(run.ranks, "rank")),
    );
  async function load() {
    const page = await request("api/v1/runs", { ...jobAddress(row.job), limit: RUNS_TO_PICK });
    return [page.runs.map(option), page.more && pageLink("All its runs", jobAddress(row.job))];
  }
  async function toggle({ target }) {
    target.setAttribute("aria-expanded", !line.isConnected);
    if (line.isConnected) return line.remove();
    target.closest("tr").after(line);
    fill(cell, await load().catch((error) => error.message));
  }
  return button("", toggle, {
    class: "link pick unfold",
    title: "Choose among its runs",
    "aria-label": `Choose among the runs of ${title(row)}`,
    "aria-expanded": "false",
    onkeydown: steerPicks,
  });
}

function columns({ jobs, totals }, query, viewer) {
  const withGpus = hasGpuHours(totals) || query.sort === "gpu_hours_lost";
  const application = (name, row) => [
    name && applicationLink(name, query),
    row.applications > 1 && h("span.muted", {}, ` +${row.applications - 1}`),
  ];
  return [
    pickColumn((row) => (row.runs > 1 ? runPicker(row) : pickBox(row))),
    jobColumn(query, viewer),
    textColumn("Application", "application", { name: true, show: application }),
    viewer.staff && textColumn("User", (row) => row.job.user, { name: true, wide: true }),
    textColumn("Account", (row) => row.job.account, {
      name: true,
      wide: true,
      show: (name, row) => [name, h("small.path", {}, row.job.partition)],
    }),
    numberColumn("Started", "started_unix_s", moment, { sort: "started", wide: true, wraps: true }),
    numberColumn("Ranks", "ranks", orDash(count), { sort: "ranks", wide: true }),
    numberColumn("Time", "elapsed_s", seconds, { sort: "elapsed", wide: true }),
    ratedColumn("Efficiency", "efficiency", { sort: "efficiency" }),
    !withGpus &&
      numberColumn("As MPI", "analysed_share", orDash(percent), {
        wide: true,
        title: "The share of the hours that was analysed as MPI",
      }),
    numberColumn("Core-hours", "core_hours", hours, {
      sort: "core_hours",
      wide: true,
      wraps: true,
    }),
    barColumn("Lost", "core_hours_lost", hours, jobs, {
      sort: "core_hours_lost",
      title: "Core-hours lost",
      wraps: true,
    }),
    withGpus && gpuLostColumn({ sort: "gpu_hours_lost" }),
  ].filter(Boolean);
}

export function fetchJobs(query) {
  const { sort, order, offset } = query;
  return request("api/v1/jobs", { ...apiFilters(query), sort, order, offset, limit: PAGE_ROWS });
}

function pager({ jobs, totals, more }, query) {
  const offset = Number(query.offset ?? 0);
  const link = (label, to, rel) =>
    pageLink(label, { ...query, offset: to > 0 ? to : null }, { rel });
  return h(
    "nav.actions.pager",
    { "aria-label": "Pages" },
    offset > 0 && link("Previous", offset - PAGE_ROWS, "prev"),
    h(
      "span.muted",
      {},
      `${count(offset + 1)}–${count(offset + jobs.length)} of ${count(totals.jobs)}`,
    ),
    more && link("Next", offset + PAGE_ROWS, "next"),
  );
}

function noJobs(query) {
  const { choice, name } = periodOf(query);
  if (query.offset > 0 || isFiltered(query))
    return [h("h2", {}, "No job matches"), note("Loosen the filters or the period to see more.")];
  return [
    h("h2", {}, choice === "all" ? "No jobs yet" : `No jobs in ${name}`),
    note("A job appears here when it, or one of its MPI runs, has ended."),
  ];
}

// Sorting changes `query` and the address, and leaves the page where it is.
export function jobTable(first, query, viewer) {
  const card = h("section.card", { id: "jobs" });
  let asked = 0;
  async function sortBy(sort, descending) {
    const turn = ++asked;
    Object.assign(query, { offset: null, sort, order: descending ? "desc" : "asc" });
    history.replaceState(null, "", address("./", query));
    // Loaded anew, the page says what is wrong.
    const page = await fetchJobs(query).catch(() => location.reload());
    if (!page || turn !== asked) return;
    const { scrollLeft } = card.querySelector(".scroll");
    draw(page).querySelector("[aria-sort] button")?.focus({ preventScroll: true });
    card.querySelector(".scroll")?.scrollTo({ left: scrollLeft });
  }
  function draw(page) {
    if (page.jobs.length === 0) return fill(card, noJobs(query));
    const shown = columns(page, query, viewer);
    const order = {
      column: shown.find(({ sort }) => sort === (query.sort ?? "started")),
      descending: query.order !== "asc",
    };
    const sorter = ({ sort }) =>
      sort && ((column) => sortBy(sort, nextOrder(order, column).descending));
    const csv = { ...apiFilters(query), sort: query.sort, order: query.order };
    return fill(
      card,
      h(
        "div.toolbar.above",
        {},
        h("span.muted", {}, "Tick runs to compare them. Keys: ↑ ↓, Space and Enter."),
        h("a", { href: address("api/v1/jobs.csv", csv) }, "Export as CSV"),
      ),
      table("Jobs", shown, page.jobs, { order, sorter }),
      pager(page, query),
    );
  }
  return draw(first);
}

export function jobsPage(query, viewer) {
  const own = !viewer.staff || (viewer.user && query.user === viewer.user);
  const name = own ? "My jobs" : query.user ? `Jobs of ${query.user}` : "All jobs";
  return filteredView({ title: name, query, viewer }, async () => {
    const page = await fetchJobs(query);
    return [totalsCard(page.totals), jobTable(page, query, viewer)];
  });
}
