"""Nothing acknowledged is lost: kills, full disks, backups, retention and old databases."""

import http.client
import itertools
import shutil
import signal
import sqlite3
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from lab import TESTS, wait_for
from portal_lab import DAY, Portal, make_report, sample

TYPICAL = sample("complete")
SERIAL = itertools.count()


def typical():
    number = str(next(SERIAL))
    return TYPICAL | {"run_id": f"r{number}", "job": TYPICAL["job"] | {"id": number}}


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return [row[0] for row in db.execute(sql)]


def sound_runs(path):
    """The runs of a database whose tables agree with each other."""
    assert query(path, "PRAGMA integrity_check") == ["ok"]
    runs = query(path, "SELECT run_id FROM runs JOIN reports ON reports.id = report")
    assert query(path, "SELECT total(runs) FROM totals WHERE whole") == [len(runs)]
    return set(runs)


@contextmanager
def under_load(portal, acknowledged):
    """Posts from several clients until the block ends or the portal does."""
    done, refusals = threading.Event(), []

    def client():
        with suppress(OSError, http.client.HTTPException):
            while not done.is_set():
                report = typical()
                answer = portal.send(report)
                if answer.status == 201:
                    acknowledged.add(report["run_id"])
                else:
                    refusals.append(answer.body)

    clients = [threading.Thread(target=client) for _ in range(6)]
    for thread in clients:
        thread.start()
    try:
        wanted = len(acknowledged) + 40
        wait_for(lambda: len(acknowledged) > wanted)
        yield
    finally:
        done.set()
        for thread in clients:
            thread.join()
    assert not refusals


@pytest.mark.tsan
def test_kills_under_load_lose_nothing(portal):
    acknowledged = set()
    for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        with under_load(portal, acknowledged):
            portal.get("overview")
            portal.stop(number)
        portal.start()
    stored = sound_runs(portal.db)
    assert acknowledged <= stored
    assert portal.get("jobs")["totals"]["jobs"] == len(stored)
    assert portal.get(f"runs/{max(acknowledged)}")["calls"] == TYPICAL["calls"]


def test_nothing_is_acknowledged_before_its_sync(lab):
    disk = lab.build("gcc", "portal/failing_sync.c", "-shared", "-fPIC")
    broken = lab.folder / "broken"
    with Portal(lab, wrapper=["env", f"LD_PRELOAD={disk}", f"FAILING_SYNC={broken}"]) as portal:
        portal.post(make_report("before"))
        broken.touch()
        assert portal.send(make_report("a", id="2")).status == 503
        assert portal.get("jobs")["totals"]["jobs"] == 1
        broken.unlink()
        assert portal.post(make_report("a", id="2")) == "created"


@pytest.mark.asan
def test_a_full_disk_refuses_posts_and_recovers(lab):
    disk = lab.folder / "disk"
    disk.mkdir()
    mount = ["unshare", "--mount", "sh", "-ec", 'mount -t tmpfs -o size=4m none "$0"; exec "$@"']
    with Portal(lab, db=disk / "portal.db", wrapper=[*mount, disk]) as portal:
        inside = Path(f"/proc/{portal.process.pid}/root{disk}")
        (inside / "ballast").write_bytes(bytes(2 << 20))
        acknowledged = set()
        while (answer := portal.send(report := typical())).status == 201:
            acknowledged.add(report["run_id"])
        assert (answer.status, answer.headers["Retry-After"]) == (507, "60")
        assert "full" in answer.json["error"]
        assert {portal.send(typical()).status for _ in range(5)} == {507}
        assert portal.request("GET", "/healthz").status == 503
        assert portal.get("jobs")["totals"]["jobs"] == len(acknowledged) > 10

        for name in ("portal.db", "portal.db-wal"):
            shutil.copy(inside / name, lab.folder)
        assert sound_runs(lab.folder / "portal.db") == acknowledged
        (inside / "ballast").unlink()
        assert portal.post(report) == "created"
        assert portal.request("GET", "/healthz").status == 200
    assert portal.log.read_text().count("cannot write") == 1


