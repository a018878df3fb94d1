"""The accounts of whole jobs, from made-up records whose hours are known."""

import itertools
import json
import random
import sqlite3
from contextlib import closing

import pytest
from jobs import assert_adds_up
from lab import TESTS, wait_for
from portal_lab import DAY, EPOCH, INGEST, Portal, bearer, make_record, make_report

pytestmark = pytest.mark.asan
HOUR = 3600


def used(cpu_hours, **more):
    return {"cpu_s": cpu_hours * HOUR, "core_s": cpu_hours * HOUR, "steps": 1} | more


def posts_of(job):
    """8 CPUs for an hour. Four ranks are half useful, and one CPU on n2 computes without MPI."""
    return [
        make_record(slurm={}, node=used(4), id=job),
        make_record("n2", node=used(1), id=job),
        make_report(f"run-{job}", id=job, cores=4),
    ]


def test_the_hours_are_the_same_in_any_order_and_after_repeats(portal):
    for job, order in enumerate(itertools.permutations(range(3)), 1):
        posts = [posts_of(str(job))[i] for i in order]
        assert [portal.post(post) for post in posts * 2] == ["created"] * 3 + ["unchanged"] * 3
        account = portal.get(f"jobs/{job}", "alice")
        by = account["core_hours_by"]
        assert (account["core_hours"], by["useful"], by["idle"]) == (8, 3, 3)
        assert (account["core_hours_not_analysed"], account["analysed_share"]) == (1, 0.5)
        assert account["job"]["user"] == "alice" and account["advice"][0]["rule"] == "idle_cores"
        (row,) = portal.get("jobs", job=job)["jobs"]
        assert (row["core_hours"], row["core_hours_lost"], row["efficiency"]) == (8, 5, 0.375)
        assert (row["application"], row["parallel"], row["runs_only"]) == ("app", 0.5, False)
    totals = portal.get("overview")["totals"]
    assert (totals["jobs"], totals["core_hours_lost"], totals["analysed_share"]) == (6, 30, 0.5)


def test_lists_rank_by_the_jobs_lost_hours(portal):
    portal.post(make_report("old", id="1", parallel=0.1))
    portal.post(make_record(slurm={}, node=used(1, program="serial"), id="2", user="bob"))
    rows = portal.get("jobs", sort="core_hours_lost")["jobs"]
    found = [(r["job"]["id"], r["runs_only"], r["analysed_share"], r["run_id"]) for r in rows]
    assert found == [("2", False, 0, None), ("1", True, 1, "old")]
    site = portal.get("overview")
    assert [(row["name"], row["core_hours_lost"]) for row in site["users"]] == [
        ("bob", 7),
        ("alice", 3.6),
    ]
    assert site["applications"][0]["name"] == "serial"
    assert portal.get("jobs/1")["runs_only"] and portal.get("jobs/1")["core_hours"] == 4
    assert portal.ask("jobs/2", "alice").status == 404


def test_a_job_has_no_verdict_while_a_node_is_missing(portal):
    portal.post(make_record(slurm={}, node=used(4, steps_led=1, step_nodes=2)))
    account = portal.get("jobs/1")
    assert (account["status"], account["band"], account["advice"]) == ("partial", None, [])
    assert portal.get("jobs")["jobs"][0]["band"] is None
    portal.post(make_record("n2", node=used(4)))
    assert portal.get("jobs/1")["band"] == portal.get("jobs")["jobs"][0]["band"] == "good"


def test_a_record_from_a_node_without_a_prolog_finds_its_start(portal):
    for restart in (0, 1):
        started = EPOCH + restart * DAY
        portal.post(
            make_record("n2", node=used(restart + 1), started=started, restart=None, cluster=None)
        )
        portal.post(make_record(slurm={}, started=started, restart=restart))
    assert [portal.get("jobs/1", restart=i)["cpu_s"] for i in (0, 1)] == [HOUR, 2 * HOUR]


def test_a_reused_id_gives_the_newest_job_and_clusters_must_be_told_apart(portal):
    portal.post(make_record(slurm={}))
    portal.post(make_record(slurm={"cpus": 16}, user="bob", started=EPOCH + 300 * DAY))
    assert [portal.get("jobs/1", user)["cores"] for user in (None, "alice", "bob")] == [16, 8, 16]
    portal.post(make_record(slurm={}, cluster="other"))
    assert (
        portal.ask("jobs/1").status == 409 and portal.get("jobs/1", cluster="other")["cores"] == 8
    )


