"""The job report as a self-contained file."""

import json
import re

import pytest
from made_reports import HOSTILE, hostile, large_report, sample
from selenium.webdriver import ActionChains, Keys


def figures(browser, within="#efficiency"):
    keys = browser.run(
        "return [...document.querySelectorAll(arguments[0])].map((row) => row.dataset.metric)",
        f"{within} .tree li",
    )
    return dict(zip(keys, browser.texts(f"{within} .tree .value")))


@pytest.mark.asan
def test_the_first_screen_says_how_the_job_ran(lab, browser, show):
    show(sample())
    report = json.loads(lab.popmeter("report", "given-0.json", "--format", "json").stdout)
    assert browser.text("h1") == "ocean · Job 17 step 0 complete"
    assert browser.text(".verdict") == report["verdict"]
    assert "0.45 core-hours lost, of 0.96" in browser.text("#verdict")
    assert report["advice"][0]["next_step"] in browser.text("#advice")
    assert browser.find("#efficiency").rect["y"] < 700
    assert figures(browser) == {
        "parallel": "0.53 poor",
        "load_balance": "0.58 poor",
        "load_balance_in_node": "0.67 fair",
        "load_balance_between_nodes": "0.87 good",
        "communication": "0.91 good",
        "serialization": "0.91 to 0.96 good",
        "transfer": "0.95 to 1.00 good",
    }
    assert all(text.endswith(".") for text in browser.texts("#efficiency .explanation"))
    assert browser.texts("#regions h3") == ["solve", "halo exchange"]
    assert "threads" not in browser.text("#ranks") + browser.text("#over-time")
    assert figures(browser, "#regions .box:first-child")["parallel"] == "0.49 poor"


def test_the_file_needs_nothing_else(browser, show):
    page = show(sample())
    assert browser.run("return performance.getEntriesByType('resource').length") == 0
    addresses = re.findall(r'(?:src|href)="([^"]*)"', page.read_text())
    assert addresses and all(address.startswith("data:") for address in addresses)


def test_the_least_report_is_shown_without_made_up_figures(browser, show):
    show(sample("minimal"))
    assert figures(browser)["communication"] == "1.00 good"
    assert not re.search("undefined|NaN|null|false", browser.text())


def test_bars_are_to_scale_and_grouped_by_node(browser, show):
    report = sample()
    for row in report["per_rank"]:
        row["host"] = f"n{row['rank'] % 2 + 1}"
    show(report)
    heights = [bar.rect["height"] for bar in browser.find_all("#ranks .bars .useful")]
    useful = [report["per_rank"][rank]["useful_s"] for rank in (0, 2, 4, 6, 1, 3, 5, 7)]
    assert [h / max(heights) for h in heights] == pytest.approx(
        [u / max(useful) for u in useful], abs=0.01
    )
    assert browser.texts("#ranks .groups span") == ["n1", "n2"]


def test_openmp_and_an_exact_split_enter_the_tree(browser, show):
    report = sample(split={"method": "replay", "exact": True})
    report["regions"][0]["efficiency"] |= {
        "openmp_parallel": 0.67,
        "openmp_serial": 0.796,
        "openmp_load_balance": 0.84,
    }
    show(report)
    shown = figures(browser)
    assert (shown["mpi_parallel"], shown["openmp_serial"]) == ("0.53 poor", "0.80 good")
    assert shown["serialization"] == "exact 0.96 good"
    assert "are exact" in browser.text("#efficiency")


def test_calls_sizes_peers_resources_and_what_was_dropped(browser, show):
    report = sample()
    report["monitor"]["dropped"]["message_sizes"] = 3
    show(report)
    assert browser.texts("#about .warning") == ["The monitor dropped the size of 3 messages."]
    assert browser.column("#calls", "Waiting")[:2] == ["21.6 min", "–"]
    assert "32.0 KiB to under 64.0 KiB 80,000" in browser.text("#sizes")
    assert "Peak memory 371 MiB 412 MiB 453 MiB 2" in browser.text("#resources")
    assert "not measured, since this machine has no hardware counters" in browser.text("#resources")
    browser.find(".matrix svg").send_keys(Keys.END)
    assert browser.text(".matrix .readout") == "From rank 7 to 6: 156 MiB in 5,000 messages"


