"""Real runs on the page: plain, with --profile and with --trace."""

import json
import re

import pytest
from lab import launcher, wait_for
from made_reports import grid_report
from selenium.webdriver import Keys


@pytest.fixture
def run(lab):
    program = lab.build("mpicc.mpich", "web/hot_spot.c")
    return lambda *options: lab.monitored([*launcher("mpich"), program], *options)


@pytest.mark.accuracy
def test_a_profile_names_the_function_behind_the_imbalance(browser, show, run):
    done = run("--profile")
    show(done.report)
    shown = float(browser.text("#efficiency .value").split()[0])
    assert shown == pytest.approx(done.region()["efficiency"]["parallel"], abs=0.0051)
    assert set(browser.column("#calls", "Call")) == set(done.calls())
    assert all(place.startswith("hot_spot.c:") for place in browser.column("#sites", "Source"))

    assert browser.text("[aria-label='Functions behind the imbalance'] td code") == "uneven_part"
    browser.find("#profile .plot").send_keys(Keys.END)
    assert "Rank 1: uneven_part" in browser.text("#profile .axes + .readout")
    browser.control("uneven_part", "[aria-label=Functions]").click()
    assert browser.column("[aria-label='Called by']", "Function") == ["main"]

    profile = done.report["profile"]
    (own,) = (each["total_s"] for each in profile["functions"] if each["name"] == "uneven_part")
    everything = sum(row[2] for row in profile["tree"]) * profile["sample_s"]
    box, whole = ".flame [aria-label=uneven_part]", browser.find(".flame").rect["width"]
    assert browser.find(box).rect["width"] / whole == pytest.approx(own / everything, abs=0.01)
    browser.find(box).send_keys(Keys.ENTER)
    assert browser.find(box).rect["width"] == pytest.approx(whole, abs=1)
    browser.find(box).send_keys(Keys.UP)
    assert browser.text(".flame + .readout").startswith("main: ")
    browser.find("#profile [type=search]").send_keys("UNEVEN")
    assert browser.texts(".flame .marked") == ["uneven_part"]


@pytest.mark.accuracy
def test_a_trace_shows_its_events_and_the_late_sender(lab, browser, show, run):
    show(run("--trace", lab.folder / "trace").report)
    wait_for(lambda: browser.text(".shown"))
    assert ", 5 messages" in browser.text(".timeline")
    late = "[aria-label='Late senders']"
    assert browser.column(late, "Waiting at") == ["hot_spot.c:29"]
    assert browser.column(late, "Sent from") == ["hot_spot.c:27 · MPI_Send"]
    assert "a replay of the trace" in browser.text("#efficiency")
    browser.control("hot_spot.c:29", late).click()
    assert re.match(r"Rank 0 .*: MPI_Recv at hot_spot.c:29, ", browser.text(".timeline .readout"))


@pytest.mark.parametrize("within_a_line", [False, True])
def test_a_timeline_that_is_cut_short_says_so(lab, browser, show, run, within_a_line):
    report = run("--trace", lab.folder / "trace").report
    show(report)
    assert browser.find_all(".timeline .warning") == []
    path = lab.folder / "trace/timeline.jsonl"
    text = "".join(path.read_text().splitlines(keepends=True)[:-1])
    path.write_text(text[:-9] if within_a_line else text)
    show(report)
    assert "cut short" in browser.text(".timeline .warning")


# Draws the report once for each key, without that key, and lists those whose absence shows.
# The view is not the report's: popmeter makes it anew for each page.
WITHOUT_EACH_KEY = """
const [report, required] = arguments;
const paths = (value, path) => Array.isArray(value) ? paths(value[0], [...path, 0])
  : Object.entries(typeof value === "object" && value || {}).flatMap(
      ([key, inner]) => [[...path, key], ...paths(inner, [...path, key])]);
return import("report.js").then(({ renderReport }) => paths(report, []).flatMap((path) => {
  if (path[0] === "view" || required.includes(path.at(-1))) return [];
  const holder = path.slice(0, -1).reduce((value, key) => value[key], report);
  const kept = holder[path.at(-1)];
  delete holder[path.at(-1)];
  const text = renderReport(report, {}).textContent;
  holder[path.at(-1)] = kept;
  const flaw = text.match(/.{0,40}(undefined|NaN|null|false|cannot be shown).{0,40}/);
  return flaw ? [`${path.join(".")}: ${flaw[0]}`] : [];
}));
"""


def test_any_optional_key_may_be_absent(lab, browser, show, run):
    real = run("--profile", "--trace", lab.folder / "trace").report
    show(grid_report() | {key: real[key] for key in ("profile", "trace")})
    report = json.loads(browser.run("return document.getElementById('data').textContent"))
    required = ["ranks", "status", "regions", "name", "rank"]
    assert browser.run(WITHOUT_EACH_KEY, report["reports"][0], required) == []
