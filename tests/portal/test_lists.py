"""Lists, histories, rankings and CSV, against a plain model of the same jobs."""

import csv
import io
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from portal_lab import DAY, EPOCH, make_report, sample

pytestmark = pytest.mark.asan
NAMES = {
    "user": ["alice", "bob", "dave"],
    "account": ["physics", "chemistry"],
    "partition": ["batch", "debug"],
    "cluster": ["lab", "other"],
    "application": ["lmp", "wrf", "cp2k"],
}


def fill(portal, count):
    chance = random.Random(5)
    jobs = []
    for number in range(count):
        job = {field: chance.choice(values) for field, values in NAMES.items()}
        job |= {"id": str(number), "started": EPOCH + chance.randrange(30 * DAY)}
        job |= {"ranks": chance.randrange(1, 500), "elapsed": chance.randrange(1, 9000)}
        job |= {"efficiency": chance.randrange(101) / 100}
        job["status"] = chance.choice(["running", "partial", "complete"])
        job["core_hours"] = job["ranks"] * job["elapsed"] / 3600
        job["core_hours_lost"] = job["core_hours"] * (1 - job["efficiency"])
        jobs.append(job)

    def post(job):
        keys = ("user", "account", "partition", "cluster", "id", "started", "ranks", "elapsed")
        same = {key: job[key] for key in (*keys, "status")}
        more = {"executable": job["application"], "parallel": job["efficiency"]}
        portal.post(make_report(f"r{job['id']}", **same, **more))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(post, jobs))
    return jobs


def totals(jobs):
    hours, lost = (sum(job[key] for job in jobs) for key in ("core_hours", "core_hours_lost"))
    parallel = 1 - lost / hours if jobs else None
    sums = {"jobs": len(jobs), "core_hours": hours, "core_hours_lost": lost, "parallel": parallel}
    return pytest.approx(sums, rel=1e-5, abs=1e-6)


def sums_of(row):
    return {key: row[key] for key in ("jobs", "core_hours", "core_hours_lost", "parallel")}


def rows_of(answer):
    assert (answer.status, answer.headers["Content-Type"]) == (200, "text/csv; charset=utf-8")
    return list(csv.DictReader(io.StringIO(answer.body.decode("utf-8-sig"), newline="")))


