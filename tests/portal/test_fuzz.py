"""Seeded fuzzing of the code that reads reports and counter pages, and of the portal's store."""

import random
import shutil

import pytest
from fuzzing import FACTOR, FIRST, fuzz, odd_reports, samples
from lab import TESTS, launcher
from portal_lab import ADMIN, bearer, make_report

pytestmark = [pytest.mark.asan, pytest.mark.slow]


def test_reports(tmp_path):
    cases = 60 * FACTOR
    counts = fuzz("reports", "use", FIRST, cases, *samples(tmp_path))
    accepted, refused = map(int, counts.split())
    assert min(accepted, refused) > cases and accepted + refused == 8 * cases


@pytest.mark.parametrize("nodes", [2, 3])
def test_parts(nodes):
    """Three nodes are the whole run. The merge of two is a part again."""
    parts, cases = sorted(TESTS.glob("samples/finished-n*.json"))[:nodes], 200 * FACTOR
    assert int(fuzz("parts", FIRST, cases, *parts)) > cases / 2


def test_counter_pages(lab):
    library = lab.prefix / "lib"
    flags = [f"-I{lab.prefix}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lpopmeter"]
    victim = lab.build("mpicc.mpich", "portal/fuzz/victim.c", *flags)
    base = lab.folder / "copies"
    with lab.started([*launcher("mpich"), *lab.by_hand(), victim]) as job:
        assert job.stdout.readline() == "ready\n"
        shutil.copytree(lab.pages, base)
    pages, cases = sorted(base.glob("*/*/*.page")), 150 * FACTOR
    assert len(pages) == 2
    assert int(fuzz("pages", FIRST, cases, base, *pages)) > cases / 4


def test_the_portal_stores_merges_and_lists_odd_reports(lab, portal):
    chance = random.Random(FIRST)
    for number, report in enumerate(odd_reports(lab.folder, 100)):
        report["run_id"] = run = f"r{number // 8}"  # so that snapshots and parts meet
        answer = portal.send(report)
        assert answer.status in (200, 201) or "disagrees" in answer.json["error"], number
        assert portal.get(f"runs/{run}")["verdict"]
        other = f"r{chance.randrange(number // 8 + 1)}"
        assert portal.ask("compare", runs=f"{run},{other}").status in (200, 400)
    for route in ("jobs", "overview", "history"):
        totals = portal.get(route)["totals"]
        assert totals["jobs"] > 0 and 0 <= totals["core_hours_lost"] <= totals["core_hours"]
    assert len(portal.ask("jobs.csv").body.splitlines()) > totals["jobs"]


def test_the_portal_answers_odd_queries(portal):
    portal.post(make_report("a", id="17"))
    chance = random.Random(FIRST)
    routes = ["runs", "runs/a", "jobs", "jobs.csv", "history", "overview", "compare"]
    names = "user job cluster restart key status from to min_efficiency sort limit offset runs"
    values = ["", "0", "1", "-1", "17", "nan", "1e999", str(2**63 - 1), str(2**63), "%00", "%ff"]
    values += ["9999-12-31", "1970-01-01", "a:1,a:", ",,", ":", "%27--", "ranks", "x" * 3000]
    statuses = set()
    for _ in range(400 * FACTOR):
        pairs = [(chance.choice(names.split()), chance.choice(values)) for _ in range(2)]
        route = f"/api/v1/{chance.choice(routes)}?" + "&".join(map("=".join, pairs))
        answer = portal.request("GET", route, bearer(ADMIN))
        assert answer.status == 200 or (answer.status in (400, 404) and answer.json["error"]), route
        statuses.add(answer.status)
    assert statuses == {200, 400, 404}
