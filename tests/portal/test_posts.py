"""What posting does: repeats, the order of statuses, parts, and the identity of a run."""

import itertools
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from lab import TESTS, wait_for
from portal_lab import EPOCH, make_report, sample

pytestmark = pytest.mark.asan


def part(run_id, node, nodes, status="partial", useful=600.0, elapsed=1000.0, **more):
    """One node's part, of two ranks."""
    report = make_report(run_id, status=status, elapsed=elapsed, ranks=2 * nodes, **more)
    report["coverage"] = {"ranks": 2, "ranges": [[2 * node, 2 * node + 1]], "part": f"n{node}"}
    spread = {"mean": useful, "min": useful, "max": useful, "node_max": useful}
    report["regions"][0] |= {"ranks": 2, "useful_s": spread}
    report["calls"] = [{"name": "MPI_Barrier", "count": 10, "time_s": 1.0, "bytes": 0}]
    return report


def test_a_report_comes_back_as_it_was_posted(portal, lab):
    report = sample("complete")
    answer = portal.send(report)
    assert (answer.status, answer.json) == (201, {"run_id": report["run_id"], "result": "created"})
    got = portal.get(f"runs/{report['run_id']}")
    # With settings named, the command concludes a saved report anew, advice included.
    (lab.folder / "empty.conf").touch()
    words = [
        "report",
        TESTS / "samples/complete.json",
        "--format",
        "json",
        "--config",
        "empty.conf",
    ]
    assert got == json.loads(lab.popmeter(*words).stdout) | {"advice": report["advice"]}
    assert got["calls"] == report["calls"]
    (listed,) = portal.get("runs", job=report["job"]["id"])["runs"]
    assert listed["core_hours_lost"] == pytest.approx(got["core_hours_lost"])
    assert listed["job"] == {key: report["job"][key] for key in listed["job"]}


def test_a_report_with_only_the_required_keys_is_concluded(portal):
    portal.post(sample("minimal"))
    assert portal.get("runs/minimal")["verdict"].startswith("Fair: 60%")
    (job,) = portal.get("jobs")["jobs"]
    assert job["core_hours_lost"] == pytest.approx(2 * 1.2 / 3600 * 0.4)
    assert job["application"] is None


@pytest.mark.tsan
def test_repeats_change_nothing_even_at_the_same_time(portal):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(portal.post, [make_report("a")] * 24))
    assert sorted(results) == ["created"] + ["unchanged"] * 23
    totals = {"jobs": 1, "core_hours": 4, "core_hours_lost": 2, "parallel": 0.5}
    assert portal.get("jobs")["totals"] == totals | {
        "gpu_hours_used": 0,
        "gpu_hours_lost": 0,
        "gpu_efficiency": None,
        "gpu_band": None,
        "band": "poor",
        "efficiency": 0.5,
        "analysed_share": 1,
    }


def test_a_status_never_gives_way_to_an_earlier_one(portal):
    stages = ["running", "partial", "complete"]
    for number, order in enumerate(itertools.permutations(range(3))):
        for count, stage in enumerate(order, 1):
            # The earlier statuses claim the later times, which must not help them.
            elapsed = 3600.0 * (3 - stage)
            portal.post(make_report("a", id=str(number), status=stages[stage], elapsed=elapsed))
            best = max(order[:count])
            assert portal.get("runs/a", job=number)["status"] == stages[best]
            (job,) = portal.get("jobs", job=number)["jobs"]
            assert (job["status"], job["runs"]) == (stages[best], 1)
            assert (job["core_hours"], job["elapsed_s"]) == (4 * (3 - best), 3600 * (3 - best))


def test_a_late_snapshot_does_not_replace_a_newer_one(portal):
    results = [portal.post(make_report("a", status="running", elapsed=s)) for s in (20, 30, 10)]
    assert results == ["created", "updated", "unchanged"]
    assert portal.get("runs/a")["regions"][0]["elapsed_s"] == 30


def test_parts_merge_alike_in_any_order(portal):
    merged = []
    for number, order in enumerate(itertools.permutations(range(4))):
        parts = [part("a", n, 3, useful=300.0 * (n + 1), id=str(number)) for n in range(3)]
        parts.append(part("a", 1, 3, "running", useful=5.0, elapsed=10.0, id=str(number)))
        for index in order:
            portal.post(parts[index])
        report = portal.get("runs/a", job=number)
        merged.append(report | {"job": None})
        (job,) = portal.get("jobs", job=number)["jobs"]
        assert (job["runs"], job["nodes"], job["status"]) == (1, 3, "partial")
        assert job["core_hours"] == pytest.approx(6 * 1000 / 3600)
    assert all(report == merged[0] for report in merged)
    assert merged[0]["coverage"]["ranks"] == 6
    assert merged[0]["calls"][0]["count"] == 30
    efficiency = merged[0]["regions"][0]["efficiency"]
    assert efficiency["parallel"] == pytest.approx(0.6)
    assert efficiency["load_balance_between_nodes"] == pytest.approx(600 / 900)