def test_a_large_job_reaches_the_lists_soon(portal):
    portal.post(make_record("n0", slurm={"nodes": 200, "cpus": 800}, node=used(4)))
    for i in range(1, 200):
        portal.post(make_record(f"n{i}", node=used(4)))
    assert portal.get("jobs/1")["efficiency"] == 1
    wait_for(lambda: portal.get("jobs")["jobs"][0]["core_hours_lost"] == 0)


def test_random_jobs_add_up(portal):
    chance = random.Random(15)
    for job in map(str, range(1, 41)):
        slurm = {"cpus": chance.choice([1, 8, 96]), "time_limit_s": chance.choice([None, DAY])}
        node = used(chance.uniform(0, 20), threads_per_core=chance.choice([1, 2]))
        portal.post(
            make_record(slurm=slurm, node=node | {"busy_s": chance.uniform(0, HOUR)}, id=job)
        )
        for run in range(chance.choice([0, 1, 12])):
            began, elapsed = EPOCH + chance.uniform(0, HOUR), chance.choice([0, 2, 900, 2 * HOUR])
            size = {
                "ranks": chance.choice([1, 4, 64]),
                "parallel": chance.choice([None, 0, 0.4, 1]),
            }
            portal.post(make_report(f"r{run}", id=job, started=began, elapsed=elapsed, **size))
        account = portal.get(f"jobs/{job}", view="true")
        assert_adds_up(account)
        assert min(account["core_hours_by"].values()) >= 0
        assert sum(row["share"] for row in account["view"]["classes"]) == pytest.approx(
            1, abs=0.003
        )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"job": {}}, "job.id is missing"),
        ({"schema": 2}, "schema is 2"),
        ({"node": {"host": "n", "cpu_s": -1}}, "node.cpu_s is -1"),
        ({"slurm": {"cpus": 1}}, "slurm.nodes is missing"),
        ({"node": {"host": "n", "more": "x" * 140000}}, "too large"),
    ],
)
def test_a_bad_record_is_refused(portal, change, cause):
    answer = portal.request(
        "POST", "/api/v1/jobs", bearer(INGEST), json.dumps(make_record() | change)
    )
    assert answer.status == 400 and cause in answer.json["error"]


def test_a_job_that_spans_the_upgrade_gets_its_earlier_runs(lab):
    with closing(sqlite3.connect(lab.folder / "portal.db")) as db:
        db.executescript((TESTS / "portal/version-1.sql").read_text())
    with Portal(lab) as portal:
        assert all(row["runs_only"] for row in portal.get("jobs")["jobs"])
        before = portal.get("jobs/7_3")
        assert (before["runs_only"], before["run_count"], before["core_hours"]) == (True, 2, 8)
        slurm = {"cpus": 16, "nodes": 4, "ended_unix_s": before["started_unix_s"] + 2 * HOUR}
        portal.post(make_record(slurm=slurm, started=before["started_unix_s"], **before["job"]))
        after = portal.get("jobs/7_3")
        assert (after["runs_only"], after["core_hours"], after["analysed_share"]) == (
            False,
            32,
            0.25,
        )


def test_a_database_of_version_2_is_served_for_ever(lab):
    """The sample never changes. It holds posts_of("1")."""
    with closing(sqlite3.connect(lab.folder / "portal.db")) as db:
        db.executescript((TESTS / "portal/version-2.sql").read_text())
    with Portal(lab) as portal:
        assert portal.get("jobs/1")["core_hours_lost"] == 5
        assert portal.get("jobs")["totals"]["core_hours_lost"] == 5


def test_prune_removes_accounts_and_records(lab, portal):
    for post in [*posts_of("1"), make_record(slurm={"components": 2}, id="5"), make_record(id="9")]:
        portal.post(post)
    portal.post(make_record(slurm={}, id="20", user="bob", started=4_000_000_000))
    assert lab.popmeter("portal", "prune", "--db", portal.db, "--older-than", "1").status == 0
    with closing(sqlite3.connect(portal.db)) as db:
        counts = [
            db.execute(f"SELECT count(*) FROM {t}").fetchone()[0]
            for t in ("jobs", "accounts", "nodes")
        ]
        assert counts == [1, 1, 1] and ("alice",) not in db.execute("SELECT text FROM names")
