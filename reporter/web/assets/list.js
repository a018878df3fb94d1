// The portal's list of jobs, which the server filters, sorts and pages.

import { address, pageLink, request } from "./api.js";
import { button, figure, h, note } from "./dom.js";
import { bandWord, ratedColumn } from "./efficiency.js";
import { apiFilters, chosenFilters, filterForm } from "./filters.js";
import { count, efficiency, hours, joined, moment, plural, seconds } from "./format.js";
import { jobName, statusMark } from "./summary.js";
import { barColumn, nextOrder, numberColumn, table, textColumn } from "./table.js";

const PAGE_ROWS = 50;
const COMPARED_AT_MOST = 16;
const PROMPT = "Tick jobs to compare";

export const applicationLink = (application, query = {}) =>
  pageLink(application, { view: "application", ...chosenFilters(query), application });

export function totalFigures({ jobs, parallel, core_hours: used, core_hours_lost: lost }, bands) {
  return h(
    "div.figures",
    {},
    figure(
      [efficiency(parallel), " ", bandWord(parallel, bands)],
      "parallel efficiency, weighted by core-hours",
    ),
    figure(hours(lost), `core-hours lost, of ${hours(used)}`),
    figure(count(jobs), jobs === 1 ? "job" : "jobs"),
  );
}

const title = (row) => jobName(row.job)?.replace("Job ", "") ?? row.run_id.slice(0, 8);

function jobCell(_, row) {
  const { id, cluster, restart } = row.job;
  return [
    pageLink(
      title(row),
      id ? { job: id, cluster, restart: restart || null } : { run: row.run_id, key: row.key },
    ),
    " ",
    row.status !== "complete" && statusMark(row.status),
    h(
      "small.path.wide",
      {},
      joined(
        row.job.name,
        cluster,
        restart > 0 && `restart ${restart}`,
        row.runs > 1 && plural(row.runs, "run"),
      ),
    ),
  ];
}

// Check boxes, and the button that compares the runs that they choose.
function chooser() {
  const chosen = new Set();
  const go = () =>
    location.assign(
      address("./", {
        view: "compare",
        runs: [...chosen].map((row) => `${row.run_id}:${row.key}`).join(),
      }),
    );
  const compare = button(PROMPT, go, {
    disabled: true,
    title: `Choose 2 to ${COMPARED_AT_MOST} jobs`,
  });
  function toggle(row) {
    if (!chosen.delete(row)) chosen.add(row);
    compare.disabled = chosen.size < 2 || chosen.size > COMPARED_AT_MOST;
    compare.textContent = chosen.size > 1 ? `Compare ${chosen.size} jobs` : PROMPT;
  }
  const box = (_, row) =>
    h("input", {
      type: "checkbox",
      autocomplete: "off",
      "aria-label": `Compare ${title(row)}`,
      onchange: () => toggle(row),
    });
  return [textColumn(h("span.unseen", {}, "Compare"), "key", { show: box }), compare];
}

function columns({ jobs, bands }, query, { staff }) {
  const application = (name, row) => [
    name && applicationLink(name, query),
    row.applications > 1 && h("span.muted", {}, ` +${row.applications - 1}`),
  ];
  return [
    textColumn("Job", "job", { show: jobCell }),
    textColumn("Application", "application", { show: application }),
    staff && textColumn("User", (row) => row.job.user, { wide: true }),
    textColumn("Account", (row) => row.job.account, {
      wide: true,
      show: (name, row) => [name, h("small.path", {}, row.job.partition)],
    }),
    numberColumn("Started", "started_unix_s", moment, { sort: "started", wide: true }),
    numberColumn("Ranks", "ranks", count, { sort: "ranks", wide: true }),
    numberColumn("Time", "elapsed_s", seconds, { sort: "elapsed", wide: true }),
    ratedColumn("Efficiency", "parallel", bands, { sort: "efficiency" }),
    numberColumn("Core-hours", "core_hours", hours, { sort: "core_hours", wide: true }),
    barColumn("Lost", "core_hours_lost", hours, jobs, {
      sort: "core_hours_lost",
      title: "Core-hours lost",
    }),
  ].filter(Boolean);
}

export function fetchJobs(query) {
  const { sort, order, offset } = query;
  return request("api/v1/jobs", { ...apiFilters(query), sort, order, offset, limit: PAGE_ROWS });
}

function pager({ jobs, totals, more }, query, offset) {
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

export function jobTable(page, query, viewer) {
  const offset = Number(query.offset ?? 0);
  if (page.jobs.length === 0) {
    const filtered = offset > 0 || Object.keys(chosenFilters(query)).length > 0;
    return h(
      "section.card",
      { id: "jobs" },
      h("h2", {}, filtered ? "No job matches" : "No jobs yet"),
      note(
        filtered
          ? "Loosen the filters to see more."
          : "A job appears here once popmeter has watched one of its MPI runs.",
      ),
    );
  }
  const [choice, compare] = chooser();
  const shown = [choice, ...columns(page, query, viewer)];
  const order = {
    column: shown.find(({ sort }) => sort === (query.sort ?? "started")),
    descending: query.order !== "asc",
  };
  const sortBy = (column) =>
    location.assign(
      address("./", {
        ...query,
        offset: null,
        sort: column.sort,
        order: nextOrder(order, column).descending ? "desc" : "asc",
      }),
    );
  const csv = address("api/v1/jobs.csv", {
    ...apiFilters(query),
    sort: query.sort,
    order: query.order,
  });
  return h(
    "section.card",
    { id: "jobs" },
    h("div.toolbar.above", {}, compare, h("a", { href: csv }, "Export as CSV")),
    table("Jobs", shown, page.jobs, { order, sorter: (column) => column.sort && sortBy }),
    pager(page, query, offset),
  );
}

export async function jobsPage(query, viewer) {
  const page = await fetchJobs(query);
  const own = !viewer.staff || (viewer.user && query.user === viewer.user);
  return [
    h("h1.title", {}, own ? "My jobs" : query.user ? `Jobs of ${query.user}` : "All jobs"),
    page.totals.jobs > 0 &&
      h("section.card", { id: "totals" }, totalFigures(page.totals, page.bands)),
    filterForm(query, { sort: query.sort, order: query.order }, viewer),
    jobTable(page, query, viewer),
  ];
}