def test_the_sample_parts_make_one_partial_run(portal):
    for name in ("partial-n2", "partial-n1", "partial-n2"):
        portal.post(sample(name))
    (run,) = portal.get("runs")["runs"]
    assert (run["status"], run["nodes"], run["regions"][0]["ranks"]) == ("partial", 2, 8)
    assert len(portal.get(f"runs/{run['run_id']}")["per_rank"]) == 8


def test_a_complete_report_ends_the_parts(portal):
    portal.post(part("a", 0, 2, "running"))
    assert portal.get("runs/a")["status"] == "running"
    assert portal.post(make_report("a", parallel=0.9)) == "updated"
    assert portal.post(part("a", 1, 2, elapsed=9000.0)) == "unchanged"
    assert portal.get("runs/a")["status"] == "complete"
    assert portal.get("jobs")["totals"]["parallel"] == 0.9


def test_one_finished_node_does_not_complete_the_run(portal):
    portal.post(part("a", 0, 2, "complete"))
    assert portal.get("jobs")["jobs"][0]["status"] == "partial"
    portal.post(part("a", 1, 2, "complete"))
    assert portal.get("jobs")["jobs"][0]["status"] == "complete"


def test_a_part_of_another_size_is_refused(portal):
    portal.post(part("a", 0, 2))
    answer = portal.send(part("a", 1, 3))
    assert (answer.status, answer.json["error"][:6]) == (400, "ranks:")
    assert portal.get("runs/a")["nodes"] == 1


@pytest.mark.tsan
@pytest.mark.parametrize("read_at_once", [True, False])
def test_many_nodes_post_their_parts_at_once(portal, read_at_once):
    parts = [part("a", node, 80) for node in range(80)]
    random.Random(1).shuffle(parts)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(portal.post, parts))
    if not read_at_once:
        wait_for(lambda: portal.get("jobs")["jobs"][0]["nodes"] == 80)
    report = portal.get("runs/a")
    assert (report["nodes"], report["calls"][0]["count"]) == (80, 800)


def test_equal_ids_stay_distinct(portal):
    origins = [{}, {"cluster": "other"}, {"restart": 1}, {"user": "bob"}, {"id": "2"}]
    for number, origin in enumerate(origins):
        assert portal.post(make_report("same", ranks=number + 1, **origin)) == "created"
    assert portal.get("jobs")["totals"]["jobs"] == 5
    runs = portal.get("runs", job=1)["runs"]
    assert [portal.get("runs/same", key=run["key"])["ranks"] for run in runs] == [1, 2, 3, 4]
    assert portal.get("runs/same")["ranks"] == 1
    assert portal.get("runs/same", cluster="other")["ranks"] == 2
    assert portal.get("runs/same", restart=1)["ranks"] == 3
    assert portal.get("runs/same", "bob")["ranks"] == 4
    assert len(portal.get("runs", job=1, cluster="lab", restart=0, user="alice")["runs"]) == 1


def test_array_tasks_are_found_by_either_id(portal):
    for job, task in (("8", 0), ("9", "1"), ("7", 2)):
        portal.post(make_report(f"task{task}", id=job, array_id="7", array_task=task))
    for asked, found in (("7_0", "task0"), ("7_1", "task1"), ("9", "task1"), ("7", "task2")):
        assert [run["run_id"] for run in portal.get("runs", job=asked)["runs"]] == [found]
    assert len(portal.get("runs", job="7_*")["runs"]) == portal.get("jobs/7")["tasks"]["count"] == 3


def test_runs_outside_slurm_are_jobs_of_their_own(portal):
    for run_id in "ab":
        portal.post(make_report(run_id, id=None, cluster=None, step=None))
    jobs = portal.get("jobs", "alice")["jobs"]
    assert [(job["run_id"], job["job"]["id"]) for job in jobs] == [("b", None), ("a", None)]


def test_a_job_sums_its_steps_and_shares_them_among_applications(portal):
    portal.post(make_report("a", executable="mesh", ranks=2, parallel=0.25, account=None))
    later = {"executable": "solve", "started": EPOCH + 3600, "step": "1", "ranks": 6}
    portal.post(make_report("b", status="running", elapsed=60.0, **later))
    assert portal.get("jobs")["jobs"][0]["status"] == "running"
    portal.post(make_report("b", parallel=0.75, **later))
    (job,) = portal.get("jobs", account="physics")["jobs"]
    wanted = {"application": "solve", "applications": 2, "runs": 2, "run_id": "b", "ranks": 6}
    wanted |= {"core_hours": 8, "core_hours_lost": 3, "parallel": 0.625, "elapsed_s": 7200}
    assert {key: job[key] for key in wanted} == wanted
    (mesh,) = portal.get("jobs", application="mesh")["jobs"]
    assert (mesh["core_hours"], mesh["parallel"], mesh["run_id"]) == (2, 0.25, "a")
    overview = portal.get("overview")
    assert {row["name"]: row["core_hours"] for row in overview["applications"]} == {
        "mesh": 2,
        "solve": 6,
    }
    assert [(row["jobs"], row["core_hours"]) for row in overview["users"]] == [(1, 8)]
