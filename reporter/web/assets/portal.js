// The start of the portal's one page: who is looking, and which view the address asks for.

import { Refusal, address, pageLink, request } from "./api.js";
import { renderComparison } from "./compare.js";
import { button, fill, h, problem } from "./dom.js";
import { applicationPage, sitePage } from "./history.js";
import { renderJob } from "./job.js";
import { applicationLink, jobsPage } from "./list.js";
import { jobName } from "./summary.js";

const RUNS_AT_ONCE = 1000;
const RUNS_AT_MOST = 10000;

const query = Object.fromEntries(
  [...new URLSearchParams(location.search)].filter(([, value]) => value),
);
const metricTable = () => request("assets/metrics.json");

function runLinks(report, run) {
  const { id, cluster, restart } = report.job ?? {};
  return h(
    "nav.actions",
    { "aria-label": "Related" },
    query.run &&
      id &&
      pageLink(`All runs of ${jobName(report.job).toLowerCase()}`, {
        job: id,
        cluster,
        restart: restart || null,
      }),
    report.executable && h("span", {}, "History of ", applicationLink(report.executable)),
    h("a", { href: run.href, download: `${report.run_id}.json` }, "JSON"),
  );
}

async function runPage(_, { bands }) {
  const href = address(`api/v1/runs/${encodeURIComponent(query.run)}`, { key: query.key });
  const [report, metrics] = await Promise.all([request(href), metricTable()]);
  return renderJob([{ ...report, href }], () => report, { metrics, bands, links: runLinks });
}

async function jobPage({ job, cluster, restart }, { bands }) {
  const runs = [];
  let more = true;
  while (more && runs.length < RUNS_AT_MOST) {
    const page = await request("api/v1/runs", {
      job,
      cluster,
      restart,
      limit: RUNS_AT_ONCE,
      offset: runs.length,
    });
    runs.push(...page.runs);
    ({ more } = page);
  }
  if (runs.length === 0) throw new Refusal(404, "no such job");
  return [
    await renderJob(runs, (run) => request(run.href), {
      metrics: await metricTable(),
      bands,
      links: runLinks,
      first: runs.find((run) => location.hash === `#${run.key}`),
      chosen: (run) => history.replaceState(null, "", `#${run.key}`),
    }),
    more && h("p.notice", {}, `Only the first ${runs.length} runs of this job are listed.`),
  ];
}

async function comparePage({ runs, scaling }) {
  const comparison = await request("api/v1/compare", { runs, scaling });
  const keyOf = ({ position }) => runs.split(",")[position].split(":")[1];
  return renderComparison(comparison, {
    runLink: (label, run) => pageLink(label, { run: run.run_id, key: keyOf(run) }),
    scalingLink: (label, kind) => pageLink(label, { ...query, scaling: kind }),
  });
}

function chooseView() {
  if (query.run) return runPage;
  if (query.job) return jobPage;
  return (
    new Map([
      ["application", applicationPage],
      ["site", sitePage],
      ["compare", comparePage],
    ]).get(query.view) ?? jobsPage
  );
}

async function logOut() {
  await request("api/v1/session", {}, "DELETE").catch(() => null);
  location.assign("./");
}

function navigation({ user, staff, via }, view) {
  const item = (label, parameters, current) =>
    pageLink(label, parameters, { "aria-current": current && "page" });
  const own = !staff || query.user === user;
  return [
    h(
      "nav",
      { "aria-label": "Portal" },
      user && item("My jobs", staff ? { user } : {}, view === jobsPage && own),
      staff && [
        item("All jobs", {}, view === jobsPage && !own),
        item("Site overview", { view: "site" }, view === sitePage),
      ],
    ),
    h(
      "form",
      { action: "./", role: "search" },
      h("input", {
        name: "job",
        type: "search",
        placeholder: "Job id",
        "aria-label": "Go to a job by its id",
        required: true,
      }),
    ),
    h(
      "span.viewer",
      {},
      user ?? "admin",
      " ",
      via === "session" && button("Log out", logOut, { class: "link" }),
    ),
  ];
}

function loginHelp() {
  return problem(
    query.login === "expired" ? "This login link has expired" : "Log in",
    h(
      "p",
      {},
      "On the cluster, ask for a link to one of your jobs. It needs no password, works once and expires soon.",
    ),
    h("pre", {}, `popmeter report ${/^[\d_]+$/.test(query.job) ? query.job : "JOBID"} --login`),
    h(
      "p.note",
      {},
      "If you started this portal yourself, open the link that ",
      h("code", {}, "popmeter portal"),
      " printed.",
    ),
  );
}

function failure(error) {
  const back = h("p", {}, pageLink("Back to the jobs", {}));
  if (error.status === 401) return loginHelp();
  if (error.status === 403) return problem("Not allowed", h("p", {}, error.message), back);
  if (error.status === 404) {
    return problem(
      "No such job",
      h(
        "p",
        {},
        "It is not yours, or its report has not arrived. A job is shown only to its owner and to staff.",
      ),
      back,
    );
  }
  if (error.status === 400) return problem("This cannot be shown", h("p", {}, error.message), back);
  return problem(
    "The portal did not answer",
    h("p", {}, error.message),
    h(
      "p",
      {},
      button("Try again", () => location.reload()),
    ),
  );
}

async function content() {
  const viewer = await request("api/v1/session");
  const view = chooseView();
  document.querySelector("header").append(...navigation(viewer, view));
  return view(query, viewer);
}

const main = fill(document.querySelector("main"), await content().catch(failure));
main.removeAttribute("aria-busy");
document.title = `${main.querySelector("h1").textContent.trim()} · popmeter`;