@pytest.mark.parametrize("status", ["running", "partial"])
def test_an_unfinished_run_is_marked(browser, show, status):
    show(sample("partial-n1", status=status))
    assert browser.text("h1 .status") == status
    assert "cover 4 of 8 ranks" in browser.text(f".notice.{status}")
    assert "MPI_Allreduce" in browser.column("#unfinished", "In")


def test_some_ranks_give_no_verdict_on_the_run(browser, show):
    show(sample("partial-n1"))
    assert browser.text(".verdict").startswith("No overall verdict: 4 of 8 ranks")
    assert "parallel efficiency on 4 of 8 ranks" in browser.text("#verdict")
    assert browser.text("#efficiency h2") == "Efficiency of 4 of 8 ranks"
    assert browser.texts(".band") == []


def test_all_runs_of_a_job_stand_together(browser, show):
    second = sample("minimal")
    second["job"]["step"] = "1"
    show(second, sample())
    assert browser.text("h1") == "Job 17"
    assert sorted(browser.column("#runs", "Run")) == ["step 0", "step 1"]
    assert "0.53" in browser.text("#verdict"), "the run that lost the most comes first"
    browser.control("step 1").click()
    assert "0.60" in browser.text("#verdict")
    assert browser.text("#runs [aria-current] button") == "step 1"


def test_the_open_run_is_listed_among_many_and_clusters_stay_apart(browser, show):
    small = [sample("minimal", run_id=f"r{i}") for i in range(9)]
    costly = sample()
    costly["job"]["cluster"] = "other"
    show(*small, costly)
    assert browser.text("#runs [aria-current] button") == "other · step 0"


def test_the_keyboard_reaches_charts_and_sorts_tables(browser, show):
    show(sample())

    def tab_to(selector):
        for _ in range(60):
            ActionChains(browser.driver).send_keys(Keys.TAB).perform()
            if browser.run("return document.activeElement.matches(arguments[0])", selector):
                return browser.driver.switch_to.active_element
        raise AssertionError(f"the Tab key does not reach {selector}")

    tab_to("#ranks .plot").send_keys(Keys.RIGHT * 3)
    assert browser.text("#ranks .readout").startswith("Rank 2 on n1: useful 395 s")
    names = browser.column("#calls", "Call")
    tab_to("#calls th button").send_keys(Keys.ENTER)
    assert browser.column("#calls", "Call") == sorted(names) != names
    browser.driver.switch_to.active_element.send_keys(Keys.ENTER)
    assert browser.column("#calls", "Call") == sorted(names, reverse=True)
    assert browser.text("#calls [aria-sort=descending]") == "Call"


@pytest.mark.asan
def test_hostile_names_stay_text(browser, show):
    show(hostile(sample()))
    for part in ("h1", ".facts", "#regions h3", "#sites", "#ranks .groups"):
        assert HOSTILE in browser.text(part)
    assert browser.find_all("main img, main script, main a[href^=javascript]") == []
    browser.emulate(width=360)
    assert not browser.overflows()


def test_100000_ranks_and_1024_regions(browser, show):
    show(large_report())
    assert len(browser.find_all("#ranks .bars .useful")) == 1021
    browser.find("#ranks .plot").send_keys(Keys.END)
    assert browser.text("#ranks .readout").startswith("Ranks 99,960–99,999: useful")
    assert browser.column("#sites", "Source")[0] == "solver.c:1024"
    browser.control("Show all", "#regions").click()
    browser.control("part 1023").click()
    assert browser.driver.switch_to.active_element.text.startswith("part 1023")
    browser.emulate(width=360)
    assert not browser.overflows()