@pytest.mark.asan
def test_a_backup_under_load_can_be_served(lab, portal):
    acknowledged, copy = set(), lab.folder / "copy.db"
    copy.write_text("yesterday's")
    with under_load(portal, acknowledged):
        before = acknowledged.copy()
        run = lab.popmeter("portal", "backup", "--db", portal.db, copy)
    assert (run.status, run.stderr, copy.stat().st_mode & 0o777) == (0, "", 0o600)
    assert before <= sound_runs(copy)
    with Portal(lab, db=copy) as restored:
        assert restored.get("jobs")["totals"]["jobs"] == len(sound_runs(copy))
        assert restored.post(typical()) == "created"


@pytest.mark.asan
def test_a_failed_backup_leaves_the_old_one(lab, portal):
    copy, text = lab.folder / "copy.db", lab.folder / "text"
    copy.write_text("yesterday's")
    text.write_text("no database" * 100)
    for source, target in ((portal.db, portal.db), (text, copy), (lab.folder / "absent", copy)):
        run = lab.popmeter("portal", "backup", "--db", source, target)
        assert (run.status, len(run.warnings())) == (1, 1)
    assert copy.read_text() == "yesterday's"
    assert list(lab.folder.glob("copy*")) == [copy]


@pytest.mark.asan
@pytest.mark.tsan
def test_prune_removes_whole_old_jobs_while_the_portal_serves(lab, portal):
    now = time.time()
    portal.post(make_report("old", id="1", user="gone", started=now - 100 * DAY))
    portal.post(make_report("old-too", id="1", user="gone", executable="x", started=now - 99 * DAY))
    portal.post(make_report("long", id="2", started=now - 100 * DAY))
    portal.post(make_report("long-end", id="2", started=now - 10 * DAY))
    prune = ["portal", "prune", "--db", portal.db, "--older-than", "30"]
    assert lab.popmeter(*prune, "--dry-run").stdout == "Would remove 1 job with 2 runs\n"
    assert len(sound_runs(portal.db)) == 4
    assert lab.popmeter(*prune).stdout == "Removed 1 job with 2 runs\n"
    assert portal.ask("runs/old").status == 404
    assert [job["job"]["id"] for job in portal.get("jobs")["jobs"]] == ["2"]
    wait_for(lambda: portal.get("overview")["totals"]["jobs"] == 1)
    assert sound_runs(portal.db) == {"long", "long-end"}
    assert query(portal.db, "SELECT count(*) FROM reports") == [2]
    assert "gone" not in query(portal.db, "SELECT text FROM names")
    assert portal.post(make_report("old", id="1", user="gone")) == "created"


@pytest.mark.asan
def test_a_database_of_version_1_is_served_for_ever(lab):
    """The sample never changes. It was caught with a part that had not been merged yet."""
    with closing(sqlite3.connect(lab.folder / "portal.db")) as db:
        db.executescript((TESTS / "portal/version-1.sql").read_text())
    with Portal(lab) as portal:
        killed = portal.get("runs/killed")
        assert (killed["status"], killed["nodes"], killed["coverage"]["ranks"]) == ("partial", 2, 4)
        assert [run["run_id"] for run in portal.get("runs", "alice", job="7_3")["runs"]] == [
            "a",
            "b",
        ]
        ranking = {row["name"]: row["core_hours"] for row in portal.get("overview")["applications"]}
        assert ranking == {"mesh": 2, "solve": 6, "app": 8}
        assert portal.get("runs/lone", "bob")["status"] == "running"
        assert portal.post(make_report("lone", id=None, cluster=None, user="bob")) == "updated"
        assert portal.post(make_report("new", id="9")) == "created"
        assert portal.get("jobs")["totals"]["jobs"] == 4
    assert sound_runs(portal.db) == {"a", "b", "killed", "lone", "new"}


@pytest.mark.asan
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("PRAGMA application_id = 0x706f706d; PRAGMA user_version = 99", "version 99"),
        ("CREATE TABLE runs (mine)", "not a popmeter database"),
    ],
)
def test_a_later_or_foreign_database_is_left_alone(lab, script, cause):
    path = lab.folder / "other.db"
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)
    before = path.read_bytes()
    for words in (["--listen", "127.0.0.1:0"], ["prune", "--older-than", "0"]):
        run = lab.popmeter("portal", "--db", path, *words)
        assert (run.status, cause in run.stderr) == (1, True), run.stderr
    assert path.read_bytes() == before
