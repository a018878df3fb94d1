"""What `contrib/quickstart portal` runs."""

import signal

import pytest
from lab import TOP
from portal_lab import request

DEMO = TOP / "contrib/demo-portal"


@pytest.mark.slow
def test_the_demo_serves_real_runs_and_leaves_nothing(lab):
    scratch = lab.folder / "a folder"
    scratch.mkdir()
    with lab.started([DEMO, lab.prefix], TMPDIR=str(scratch)) as demo:
        link = next((line.strip() for line in demo.stdout if "login?" in line), None)
        assert link, demo.stderr.read()
        url, _, login = link.rpartition("/")
        assert url.startswith("http://127.0.0.1:")
        assert request(url, "GET", "/api/v1/jobs").status == 401
        session = {"Cookie": request(url, "GET", f"/{login}").headers["Set-Cookie"].split(";")[0]}

        def get(route):
            return request(url, "GET", f"/api/v1/{route}", session).json

        jobs = get("jobs?order=asc")["jobs"]
        assert sorted((job["application"], job["ranks"]) for job in jobs) == [
            ("imbalanced", 1),
            ("imbalanced", 2),
            ("imbalanced", 2),
            ("rebalance", 2),
            ("regions", 2),
        ]
        reports = [get(f"runs/{job['run_id']}") for job in jobs]
        assert {report["status"] for report in reports} == {"complete"}
        assert sum(bool(report.get("profile")) for report in reports) == 1
        assert sum(len(report["regions"]) == 2 for report in reports) == 2
        assert len(get(f"compare?runs={jobs[0]['run_id']},{jobs[1]['run_id']}")["runs"]) == 2

        demo.send_signal(signal.SIGINT)
        assert (demo.wait(30), demo.stderr.read()) == (0, "")
    assert list(scratch.iterdir()) == []
    with pytest.raises(ConnectionRefusedError):
        request(url, "GET", "/healthz")


def test_the_demo_names_a_wrong_prefix(lab):
    run = lab.bare([DEMO, lab.folder / "absent"])
    assert (run.status, "not installed" in run.stderr) == (1, True)
