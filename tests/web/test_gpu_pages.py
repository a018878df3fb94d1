"""A job's page leads with its GPUs, and staff rank by their hours."""

import pytest
from lab import Lab
from made_gpus import gpu_record, gpu_row
from made_reports import HOSTILE
from portal_lab import Portal, make_record


@pytest.fixture(scope="module")
def portal(prefix, programs, tmp_path_factory):
    with Portal(Lab(prefix, programs, tmp_path_factory.mktemp("portal"))) as server:
        server.post(gpu_record([gpu_row(0, 1, name=HOSTILE[:200]), gpu_row(1)], name="fit"))
        rows = [gpu_row(i, 0.9, (0, 900)) for i in range(3)]
        rows.append({"index": 3, "unmeasured_s": 3600, "not_measured": "the driver gave an error"})
        server.post(gpu_record(rows, id="2", user="bob"))
        server.post(make_record(slurm={"cpus": 800}, id="3", user="carol"))
        yield server


@pytest.mark.parametrize("width", [1200, 380])
def test_a_job_that_uses_one_of_two(visit, browser, width):
    browser.emulate(width)
    visit("job=1")
    assert browser.text("#account .verdict").startswith("Poor: 50% of the GPU-hours were used")
    assert browser.text("#account .figure").startswith("0.50 poor of the GPU-hours")
    assert browser.text("#job-advice h3") == "Some of the GPUs were never used costs 1.00 GPU-hours"
    assert browser.column("#gpus", "Busy") == ["100%", "0%"]
    assert not browser.overflows() and browser.find_all("main img") == []
    browser.control("Power", "#gpus").click()
    assert browser.find("#gpus .course").get_attribute("aria-label") == "At most 560 W"


def test_what_is_not_measured_says_so(visit, browser):
    visit("job=2")
    assert "25% of the GPU-hours were not measured, because the driver" in browser.text("#account")
    assert "not measured" in browser.texts("#gpus tbody tr")[3]


@pytest.mark.parametrize("width", [1200, 380])
def test_staff_rank_by_gpu_hours_and_reach_the_jobs(visit, browser, width):
    browser.emulate(width)
    visit("view=site&period=all")
    assert browser.column("#users", "User")[0] == "carol"
    browser.follow(browser.control("GPU-hours lost", "#rank-by"))
    assert browser.column("#users", "User") == ["bob", "alice"] and not browser.overflows()
    browser.follow(browser.control("Idle GPUs", "#findings"))
    assert browser.column("#jobs", "GPU lost") == ["2.33 0.23 poor", "1.00 0.50 poor"]
    assert not browser.overflows()
