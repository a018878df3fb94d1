// The top of a job's page: where its allocated hours went, or those of all tasks of an array.

import { pageLink } from "./api.js";
import { facts, figure, h, note, section } from "./dom.js";
import { lostFigure, ratedColumn, tone, withBand } from "./efficiency.js";
import { bytes, count, hours, joined, known, moment, percent, plural, seconds } from "./format.js";
import { gpuClasses, gpuFigures, gpuLostColumn, gpuSection, hasGpuHours } from "./gpus.js";
import { adviceSection, jobName, statusMark } from "./summary.js";
import { barColumn, numberColumn, orDash, sortableTable, table, textColumn } from "./table.js";

// One task has the id of its array, which stands for all of them.
export const jobAddress = ({ id, array_id: array, array_task: task, ...job }) => ({
  job: `${array}` === id && task !== null && task !== undefined ? `${array}_${task}` : id,
  cluster: job.cluster,
  restart: job.restart,
  user: job.user,
});

function heading({ job, tasks, status, ...account }) {
  return h(
    "header.run",
    {},
    h(
      "h1.title",
      {},
      tasks ? `Array ${job.id}` : jobName(job),
      " ",
      h("span.muted", {}, joined(job.name, job.restart > 0 && `restart ${job.restart}`)),
      " ",
      status !== "complete" && statusMark(status),
    ),
    facts([
      ["GPUs", known(account.gpus) && count(account.gpus)],
      ["Cores", known(account.cores) && count(account.cores)],
      ["Nodes", known(account.nodes) && count(account.nodes)],
      ["Started", known(account.started_unix_s) && moment(account.started_unix_s)],
      ["User", job.user],
      ["Account", job.account],
      ["Partition", job.partition],
      ["Cluster", job.cluster],
    ]),
  );
}

function related({ job, tasks, other_starts: others }) {
  const earlier = Array.from({ length: others > 0 ? Math.min(job.restart, 20) : 0 }, (_, restart) =>
    pageLink(`Start ${restart + 1}`, { ...jobAddress(job), restart }),
  );
  const array = !tasks && job.array_id;
  return (
    (array || earlier.length > 0) &&
    h(
      "nav.actions",
      { "aria-label": "Related jobs" },
      array &&
        pageLink(`All tasks of array ${array}`, {
          job: array,
          cluster: job.cluster,
          user: job.user,
        }),
      earlier,
    )
  );
}

function summary(account) {
  const { efficiency, band, view } = account;
  const hasGpus = known(account.gpu_hours);
  return h(
    "section",
    {
      id: "account",
      class: `card ${tone(efficiency, band ?? account.gpu_band)}`,
      "aria-label": "The whole job",
    },
    h("p.verdict", {}, account.verdict),
    view.notes.map((sentence) => h("p.warning", {}, sentence)),
    h(
      "div.figures",
      {},
      gpuFigures(account),
      figure(withBand(efficiency, band), `of the ${hasGpus ? "core-" : ""}hours were useful`),
      lostFigure(account),
      !hasGpus &&
        known(account.analysed_share) &&
        figure(percent(account.analysed_share), "analysed as MPI"),
    ),
    gpuClasses(account),
    table(
      "Core-hours by class",
      [
        textColumn(`Where the ${hasGpus ? "core-" : ""}hours went`, "label"),
        barColumn("Core-hours", "core_hours", hours, [account]),
        numberColumn("Share", "share", percent),
      ],
      view.classes,
    ),
    facts(view.facts),
  );
}

const nextTime = ({ sbatch }) =>
  sbatch.length > 0 &&
  section(
    "sbatch",
    "For the next job like this",
    h("pre", {}, sbatch.map((option) => `#SBATCH ${option}`).join("\n")),
  );

const nodes = ({ per_node: rows, nodes: all }) =>
  rows?.length > 0 &&
  section(
    "job-nodes",
    "Nodes",
    sortableTable(
      "The job's nodes",
      [
        textColumn("Node", "host"),
        barColumn("CPU time", "cpu_s", seconds, rows),
        numberColumn("Peak memory", "peak_memory_bytes", bytes),
        numberColumn("Steps", "steps", count, { wide: true }),
        numberColumn("In steps", "busy_s", seconds, { wide: true }),
      ],
      rows,
      { limit: 6 },
    ),
    rows.length < all &&
      note(`${plural(all - rows.length, "node")} not listed ran less, or nothing.`),
  );

const worstTasks = ({ tasks }) =>
  tasks &&
  section(
    "tasks",
    "The tasks that lost the most",
    table(
      "Tasks",
      [
        textColumn("Task", "job", {
          show: (job) => pageLink(`${job.array_id}_${job.array_task}`, jobAddress(job)),
        }),
        textColumn("State", "state", { wide: true }),
        numberColumn("Time", "elapsed_s", orDash(seconds), { wide: true }),
        ratedColumn("Useful", "efficiency"),
        barColumn("Lost", "core_hours_lost", hours, tasks.worst),
        ...(tasks.worst.some(hasGpuHours) ? [gpuLostColumn()] : []),
        textColumn("Main loss", (task) => task.main_loss?.cause, { wide: true }),
      ],
      tasks.worst,
    ),
  );

export const renderAccount = (account) => [
  heading(account),
  related(account),
  summary(account),
  adviceSection("job-advice", account),
  nextTime(account),
  gpuSection(account),
  worstTasks(account),
  nodes(account),
];
