// A job: the list of its steps and runs, and the report of the chosen one.

import { button, fill, h, section } from "./dom.js";
import { ratedColumn } from "./efficiency.js";
import { count, hours, joined, moment, plural, seconds } from "./format.js";
import { renderReport } from "./report.js";
import { jobName, statusMark, stepName } from "./summary.js";
import { barColumn, numberColumn, sortableTable, textColumn } from "./table.js";

const costliest = (runs) =>
  runs.reduce((most, run) => (run.core_hours_lost > most.core_hours_lost ? run : most));

const differ = (runs, key) => runs.some((run) => run.job?.[key] !== runs[0].job?.[key]);

function runTable(runs, current, bands, choose) {
  const [jobs, clusters] = [differ(runs, "id"), differ(runs, "cluster")];
  const name = ({ job, run_id: id }) =>
    joined(clusters && job?.cluster, jobs && jobName(job), stepName(job)) || id;
  return sortableTable(
    "Runs",
    [
      textColumn("Run", name, {
        show: (text, run) => button(text, () => choose(run), { class: "link" }),
      }),
      textColumn("Application", "executable", {
        show: (text, run) => [text, " ", run.status !== "complete" && statusMark(run.status)],
      }),
      textColumn("Started", "started_unix_s", { show: moment, wide: true }),
      numberColumn("Ranks", "ranks", count, { wide: true }),
      numberColumn("Time", (run) => run.regions[0].elapsed_s, seconds, { wide: true }),
      ratedColumn("Efficiency", (run) => run.regions[0].efficiency.parallel, bands),
      barColumn("Core-hours lost", "core_hours_lost", hours, runs),
    ],
    runs,
    { current, limit: 6 },
  );
}

// `runs` are reports, perhaps cut down, and `load(run)` gives the whole of one. Unless
// `options.first` is one of them, the one that lost the most is shown first.
export async function renderJob(runs, load, options) {
  const show = async (run, level) => renderReport(await load(run), { ...options, level, run });
  if (runs.length === 1) return show(runs[0], "h1");

  const title = !differ(runs, "id") && jobName(runs[0].job);
  const holder = h("div");
  let wanted;
  async function choose(run) {
    wanted = run;
    const report = await show(run, "h2").catch((error) =>
      h("p.notice", { role: "alert" }, error.message),
    );
    if (wanted === run) fill(holder, report);
  }
  const first = options.first ?? costliest(runs);
  const list = runTable(
    runs,
    () => wanted ?? first,
    options.bands,
    (run) => {
      choose(run);
      options.chosen?.(run);
      list.redraw();
      list.querySelector("[aria-current] button").focus();
    },
  );
  await choose(first);
  return [
    h("h1.title", {}, title || "Several runs"),
    section("runs", plural(runs.length, "run"), list),
    holder,
  ];
}
