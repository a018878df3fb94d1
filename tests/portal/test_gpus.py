"""The verdict on made-up jobs with GPUs, and the portal's sums and rankings of their hours."""

import csv
import io

import pytest
from made_gpus import gpu_record, gpu_row
from portal_lab import ADMIN, EPOCH, bearer, make_record, make_report

pytestmark = pytest.mark.asan

MIG = {"index": 1, "unmeasured_s": 3600, "not_measured": "it is a slice"}
LOST_MIDWAY = gpu_row(0, 0.5, (0, 2400), measured_s=2400, unmeasured_s=1200, not_measured="gone")

# The GPUs; the GPU-hours used, lost, and blamed by the finding; and words of that finding.
CASES = {
    "never": ([gpu_row(0), gpu_row(1)], 0, 2, 2, "Both GPUs ran nothing in 60.0 min, and no"),
    "opened": ([gpu_row(0, processes=1)], 0, 1, 1, "although a process had opened it"),
    "one of two": ([gpu_row(0, 1), gpu_row(1)], 1, 1, 1, "Ask for --gpus=1"),
    "device 0": (
        [gpu_row(4, 1, processes=4), *map(gpu_row, (5, 6, 7))],
        *(1, 3, 3, "The 4 processes on n1 all chose device 0."),
    ),
    "stops": ([gpu_row(0, 1, (0, 900))], 0.25, 0.75, 0.75, "ran nothing from 15.0 min on"),
    "starts late": ([gpu_row(0, 1, (2700, 3600))], 0.25, 0.75, 0.75, "for the first 45.0 min"),
    "low": ([gpu_row(0, 0.2), gpu_row(1, 0.4)], 0.6, 1.4, 1.4, "busy for 30% of the time"),
    "low, then stops": ([gpu_row(0, 0.1, (0, 2880))], 0.08, 0.92, 0.72, "busy for 10%"),
    "lost midway": ([LOST_MIDWAY], 1 / 3, 1 / 3, 1 / 3, "busy for 50%"),
    "beside a slice": ([gpu_row(0), MIG], 0, 1, 1, "1 of the 2 GPUs ran nothing"),
    "good": ([gpu_row(0, 0.9), MIG], 0.9, 0.1, None, None),
}


@pytest.mark.parametrize("case", CASES)
def test_the_case_is_named(portal, case):
    rows, used, lost, blamed, words = CASES[case]
    portal.post(gpu_record(rows))
    account = portal.get("jobs/1")
    hours = [account[f"gpu_hours{part}"] for part in ("", "_used", "_lost", "_not_measured")]
    assert hours == pytest.approx([len(rows), used, lost, len(rows) - used - lost])
    which = "measured " * (hours[3] > 0)
    assert f"{round(100 * used / (used + lost))}% of the {which}GPU-hours" in account["verdict"]
    # Seven of the eight cores were idle, which is a fault only if they fed no GPU.
    rules = [finding["rule"] for finding in account["advice"]]
    assert rules == ["idle_gpu"] * bool(words) + ["idle_cores"] * (lost == len(rows))
    if words:
        found = account["advice"][0]
        assert words in f"{found['evidence']} {found['next_step']}"
        assert found["gpu_hours"] == pytest.approx(blamed)
        assert account["verdict"].endswith(f"the main loss is {found['cause']}.")


def test_what_a_run_loses_may_explain_idle_gpus(portal):
    for job, busy in (("1", 0.3), ("2", 0.95)):
        portal.post(gpu_record([gpu_row(0, busy)], id=job))
        report = make_report(f"r{job}", id=job, parallel=0.3)
        report["regions"][0]["useful_s"] = {"mean": 1080, "max": 3600, "max_rank": 0}
        portal.post(report)
    found = [[row["rule"] for row in portal.get(f"jobs/{job}")["advice"]] for job in "12"]
    assert found == [["idle_gpu", "overloaded_rank"], []]


