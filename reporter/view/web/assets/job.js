// A job: the list of its steps and runs, and the report of the chosen one.

import { button, fill, h, note, section } from "./dom.js";
import { ratedColumn } from "./efficiency.js";
import { count, hours, joined, moment, plural, seconds } from "./format.js";
import { renderReport } from "./report.js";
import { jobName, statusMark, stepName } from "./summary.js";
import { barColumn, numberColumn, sortableTable, textColumn } from "./table.js";

const costliest = (runs) =>
  runs.reduce((most, run) => (run.core_hours_lost > most.core_hours_lost ? run : most));

const differ = (runs, key) => runs.some((run) => run.job?.[key] !== runs[0].job?.[key]);

function runTable(runs, current, choose, pickColumn) {
  const [jobs, clusters] = [differ(runs, "id"), differ(runs, "cluster")];
  const name = ({ job, run_id: id }) =>
    joined(clusters && job?.cluster, jobs && jobName(job), stepName(job)) || id;
  return sortableTable(
    "Runs",
    [
      pickColumn,
      textColumn("Run", name, {
        show: (text, run) => button(text, () => choose(run), { class: "link" }),
      }),
      textColumn("Application", "executable", {
        name: true,
        show: (text, run) => [text, " ", run.status !== "complete" && statusMark(run.status)],
      }),
      textColumn("Started", "started_unix_s", { show: moment, wide: true }),
      numberColumn("Ranks", "ranks", count, { wide: true }),
      numberColumn("Time", (run) => run.regions[0].elapsed_s, seconds, { wide: true }),
      ratedColumn("Efficiency", (run) => run.regions[0].efficiency.parallel),
      barColumn("Core-hours lost", "core_hours_lost", hours, runs),
    ],
    runs,
    { current, limit: 6 },
  );
}

// `runs` are reports, perhaps cut down, and `load(run)` gives the whole of one. The address's
// fragment holds `options.keyOf` the chosen run. Without one, `options.first` is shown, or else the
// run that lost the most. With `options.titled` the page has its title already.
export async function renderJob(runs, load, options) {
  const show = async (run, level) => renderReport(await load(run), { ...options, level, run });
  if (runs.length === 1) return show(runs[0], options.titled ? "h2" : "h1");

  const title = !differ(runs, "id") && jobName(runs[0].job);
  const holder = h("div");
  const addressed = () => runs.find((run) => location.hash === `#${options.keyOf(run)}`);
  const usual = options.first || costliest(runs);
  let wanted = addressed() ?? usual;
  async function choose(run) {
    wanted = run;
    list.redraw();
    // The page keeps its height, and so its place.
    holder.style.minHeight = `${holder.offsetHeight}px`;
    fill(holder, note("Loading the run…"));
    const report = await show(run, "h2").catch((error) =>
      h("p.notice", { role: "alert" }, error.message),
    );
    if (wanted === run) fill(holder, report).style.minHeight = "";
  }
  function press(run) {
    choose(run);
    history.replaceState(null, "", `#${options.keyOf(run)}`);
    list.querySelector("[aria-current] button").focus();
  }
  const list = runTable(runs, () => wanted, press, options.pickColumn);
  // A run that is not in the list may have arrived since.
  addEventListener("hashchange", () =>
    location.hash && !addressed() ? location.reload() : choose(addressed() ?? usual),
  );
  await choose(wanted);
  return [
    !options.titled && h("h1.title", {}, title || "Several runs"),
    section("runs", plural(runs.length, "run"), list),
    holder,
  ];
}
