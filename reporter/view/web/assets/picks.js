// The runs that the reader has ticked for a comparison. They last as long as the browser's tab, so
// they can come from different pages.

import { address } from "./api.js";
import { button, fill, h } from "./dom.js";
import { joined, plural } from "./format.js";
import { jobName, stepName } from "./summary.js";
import { textColumn } from "./table.js";

const STORED_AS = "popmeter picks";
const AT_MOST = 16;

const stored = () => new Map(JSON.parse(sessionStorage.getItem(STORED_AS)));
const enough = ({ size }) => size >= 2 && size <= AT_MOST;

export const tray = h("aside.tray", { "aria-label": "Runs to compare", hidden: true });

function compare() {
  const picks = stored();
  if (enough(picks))
    location.assign(address("./", { view: "compare", runs: [...picks.keys()].join() }));
}

function store(picks) {
  sessionStorage.setItem(STORED_AS, JSON.stringify([...picks]));
  showPicks();
}

function toggle(id, label) {
  const picks = stored();
  if (!picks.delete(id)) picks.set(id, label);
  store(picks);
}

export const forgetPicks = () => store([]);

export function showPicks() {
  const picks = stored();
  for (const box of document.querySelectorAll("[data-run]"))
    box.checked = picks.has(box.dataset.run);
  tray.hidden = picks.size === 0;
  fill(
    tray,
    button(`Compare ${plural(picks.size, "run")}`, compare, {
      class: "primary",
      disabled: !enough(picks),
    }),
    h(
      "ul",
      {},
      [...picks].map(([id, label]) =>
        h(
          "li",
          {},
          label,
          button("×", () => toggle(id), { class: "link", "aria-label": `Remove ${label}` }),
        ),
      ),
    ),
    !enough(picks) && h("span.muted", {}, `Tick 2 to ${AT_MOST} runs.`),
    button("Clear", forgetPicks, { class: "link" }),
  );
}

// In a column of check boxes, the arrows go from row to row and Enter on a box compares.
export function steerPicks(event) {
  const all = [...event.target.closest("table").querySelectorAll(".pick")];
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (step) {
    event.preventDefault();
    all[all.indexOf(event.target) + step]?.focus();
  } else if (event.key === "Enter" && event.target.dataset.run) {
    compare();
  }
}

// `run` is a row of a list of runs, or a job that has only one.
export function pickBox(run) {
  const id = `${run.run_id}:${run.key}`;
  const label = joined(
    jobName(run.job) ?? `Run ${run.run_id.slice(0, 8)}`,
    stepName(run.job),
    run.executable ?? run.application,
    plural(run.ranks, "rank"),
  );
  return h("input.pick", {
    type: "checkbox",
    autocomplete: "off",
    checked: stored().has(id),
    "data-run": id,
    "aria-label": `Compare ${label}`,
    onchange: () => toggle(id, label),
    onkeydown: steerPicks,
  });
}

export const pickColumn = (show = pickBox) =>
  textColumn(h("span.unseen", {}, "Compare"), "key", {
    fixed: true,
    show: (key, row) => key && show(row),
  });
