// The start of the self-contained page, whose data stands in the page itself.

import { renderComparison } from "./compare.js";
import { fill } from "./dom.js";
import { renderJob } from "./job.js";

const { reports, comparison } = JSON.parse(document.getElementById("data").textContent);
const timeline = (report) =>
  document.querySelectorAll(".timeline-data")[reports.indexOf(report)].textContent;

fill(
  document.querySelector("main"),
  comparison
    ? renderComparison(comparison)
    : await renderJob(reports, (report) => report, {
        timeline,
        keyOf: (report) => reports.indexOf(report) + 1,
      }),
);
document.title = `${document.querySelector("h1").textContent.trim()} · popmeter`;
