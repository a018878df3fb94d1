// The stretch of time that a view covers, in the reader's days: the last 30 unless the address has
// `period`, `from` or `to`.

import { address } from "./api.js";
import { button, h } from "./dom.js";
import { known } from "./format.js";

const CHOICES = new Map([
  ["7", "7 days"],
  ["30", "30 days"],
  ["90", "90 days"],
  ["all", "All time"],
]);
const WEEK_S = 7 * 86400;
const ZONE_CHANGES = 15;

// NaN unless `day` is YYYY-MM-DD, or Unix seconds.
function secondOf(day, time) {
  if (/^\d+$/.test(day)) return Number(day);
  const at = new Date(`${day}T${time}`);
  const real = /^\d{4}-\d\d-\d\d$/.test(day) && at.getDate() === Number(day.slice(8));
  return real ? Math.max(0, at / 1000) : NaN;
}

// `from` and `to` are Unix seconds or null. `choice` is null for a period of the reader's own.
export function periodOf(query) {
  const [from, to] = [secondOf(query.from, "00:00:00"), secondOf(query.to, "23:59:59")].map(
    (second) => (known(second) ? second : null),
  );
  if (from !== null || to !== null) {
    const ends = [from !== null && `from ${query.from}`, to !== null && `to ${query.to}`];
    return { from, to, choice: null, name: ends.filter(Boolean).join(" ") };
  }
  const choice = CHOICES.has(query.period) ? query.period : "30";
  if (choice === "all") return { from, to, choice, name: "all time" };
  const start = new Date();
  start.setDate(start.getDate() + 1 - choice);
  return { from: start.setHours(0, 0, 0, 0) / 1000, to, choice, name: `the last ${choice} days` };
}

// The API's `zone`: the reader's offset from UTC, and its latest changes.
export function readersZone() {
  const offset = (second) => -60 * new Date(1000 * second).getTimezoneOffset();
  const changes = [];
  let at = Math.ceil(Date.now() / 1000) + WEEK_S;
  for (let weeks = 0; weeks < 400 && changes.length < ZONE_CHANGES; weeks++, at -= WEEK_S) {
    let [before, after] = [at - WEEK_S, at];
    if (offset(before) === offset(after)) continue;
    while (after - before > 1) {
      const middle = Math.floor((before + after) / 2);
      if (offset(middle) === offset(after)) after = middle;
      else before = middle;
    }
    changes.unshift(`${after}:${offset(after)}`);
  }
  return [offset(at), ...changes].join();
}

// A view's title, with its period and the others that can be chosen.
export function periodHeading(title, query) {
  const { choice, name } = periodOf(query);
  const choose = (period) =>
    location.assign(address("./", { ...query, from: null, to: null, offset: null, period }));
  const unread = ["from", "to"].filter(
    (end) => query[end] && !known(secondOf(query[end], "12:00")),
  );
  return [
    h(
      "header.view",
      {},
      h("h1.title", {}, title),
      h("p.muted", { id: "period" }, name[0].toUpperCase(), name.slice(1)),
      h(
        "div.switcher",
        { role: "group", "aria-label": "Period" },
        [...CHOICES].map(([period, label]) =>
          button(label, () => choose(period), { "aria-pressed": `${period === choice}` }),
        ),
      ),
    ),
    unread.map((end) =>
      h(
        "p.notice",
        { role: "alert" },
        `The date "${query[end]}" is left out. Write a day as YYYY-MM-DD.`,
      ),
    ),
  ];
}
