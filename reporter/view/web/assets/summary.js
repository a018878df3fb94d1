// The top of a report: which run this is, how it went, and what to do next.

import { facts, figure, h, section } from "./dom.js";
import { lostFigure, someRanks, tone, withBand } from "./efficiency.js";
import { coreTime, gpuTime, count, joined, known, moment, plural, seconds } from "./format.js";

export const statusMark = (status) =>
  status &&
  h(
    "span",
    { class: `status ${["running", "partial"].includes(status) ? status : "complete"}` },
    status,
  );

const given = (value) => value !== null && value !== undefined;

export function jobName(job) {
  if (!given(job?.id)) return null;
  const task = given(job.array_task) ? ` (${job.array_id}_${job.array_task})` : "";
  return `Job ${job.id}${task}`;
}

export const stepName = (job) =>
  joined(given(job?.step) && `step ${job.step}`, job?.restart > 0 && `restart ${job.restart}`);

const runTitle = (report) => joined(report.executable, jobName(report.job)) || "MPI run";

export function heading(report, { level = "h1", links, run }) {
  const job = report.job ?? {};
  return h(
    "header.run",
    {},
    h(
      `${level}.title`,
      {},
      runTitle(report),
      " ",
      h("span.muted", {}, stepName(job)),
      " ",
      statusMark(report.status),
    ),
    links?.(report, run),
    facts([
      ["Ranks", count(report.ranks)],
      ["Threads a rank", report.regions?.[0]?.openmp?.threads],
      ["Nodes", known(report.nodes) && count(report.nodes)],
      ["Started", moment(report.started_unix_s)],
      ["Name", job.name],
      ["User", job.user],
      ["Account", job.account],
      ["Partition", job.partition],
      ["Cluster", job.cluster],
    ]),
  );
}

function whatHappened({ ranks, coverage, standing, per_rank: rows, view }) {
  const dead = (standing ?? rows ?? [])
    .filter(({ state }) => state === "ended")
    .reduce((sum, row) => sum + (row.count ?? 1), 0);
  if (dead > 0) {
    return (
      `${count(dead)} of ${plural(ranks, "rank")} died before MPI_Finalize: the run was killed, ` +
      "as by scancel or a limit of time or memory, or it crashed or exited early."
    );
  }
  return !view.all_ranks && known(coverage?.ranks)
    ? `No figures arrived from ${plural(ranks - coverage.ranks, "rank")}.`
    : "The run was cut short.";
}

export function statusNotice(report) {
  const { status, written_unix_s: written } = report;
  const covered = someRanks(report) && ` They cover ${someRanks(report)}.`;
  if (status === "running") {
    return h(
      "p.notice.running",
      {},
      h("strong", {}, "Still running. "),
      `These are the figures ${known(written) ? `up to ${moment(written)}` : "so far"}, and they may change.`,
      covered,
    );
  }
  return (
    status === "partial" &&
    h(
      "p.notice.partial",
      {},
      h("strong", {}, "Partial report. "),
      whatHappened(report),
      " These are the figures up to that point.",
      covered,
    )
  );
}

export function verdict(report) {
  const region = report.regions?.[0];
  const parallel = region?.efficiency?.parallel;
  const some = someRanks(report);
  const { work_band: band } = report.view;
  const differs = known(report.work_share) && parallel - report.work_share >= 0.05;
  return h(
    "section",
    { id: "verdict", class: `card ${tone(parallel, band)}`, "aria-label": "Verdict" },
    report.verdict && h("p.verdict", {}, report.verdict),
    report.view.unclear.map((sentence) => sentence && h("p.warning", {}, sentence)),
    report.view.no_advice && h("p.note", {}, report.view.no_advice),
    h(
      "div.figures",
      {},
      differs && figure(withBand(report.work_share, band), "useful work"),
      figure(withBand(parallel, report.band), ["parallel efficiency", some && ` on ${some}`]),
      lostFigure(report),
      figure(seconds(region?.elapsed_s), [
        "run time",
        known(report.cores) && `, on ${plural(report.cores, "core")}`,
      ]),
    ),
  );
}

// A link comes with the report, so it may lead to a web page and nowhere else.
const webLink = (address) =>
  /^https?:\/\//i.test(address) && h("a", { href: address, rel: "noreferrer" }, "Read more");

export const advice = (report) => adviceSection("advice", report);

export function adviceSection(id, report) {
  return (
    report.advice?.length > 0 &&
    section(
      id,
      "What to do next",
      h(
        "ol.advice",
        {},
        report.advice.map((finding) =>
          h(
            "li",
            {},
            h(
              "h3",
              {},
              finding.title,
              " ",
              finding.core_hours > 0 && h("span.cost", {}, `costs ${coreTime(finding.core_hours)}`),
              finding.gpu_hours > 0 && h("span.cost", {}, `costs ${gpuTime(finding.gpu_hours)}`),
            ),
            h("p", {}, finding.evidence),
            h(
              "p.next",
              {},
              h("strong", {}, "Next: "),
              finding.next_step,
              " ",
              webLink(finding.link),
            ),
          ),
        ),
      ),
    )
  );
}
