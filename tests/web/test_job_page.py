"""A job's page starts from its account, and leads to the runs."""

import pytest
from lab import Lab
from made_reports import HOSTILE
from portal_lab import Portal, make_record, make_report

HOUR = 3600


@pytest.fixture(scope="module")
def portal(prefix, programs, tmp_path_factory):
    """Job 1 has two runs on one of its two nodes, and job 2 has none. Array 10 has three tasks."""
    with Portal(Lab(prefix, programs, tmp_path_factory.mktemp("portal"))) as server:
        used = {"cpu_s": 4 * HOUR, "core_s": 4 * HOUR, "steps": 2, "busy_s": HOUR, "peak_tasks": 4}
        server.post(make_record(slurm={"time_limit_s": 24 * HOUR}, node=used, name="relax"))
        for step in (0, 1):
            began = make_report("")["started_unix_s"] + step * HOUR / 2
            server.post(
                make_report(
                    f"r{step}", step=str(step), started=began, elapsed=HOUR / 2, parallel=0.9
                )
            )
        server.post(make_record(HOSTILE[:200], slurm={"state": "TIMEOUT"}, id="2", name=HOSTILE))
        server.post(make_report("old", id="3"))
        for task, job in enumerate(("11", "12", "10")):
            node = {"cpu_s": task * HOUR, "core_s": task * HOUR}
            server.post(
                make_record(slurm={}, node=node, id=job, array_id="10", array_task=str(task))
            )
        yield server


@pytest.mark.parametrize("width", [1200, 380])
def test_the_account_comes_first_and_the_runs_follow(visit, browser, width):
    browser.emulate(width)
    visit("job=1")
    assert browser.texts("h1") == ["Job 1 relax"] and not browser.overflows()
    assert browser.text("#account .verdict").startswith("Poor: 45% of the hours were useful")
    assert browser.column("#account", "Share") == ["45%", "50%", "5.0%"]
    assert "#SBATCH --nodes=1 #SBATCH --ntasks=4" in browser.text("#sbatch pre")
    assert len(browser.texts("#runs tbody tr")) == 2 and browser.find("#verdict")


def test_a_job_without_runs_has_a_page_and_a_row(visit, browser):
    visit("job=2")
    assert "timeout" in browser.text("#account") and browser.find_all("#runs, main img") == []
    visit("sort=core_hours_lost&to=2026-01-02&job=")
    rows = {row.split()[0]: row for row in browser.texts("#jobs tbody tr")}
    assert "timeout" in rows["2"] and "runs only" in rows["3"] and "runs only" not in rows["1"]
    assert "analysed as MPI" in browser.text("#totals")


def test_a_job_of_runs_only_says_so(visit, browser):
    visit("job=3")
    assert "Runs only" in browser.text() and browser.find_all("#account") == []


def test_an_array_leads_to_its_tasks_and_back(visit, browser):
    visit("job=10")
    assert browser.texts("h1") == ["Array 10"]
    assert browser.column("#tasks", "Task") == ["10_0", "10_1", "10_2"]
    browser.follow(browser.control("10_2"))
    assert browser.texts("h1") == ["Job 10 (10_2)"]
    browser.follow(browser.control("All tasks of array 10"))
    assert browser.texts("h1") == ["Array 10"]