CONTRAST = """
const light = (color) => color.match(/[\\d.]+/g).slice(0, 3).map((value) => value / 255)
  .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
  .reduce((sum, value, i) => sum + value * [0.2126, 0.7152, 0.0722][i], 0.05);
const behind = (element) => {
  const color = element ? getComputedStyle(element).backgroundColor : "rgb(255, 255, 255)";
  return color.startsWith("rgba") ? behind(element.parentElement) : color;
};
const written = [...document.querySelectorAll("main *")]
  .filter((each) => each.firstChild?.data?.trim());
return [light(behind(document.body)), Math.min(...written.map((each) => {
  const [a, b] = [light(getComputedStyle(each).color), light(behind(each))];
  return Math.max(a / b, b / a);
}))];
"""


def test_light_dark_print_and_phone(browser, show):
    show(sample())
    for scheme, media, dark in (
        ("light", "screen", False),
        ("dark", "screen", True),
        ("dark", "print", False),
    ):
        browser.emulate(width=360 if media == "screen" else 720, scheme=scheme, media=media)
        lightness, contrast = browser.run(CONTRAST)
        assert (lightness < 0.2) == dark
        assert contrast >= 4.5, "WCAG's least contrast for text"
        assert not browser.overflows()
    assert not browser.find("nav.parts").is_displayed()


def test_a_saved_page_keeps_its_run_on_reload(browser, show):
    show(sample("minimal", job=sample()["job"] | {"step": "1"}), sample())
    browser.control("step 1").click()
    browser.driver.refresh()
    browser.wait_for_page()
    assert browser.text("#runs [aria-current] button") == "step 1"


def test_a_hybrid_run_agrees_with_itself_and_with_the_text(lab, browser, show):
    report = sample()
    report["regions"][0]["efficiency"] |= {"openmp_parallel": 0.5, "parallel": 0.265}
    show(report)
    assert browser.texts("#over-time .legend li")[0] == "MPI efficiency"
    assert "OpenMP's 0.50 brings the parallel efficiency to 0.27" in browser.text("#over-time")
    browser.find("#ranks .plot").send_keys(Keys.RIGHT * 3)
    assert "useful 198 s · waiting threads 198 s" in browser.text("#ranks .readout")
    text = lab.popmeter("report", "--full", "given-0.json").stdout
    assert re.search(r"\n *2 +n1 +198 s +198 s ", text)
    assert re.search(r"From +Useful share +MPI +Load balance", text)


def test_a_killed_run_says_what_happened(browser, show):
    show(sample("recorded-killed"))
    assert "died before MPI_Finalize: the run was killed" in browser.text(".notice.partial")
    assert set(browser.column("#unfinished", "State")) == {"died"}


def test_an_empty_cell_of_the_matrix_reads_as_empty(browser, show):
    show(sample())
    plot = browser.find(".matrix svg")
    plot.send_keys(Keys.END)
    corner = [int(-0.45 * side) for side in plot.size.values()]
    ActionChains(browser.driver, duration=0).move_to_element_with_offset(plot, *corner).perform()
    assert browser.text(".matrix .readout") == "From rank 0 to 0: nothing recorded"


def test_on_a_phone_a_call_site_keeps_its_function(browser, show):
    browser.emulate(width=390)
    show(sample())
    assert sample()["sites"][0]["function"] in browser.text("#sites td")


@pytest.mark.slow
def test_on_paper_labels_are_whole_and_tables_keep_their_headings(browser, show):
    report = large_report(regions=1)
    report["sites"][200:] = []
    report["regions"][0]["elapsed_s"] = 1e6
    show(report)
    browser.control("Show all", "#sites").click()
    sheets = [sheet for sheet in browser.printed() if "solver.c:" in sheet]
    assert len(sheets) > 2 and all(re.search("Source +Function", sheet) for sheet in sheets)
    browser.emulate(width=720, media="print")
    assert min(label.rect["x"] for label in browser.find_all(".y-axis span")) >= 0
