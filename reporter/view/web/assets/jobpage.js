// The portal's pages of one job and of one run.

import { jobAddress, renderAccount } from "./account.js";
import { HttpError, address, pageLink, request } from "./api.js";
import { h } from "./dom.js";
import { renderJob } from "./job.js";
import { applicationLink } from "./list.js";
import { pickColumn } from "./picks.js";
import { jobName } from "./summary.js";

const RUNS_AT_ONCE = 1000;
const RUNS_AT_MOST = 10000;

const loadReport = ({ href }) => request(`${href}${href.includes("?") ? "&" : "?"}view=true`);

const runLinks = (alone) => (report, run) =>
  h(
    "nav.actions",
    { "aria-label": "Related" },
    alone &&
      report.job?.id &&
      pageLink(`All runs of ${jobName(report.job).toLowerCase()}`, jobAddress(report.job)),
    report.executable && h("span", {}, "History of ", applicationLink(report.executable)),
    h("a", { href: run.href, download: `${report.run_id}.json` }, "JSON"),
  );

export function runPage({ run, key }) {
  const href = address(`api/v1/runs/${encodeURIComponent(run)}`, { key });
  return renderJob([{ href }], loadReport, { links: runLinks(true) });
}

// Where two clusters have the id, their runs are listed together.
const loadAccount = (job, which) =>
  request(`api/v1/jobs/${encodeURIComponent(job)}`, { ...which, view: true }).catch((error) => {
    if (error.status !== 409) throw error;
  });

async function loadRuns(filter) {
  const runs = [];
  let more = true;
  while (more && runs.length < RUNS_AT_MOST) {
    const page = await request("api/v1/runs", {
      ...filter,
      limit: RUNS_AT_ONCE,
      offset: runs.length,
    });
    runs.push(...page.runs);
    ({ more } = page);
  }
  return { runs, more };
}

// Slurm uses an id again after a while. Staff get the newest job, and links to the others.
async function namesakes(job, { user }) {
  const { jobs } = await request("api/v1/jobs", { job });
  const others = jobs.filter((row) => row.job.user !== user);
  return (
    others.length > 0 &&
    h(
      "p.notice",
      { id: "namesakes" },
      "This id was also given to: ",
      others.map((row, i) => [
        i > 0 && ", ",
        pageLink(`a job of ${row.job.user}`, jobAddress(row.job)),
      ]),
    )
  );
}

// As in sacct, 4134.1 is step 1 of job 4134.
export async function jobPage({ job: typed, cluster, restart, user }, { staff }) {
  const [, job, step] = /^(\d[\d_+]*)\.(\w+)$/.exec(typed) ?? [null, typed];
  const account = await loadAccount(job, { cluster, restart, user });
  const whole = account && (account.tasks || !account.runs_only);
  const one = whole && !account.tasks;
  const { runs, more } = await loadRuns({
    job: one ? account.job.id : whole ? `${job}_*` : job,
    cluster,
    restart: one ? account.job.restart : restart,
    user: account?.job.user ?? user,
  });
  if (runs.length === 0 && !whole) throw new HttpError(404, "no such job");
  const first = step && runs.find((run) => `${run.job.step}` === step);
  return [
    staff && !user && account && (await namesakes(job, account.job)),
    step && !first && h("p.notice", {}, `Step ${step} has no MPI run. This is the whole job.`),
    whole ? renderAccount(account) : account?.view.notes.map((text) => h("p.note", {}, text)),
    runs.length > 0 &&
      (await renderJob(runs, loadReport, {
        titled: whole,
        links: runLinks(false),
        first,
        keyOf: (run) => run.key,
        pickColumn: pickColumn(),
      })),
    more && h("p.notice", {}, `Only the first ${runs.length} runs of this job are listed.`),
  ];
}
