"""The page shows whatever the schema allows."""

from fuzzing import odd_reports

# Draws each report of the page, and lists the flaws that show.
FLAWS = """
const { reports } = JSON.parse(document.getElementById("data").textContent);
return import("report.js").then(({ renderReport }) => reports.flatMap((report) => {
  const page = renderReport(report, {});
  for (const plot of page.querySelectorAll("[tabindex='0']"))
    plot.dispatchEvent(new KeyboardEvent("keydown", { key: "End" }));
  const text = page.outerHTML;
  const at = text.search(/undefined|NaN|Infinity|∞|null|native code|\\[object|be shown:|<b>/);
  return at < 0 ? [] : [`${report.run_id}: ${text.slice(Math.max(0, at - 80), at + 80)}`];
}));
"""


def test_odd_reports_are_drawn_without_a_flaw(lab, browser, show):
    reports = [r | {"run_id": f"r{i}"} for i, r in enumerate(odd_reports(lab.folder, 60))]
    flaws = []
    for first in range(0, len(reports), 60):
        show(*reports[first : first + 60])
        flaws += browser.run(FLAWS)
    assert not flaws, "\n".join(flaws)
