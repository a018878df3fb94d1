// The top of a report: which run this is, how it went, and what to do next.

import { facts, figure, h, section } from "./dom.js";
import { band, bandWord } from "./efficiency.js";
import { count, efficiency, hours, joined, known, moment, plural, seconds } from "./format.js";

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

export function statusNotice({ status, coverage, ranks, written_unix_s: written }) {
  const covered =
    coverage?.ranks < ranks &&
    ` They cover ${count(coverage.ranks)} of its ${plural(ranks, "rank")}.`;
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
      "The run was cut short, or not all of its ranks reported. These are the figures up to that point.",
      covered,
    )
  );
}

export function verdict(report) {
  const region = report.regions?.[0];
  const parallel = region?.efficiency?.parallel;
  return h(
    "section",
    { id: "verdict", class: `card ${band(parallel, report.bands)}`, "aria-label": "Verdict" },
    report.verdict && h("p.verdict", {}, report.verdict),
    h(
      "div.figures",
      {},
      figure([efficiency(parallel), " ", bandWord(parallel, report.bands)], "parallel efficiency"),
      figure(hours(report.core_hours_lost), [
        "core-hours lost",
        known(report.core_hours) && `, of ${hours(report.core_hours)}`,
      ]),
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

export function advice(report) {
  return (
    report.advice?.length > 0 &&
    section(
      "advice",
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
              finding.core_hours > 0 &&
                h("span.cost", {}, `costs ${hours(finding.core_hours)} core-hours`),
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
