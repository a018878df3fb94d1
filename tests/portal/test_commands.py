"""Starting `popmeter portal`, and `popmeter report JOBID` against it."""

import json
import re
import shutil
from contextlib import contextmanager

import pytest
from lab import TOP
from portal_lab import Portal, bearer, make_report, open_folder, request

pytestmark = pytest.mark.asan


@contextmanager
def personal(lab, home):
    """A portal with no arguments: its address and the route of its link."""
    with lab.started([lab.command, "portal"], HOME=str(home), XDG_DATA_HOME="") as child:
        line = next(line for line in child.stdout if "login?" in line)
        yield re.fullmatch(r" +(http://127\.0\.0\.1:\d+)(/login\?token=\w{40})\n", line).groups()


def test_with_no_arguments_it_is_private_and_finds_a_port(lab):
    with personal(lab, lab.folder / "a") as (url, link), personal(lab, lab.folder / "b") as other:
        assert other[0] != url and other[1] != link
        data = lab.folder / "a/.local/share/popmeter"
        assert {path.stat().st_mode & 0o077 for path in (data, *data.iterdir())} == {0}
        token = (data / "portal.db-ingest-token").read_text().strip()
        body = json.dumps(make_report("a"))
        assert request(url, "POST", "/api/v1/runs", bearer(token), body).status == 201
        assert request(url, "GET", "/api/v1/runs").status == 401
        assert "Set-Cookie" not in request(url, "GET", other[1]).headers
        for _ in range(2):
            cookie = request(url, "GET", link).headers["Set-Cookie"].split(";")[0]
            assert request(url, "GET", "/api/v1/runs/a", {"Cookie": cookie}).status == 200


def test_mistakes_are_named(lab, portal):
    (lab.folder / "empty").write_text("\n")
    (lab.folder / "two").write_text("hidden words\n")
    anywhere = ["--db", "new.db", "--listen", "127.0.0.1:0"]
    cases = [
        (["--port", "1"], 2, "no option --port"),
        (["--db"], 2, "needs a value"),
        (["serve"], 2, '"serve"'),
        (["backup"], 2, "name of the copy"),
        (["prune"], 2, "--older-than"),
        (["prune", "--older-than", "1y"], 2, "takes a number"),
        (["--older-than", "3"], 2, "prune"),
        (["--user-header", "X-User"], 2, "--proxy-secret-file"),
        (["--db", ":memory:"], 1, "path of a file"),
        (["--db", "absent/portal.db"], 1, "No such file"),
        (["--db", portal.db], 1, "another portal"),
        (["--db", "new.db", "--listen", "8000"], 1, "HOST:PORT"),
        (["--db", "new.db", "--listen", portal.url[7:]], 1, "already in use"),
        ([*anywhere, "--ingest-token-file", "absent"], 1, "cannot read absent"),
        ([*anywhere, "--admin-token-file", "empty"], 1, "one word"),
        ([*anywhere, "--admin-token-file", "two"], 1, "one word"),
        (anywhere + [f"--{n}-token-file=admin-token" for n in ("admin", "ingest")], 1, "differ"),
    ]
    for words, status, cause in cases:
        run = lab.popmeter("portal", *words, HOME=str(lab.folder))
        assert (run.status, len(run.warnings())) == (status, 1), run.stderr
        assert cause in run.stderr and "hidden" not in run.stderr


def test_a_token_file_may_come_from_any_editor(lab):
    portal = Portal(lab)
    (lab.folder / "admin-token").write_bytes(b"\xef\xbb\xbf edited \r\n\r\n")
    with portal:
        assert portal.request("GET", "/api/v1/session", bearer("edited")).status == 200


def test_the_sites_bands_reach_lists_and_reports(lab):
    (lab.folder / "site.conf").write_text("[bands]\ngood = 0.45\nfair = 0.3\n")
    with Portal(lab, "--config", lab.folder / "site.conf", "--url", "https://a.example/") as portal:
        portal.post(make_report("a"))
        assert portal.get("jobs")["bands"] == {"good": 0.45, "fair": 0.3}
        report = portal.get("runs/a")
        assert report["verdict"].startswith("Good")
        assert report["url"] == "https://a.example/?job=1&cluster=lab"


@pytest.fixture
def as_daemon(lab, munge):
    """A portal, and `popmeter report` as the unprivileged user "daemon"."""
    with open_folder() as folder, Portal(lab, munge=munge) as portal:
        shutil.copytree(lab.prefix, folder / "prefix", symlinks=True)
        config = folder / "popmeter.conf"
        config.write_text(f"[portal]\nurl = {portal.url}\nmunge_socket = {munge}\n")
        argv = [
            "setpriv",
            "--reuid=daemon",
            "--regid=daemon",
            "--clear-groups",
            "env",
            "-C",
            folder,
        ]
        argv += [folder / "prefix/bin/popmeter", "report"]
        yield portal, lambda *words: lab.bare([*argv, *words], POPMETER_CONFIG=str(config))


def test_report_of_a_job_needs_no_password(as_daemon):
    portal, report = as_daemon
    portal.post(make_report("a", user="daemon", executable="mesh", parallel=0.31))
    portal.post(make_report("b", user="daemon", executable="solve", step="1", parallel=0.87))
    portal.post(make_report("c", id="2"))
    both = report("1")
    assert (both.status, "0.31" in both.stdout, "0.87" in both.stdout) == (0, True, True)
    assert json.loads(report("1.1", "--format", "json").stdout)["run_id"] == "b"
    for job, cause in (("2", "no report of job 2"), ("1.5", "no report for step 5")):
        refused = report(job)
        assert (refused.status, refused.stdout, cause in refused.stderr) == (1, "", True)

    link = report("1", "--login").stdout.strip()
    answer = portal.request("GET", link.removeprefix(portal.url))
    assert answer.headers["Location"] == "./?job=1"
    session = {"Cookie": answer.headers["Set-Cookie"].split(";")[0]}
    assert portal.request("GET", "/api/v1/session", session).json["user"] == "daemon"

    portal.post(make_report("d", user="daemon", cluster="other"))
    assert "choose with --cluster" in report("1").stderr
    assert json.loads(report("1", "--cluster", "other", "--format", "json").stdout)["run_id"] == "d"


def test_report_of_a_job_with_a_token_or_without_a_portal(lab, portal):
    portal.post(make_report("a", array_id=7, array_task=3))
    words = ["report", "7_3", "--format", "json", "--portal", portal.url + "/", "--token-file"]
    assert json.loads(lab.popmeter(*words, "admin-token").stdout)["run_id"] == "a"
    assert "403: the ingest token can only post" in lab.popmeter(*words, "ingest-token").stderr
    assert "no portal is known" in lab.popmeter("report", "17").stderr
    portal.stop()
    down = lab.popmeter(*words, "admin-token")
    assert (down.status, len(down.warnings())) == (1, 1)


def test_every_option_is_in_the_manual_and_the_guide(lab):
    options = set(re.findall(r"--[\w-]+", lab.popmeter("portal", "--help").stdout))
    manual = (lab.prefix / "share/man/man1/popmeter-portal.1").read_text().replace("\\-", "-")
    for text in (manual, (TOP / "docs/portal.md").read_text()):
        assert options <= set(re.findall(r"--[\w-]+", text))