def test_a_node_that_has_not_sampled_is_not_called_idle(portal):
    portal.post(gpu_record([gpu_row(0, 1)], {"nodes": 3, "gpus": 3}))
    assert portal.get("jobs/1")["gpu_hours_lost"] == 2
    portal.post(make_record("n2", node={"source": "cgroup"}))
    account = portal.get("jobs/1")
    assert (account["gpu_hours_lost"], account["gpu_hours_not_measured"]) == (0, 2)
    assert account["verdict"] == "No verdict: most GPU-hours were not measured."
    assert portal.get("jobs")["totals"]["gpu_efficiency"] is None


def test_an_array_adds_its_tasks_up(portal):
    for task, (job, busy) in enumerate((("11", 0), ("12", 0.5), ("10", 1))):
        portal.post(gpu_record([gpu_row(0, busy)], id=job, array_id="10", array_task=str(task)))
    whole = portal.get("jobs/10")
    assert (whole["gpu_hours"], whole["gpu_hours_lost"], whole["gpu_band"]) == (3, 1.5, "poor")
    first = whole["advice"][0]
    assert first["evidence"].startswith("In task 0: The GPU ran") and first["gpu_hours"] == 1.5
    assert [task["gpu_hours_lost"] for task in whole["tasks"]["worst"]] == [1, 0.5, 0]


def test_the_largest_record_is_taken(portal):
    record = gpu_record([gpu_row(i, 0.37) for i in range(64)], {"nodes": 2, "gpus": 128})
    portal.post(record)
    portal.post(make_record("n2", node={"gpus": [gpu_row(i) for i in range(64)]}))
    account = portal.get("jobs/1")
    assert account["gpus"] == 128 and {gpu["host"] for gpu in account["per_gpu"]} == {"n2"}


def test_staff_rank_by_gpu_hours_lost(portal, lab):
    portal.post(gpu_record([gpu_row(0, 1), gpu_row(1)], id="1"))
    portal.post(gpu_record([gpu_row(i, 0.25) for i in range(4)], id="2", user="bob"))
    portal.post(make_record(slurm={"cpus": 800}, id="3", user="carol"))
    for name, elapsed in (("prepare", 10), ("train", 3000)):
        portal.post(make_report(name, id="2", user="bob", executable=name, elapsed=elapsed))

    def ranked(table, **query):
        rows = portal.get("overview", **query)[table]
        return [(row["name"], row["gpu_hours_lost"]) for row in rows]

    # The second is answered from the rows, and the first from the sums.
    for query in ({}, {"state": "completed", "account": "physics"}):
        assert ranked("users", sort="gpu_hours_lost", **query) == [("bob", 3), ("alice", 1)]
        assert ranked("applications", sort="gpu_hours_lost", **query) == [("train", 4)]
    assert ranked("users")[0] == ("carol", 0)
    page = portal.get("jobs", sort="gpu_hours_lost")
    assert [(row["job"]["id"], row["band"], row["gpu_band"]) for row in page["jobs"]] == [
        ("2", None, "poor"),
        ("1", None, "poor"),
        ("3", "poor", None),
    ]
    assert [row["job"]["id"] for row in portal.get("jobs", loss="idle")["jobs"]] == ["3"]
    assert (page["totals"]["gpu_hours_used"], page["totals"]["gpu_hours_lost"]) == (2, 4)
    assert portal.get("jobs", "alice")["totals"]["gpu_hours_lost"] == 1

    text = portal.ask("overview.csv", sort="gpu_hours_lost").body.decode("utf-8-sig")
    assert float(next(csv.DictReader(io.StringIO(text)))["gpu_hours_lost"]) == 3
    metrics = portal.request("GET", "/metrics", bearer(ADMIN)).body.decode()
    assert 'popmeter_gpu_seconds{class="lost"} 14400\n' in metrics

    portal.post(make_record(slurm={}, id="9", started=4 * EPOCH // 3))
    assert lab.popmeter("portal", "prune", "--db", portal.db, "--older-than", "1").status == 0
    assert portal.get("jobs")["totals"]["gpu_efficiency"] is None