def test_any_filter_with_any_order_and_page(portal):
    jobs, chance = fill(portal, 200), random.Random(6)
    for _ in range(150):
        query = {key: chance.choice(names) for key, names in NAMES.items() if chance.random() < 0.2}
        if chance.random() < 0.2:
            query["status"] = chance.choice(["running", "partial", "complete"])
        wanted = [job for job in jobs if query.items() <= job.items()]
        if chance.random() < 0.4:
            first, last = sorted(chance.choices(range(1, 31), k=2))
            query |= {"from": f"2026-01-{first:02}", "to": f"2026-01-{last:02}"}
            wanted = [j for j in wanted if first <= (j["started"] - EPOCH) // DAY + 1 <= last]
        if chance.random() < 0.4:
            low, high = sorted(job["efficiency"] for job in chance.sample(jobs, 2))
            query |= {"min_efficiency": low, "max_efficiency": high}
            wanted = [job for job in wanted if low <= job["efficiency"] <= high]
        key = chance.choice(
            ["started", "efficiency", "core_hours", "core_hours_lost", "elapsed", "ranks"]
        )
        order = chance.choice(["asc", "desc"])
        limit, offset = chance.randrange(1, 30), chance.choice([0, 0, 7, 40])
        page = portal.get("jobs", sort=key, order=order, limit=limit, offset=offset, **query)
        got = [jobs[int(row["job"]["id"])] for row in page["jobs"]]
        figures = sorted((job[key] for job in wanted), reverse=order == "desc")
        assert [job[key] for job in got] == pytest.approx(figures[offset : offset + limit])
        assert all(job in wanted for job in got)
        assert page["more"] == (len(wanted) > offset + limit)
        assert sums_of(page["totals"]) == totals(wanted)


def test_overview_and_history_add_up_also_after_a_restart(portal):
    jobs = fill(portal, 200)
    overview = portal.get("overview")
    assert sums_of(overview["totals"]) == totals(jobs)
    assert (overview["bin_s"], len(overview["bins"])) == (6 * 3600, pytest.approx(120, abs=2))
    for row in overview["bins"]:
        inside = [j for j in jobs if 0 <= j["started"] - row["start_unix_s"] < overview["bin_s"]]
        assert sums_of(row) == totals(inside)
    assert sum(row["jobs"] for row in overview["bins"]) == 200
    for field in ("user", "account", "application"):
        ranking = overview[field + "s"]
        lost = [row["core_hours_lost"] for row in ranking]
        assert lost == sorted(lost, reverse=True)
        assert sum(row["share_of_lost"] for row in ranking) == pytest.approx(1)
        for row in ranking:
            assert sums_of(row) == totals([job for job in jobs if job[field] == row["name"]])
    assert portal.get("overview", limit=1)["users"] == overview["users"][:1]
    own = [job for job in jobs if (job["user"], job["application"]) == ("bob", "wrf")]
    assert sums_of(portal.get("history", "bob", application="wrf")["totals"]) == totals(own)
    users = [row for row in rows_of(portal.ask("overview.csv")) if row["kind"] == "user"]
    assert [row["name"] for row in users] == [row["name"] for row in overview["users"]]
    portal.stop()
    assert portal.start().get("overview") == overview


def test_dates_out_of_order_or_out_of_range_match_nothing(portal):
    portal.post(make_report("a"))
    for first, last, jobs in ((EPOCH + 9, EPOCH - 9, 0), (2**32 + 1, "", 0), (0, 2**32 + 1, 1)):
        assert portal.get("jobs", **{"from": first, "to": last})["totals"]["jobs"] == jobs


def test_an_empty_portal_has_measured_nothing(portal):
    overview = portal.get("overview")
    assert sums_of(overview["totals"]) == totals([])
    assert (overview["totals"]["band"], overview["bins"], overview["users"]) == (None, [], [])
    assert rows_of(portal.ask("jobs.csv")) == []


def test_the_history_spans_any_dates(portal):
    portal.post(make_report("a", id="1", started=0))
    portal.post(make_report("b", id="2", started=9e10))
    bins = portal.get("history")["bins"]
    assert (bins[0]["jobs"], bins[-1]["jobs"]) == (1, 1)


def test_what_was_not_measured_is_neither_zero_nor_first(portal):
    for number, parallel in enumerate([0.0, None, 0.8]):
        portal.post(make_report("a", id=str(number), parallel=parallel))
    for order, wanted in (("asc", [0, 0.8, None]), ("desc", [0.8, 0, None])):
        page = portal.get("jobs", sort="efficiency", order=order)
        assert [job["parallel"] for job in page["jobs"]] == wanted
    assert page["totals"]["parallel"] == 0.4
    assert portal.get("jobs", max_efficiency=1)["totals"]["jobs"] == 2


def test_compare_gives_the_table_of_the_command(lab, portal):
    reports = [sample("complete"), make_report("b", ranks=16, elapsed=250.0, parallel=0.4)]
    for number, report in enumerate(reports):
        portal.post(report)
        (lab.folder / f"{number}.json").write_text(json.dumps(report))
    run = lab.popmeter("compare", "0.json", "1.json", "--format", "json")
    wanted = json.loads(run.stdout)
    got = portal.get("compare", runs=f"{reports[0]['run_id']},b:2")
    assert (got["scaling"], got["metrics"]) == (wanted["scaling"], wanted["metrics"])
    for ours, theirs in zip(got["regions"], wanted["regions"]):
        for cell, other in zip(ours["runs"], theirs["runs"]):
            assert cell is other or cell["efficiency"] == pytest.approx(other["efficiency"])
    assert len(got["regions"]) == len(wanted["regions"]) > 1
    assert portal.get("compare", runs="b,b", scaling="weak")["scaling"] == "weak"
    for runs in ("", "b", "b,b:x", ",".join("b" * 17)):
        assert portal.ask("compare", runs=runs).status == 400


def test_runs_are_paged(portal):
    for step in range(5):
        portal.post(make_report(f"s{step}", step=str(step), started=EPOCH - step))
    pages = [portal.get("runs", job=1, limit=3, offset=offset) for offset in (0, 3)]
    assert [run["job"]["step"] for page in pages for run in page["runs"]] == list("43210")
    assert [page["more"] for page in pages] == [True, False]


def test_csv_has_every_job_once_even_where_the_order_ties(portal):
    jobs = fill(portal, 1100)
    rows = rows_of(portal.ask("jobs.csv", sort="efficiency", order="asc", limit=5))
    assert sorted(int(row["job"]) for row in rows) == list(range(1100))
    assert [float(row["parallel"]) for row in rows] == sorted(job["efficiency"] for job in jobs)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("<script>alert(1)</script>", None),
        ("x'); DROP TABLE runs; --", None),
        ('a "quoted", name\r\nSet-Cookie: b', None),
        ("%s %n ü 名 & + ?", None),
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("\t=1", "'\t=1"),
    ],
)
def test_names_stay_text(portal, name, cell):
    fields = dict.fromkeys(("user", "account", "partition", "cluster", "name", "id"), name)
    portal.post(make_report("a", executable=name, **fields))
    portal.post(make_report("b"))
    query = dict.fromkeys(("user", "account", "partition", "cluster", "application", "job"), name)
    (job,) = portal.get("jobs", **query)["jobs"]
    assert fields.items() <= job["job"].items()
    (row,) = rows_of(portal.ask("jobs.csv", **query))
    assert {row[key] for key in (*query, "name")} == {cell or name}
    assert row["started_utc"] == "2026-01-01 00:00:00"
    assert (cell or name) in [row["name"] for row in rows_of(portal.ask("overview.csv"))]
