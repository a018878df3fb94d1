"""The timeline of a traced run."""

import json

import pytest
from lab import wait_for
from made_reports import add_timeline, sample
from selenium.webdriver import ActionChains, Keys


def point(browser, across, y):
    """Moves the pointer to a share of the timeline's width, `y` pixels under its top."""
    canvas = browser.find(".timeline canvas")
    browser.run("arguments[0].scrollIntoView({block: 'center'})", canvas)
    size = canvas.size
    offset = int((across - 0.5) * size["width"]), int(y - size["height"] / 2)
    ActionChains(browser.driver, duration=0).move_to_element_with_offset(canvas, *offset).perform()
    return browser.text(".timeline .readout")


def color_at(browser, across, y):
    script = """const canvas = document.querySelector(".timeline canvas");
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy.drawImage(canvas, -Math.round(arguments[0] * canvas.width), -arguments[1]);
        return [...copy.getImageData(0, 0, 1, 1).data]"""
    return "#{:02x}{:02x}{:02x}".format(*browser.run(script, across, y))


def tone(browser, name):
    return browser.run(f"return getComputedStyle(document.body).getPropertyValue('--{name}')")


@pytest.mark.asan
def test_events_are_drawn_where_they_happened(lab, browser, show):
    show(add_timeline(sample(), lab.folder, ranks=2, steps=2))
    wait_for(lambda: browser.text(".shown") == "2.00 ms of 2.00 ms")
    assert point(browser, 0.05, 60).endswith("useful work · in region step, 1.00 ms")
    assert "Rank 0 on n1" in point(browser, 0.8, 60) and "MPI_Recv, 500 µs" in point(
        browser, 0.8, 60
    )
    assert "MPI_Allreduce, 150 µs" in point(browser, 0.95, 110)
    assert color_at(browser, 0.05, 40) == tone(browser, "useful")
    assert color_at(browser, 0.8, 40) == tone(browser, "mpi")
    assert color_at(browser, 0.95, 40) == tone(browser, "collective")


def test_a_million_events_can_be_zoomed_to_single_calls(lab, browser, show):
    show(add_timeline(sample(), lab.folder, ranks=100, steps=2500))
    assert "1.00 M calls and regions, 250,000 messages" in browser.text("#trace")
    wait_for(lambda: browser.text(".shown") == "2.50 s of 2.50 s · zoom in to see messages")
    browser.find(".timeline canvas").send_keys("+" * 10, Keys.END)
    wait_for(lambda: browser.text(".shown") == "2.44 ms of 2.50 s")
    assert point(browser, 0.5, 578).startswith("Rank 99 on n1 at 1.25 s")
    browser.control("Whole run").click()
    wait_for(lambda: browser.text(".shown").startswith("2.50 s of"))


@pytest.mark.asan
def test_another_runs_file_stays_out_and_the_right_one_can_be_opened(lab, browser, show):
    add_timeline(sample(run_id="private"), lab.folder, ranks=2, steps=2)
    page = show(sample(trace={"directory": str(lab.folder), "status": "complete"}))
    assert '"private"' not in page.read_text()
    path = str(lab.folder / "timeline.jsonl")
    browser.find("#trace input").send_keys(path)
    wait_for(lambda: "belongs to another run" in browser.text("#trace"))
    add_timeline(sample(), lab.folder, ranks=2, steps=3)
    browser.find("#trace input").send_keys(path)
    wait_for(lambda: "24 calls and regions" in browser.text("#trace"))


def test_markup_in_a_timeline_stays_text(lab, browser, show):
    report = add_timeline(sample(), lab.folder, ranks=2, steps=1)
    path = lab.folder / "timeline.jsonl"
    path.write_text(path.read_text().replace('"step"', json.dumps("</script><img src=x>")))
    show(report)
    wait_for(lambda: browser.text(".shown"))
    assert "in region </script><img src=x>" in point(browser, 0.1, 60)


def test_the_keyboard_reads_every_rank(lab, browser, show):
    show(add_timeline(sample(), lab.folder, ranks=3, steps=2))
    for key, rank in ((Keys.DOWN, 1), (Keys.DOWN, 2), (Keys.DOWN, 2), (Keys.HOME, 0)):
        browser.find(".timeline canvas").send_keys(key)
        assert browser.text(".timeline .readout").startswith(f"Rank {rank} ")


def test_an_empty_file_gets_a_warning(lab, browser, show):
    show(sample(trace={"directory": str(lab.folder), "status": "complete"}))
    (lab.folder / "timeline.jsonl").touch()
    browser.find("#trace input").send_keys(str(lab.folder / "timeline.jsonl"))
    wait_for(lambda: "the file is empty" in browser.text("#trace"))
    page = lab.folder / "again.html"
    page.write_text(lab.popmeter("report", "given-0.json", "--format", "html").stdout)
    browser.open(page.as_uri())
    assert "the file is empty" in browser.text("#trace")


def test_it_is_printed_light_from_a_dark_screen(lab, browser, show):
    browser.emulate(scheme="dark")
    show(add_timeline(sample(), lab.folder, ranks=2, steps=2))
    browser.run(
        """const canvas = document.querySelector(".timeline canvas");
        addEventListener("beforeprint", () => {
          const copy = new OffscreenCanvas(1, 1).getContext("2d");
          copy.drawImage(canvas, -20, 0);
          window.paper = [...copy.getImageData(0, 0, 1, 1).data];
        })"""
    )
    browser.printed()
    assert browser.run("return window.paper") == [255] * 4
    assert color_at(browser, 0.02, 0) == tone(browser, "card") != "#ffffff"
