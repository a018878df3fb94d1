// The report of one run: its parts, in the order in which a reader needs them.

import { calls, sites, sizes } from "./calls.js";
import { button, h } from "./dom.js";
import { regions, wholeRun } from "./efficiency.js";
import { about, resources } from "./machine.js";
import { peers } from "./peers.js";
import { placement } from "./placement.js";
import { profile } from "./profile.js";
import { overTime, ranks, unfinished } from "./ranks.js";
import { advice, heading, statusNotice, verdict } from "./summary.js";
import { trace } from "./trace.js";

const OVERVIEW = [heading, statusNotice, verdict, advice, wholeRun, regions];

const DETAILS = [
  ["Unfinished ranks", unfinished],
  ["Ranks", ranks],
  ["Over time", overTime],
  ["Profile", profile],
  ["Trace", trace],
  ["Calls", calls],
  ["Call sites", sites],
  ["Sizes", sizes],
  ["Peers", peers],
  ["Placement", placement],
  ["Resources", resources],
  ["About", about],
];

// Draws one part, or a notice if that fails, so that one malformed part does not blank the page.
function attempt(part, report, options) {
  try {
    return part(report, options);
  } catch (error) {
    return h(
      "p.notice",
      { role: "alert" },
      `The part "${part.name}" of this report cannot be shown: ${error.message}`,
    );
  }
}

function jump(target) {
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

// `report` has its "view". `options` may have `level` (the tag of the heading), `links` (to put
// under it) and `timeline(report)` (the text of the run's timeline, if the page holds it).
export function renderReport(report, options) {
  const details = DETAILS.map(([name, part]) => [name, attempt(part, report, options)]).filter(
    ([, shown]) => shown,
  );
  return h(
    "article.report",
    {},
    OVERVIEW.map((part) => attempt(part, report, options)),
    details.length > 3 &&
      h(
        "nav.parts",
        { "aria-label": "Parts of the report" },
        details.map(([name, shown]) => button(name, () => jump(shown))),
      ),
    details.map(([, shown]) => shown),
  );
}
