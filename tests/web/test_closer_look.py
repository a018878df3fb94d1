"""Real runs on the page: plain, with --profile and with --trace."""

import pytest
from lab import launcher, wait_for
from selenium.webdriver import Keys


@pytest.fixture
def run(lab):
    program = lab.build("mpicc.mpich", "web/hot_spot.c")
    return lambda *options: lab.monitored([*launcher("mpich"), program], *options)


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


def test_a_trace_shows_its_events_and_the_late_sender(lab, browser, show, run):
    show(run("--trace", lab.folder / "trace").report)
    wait_for(lambda: browser.text(".shown"))
    assert ", 5 messages" in browser.text(".timeline")
    late = "[aria-label='Late senders']"
    assert browser.column(late, "Waiting at") == ["hot_spot.c:29"]
    assert browser.column(late, "Sent from") == ["hot_spot.c:27 · MPI_Send"]
    assert "replaying the trace" in browser.text("#efficiency")
