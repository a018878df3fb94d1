"""Traces that end early, folders that cannot be written, and the `popmeter trace` command."""

import json
import os
import random
import shutil
from itertools import pairwise

import pytest
from lab import TESTS, launcher
from traces import (
    FILES,
    open_all,
    otf2_events,
    otf2_print,
    patterns,
    timeline,
    traced,
)


def last_call(folder, row):
    return max(timeline(folder)[1][row])


@pytest.mark.asan
def test_the_size_limit_ends_the_trace_and_not_the_job(lab):
    run = traced(lab, "mpich", "many", "2000", POPMETER_TRACE_LIMIT=" 8 kib")
    folder, trace = lab.folder / "trace", run.report["trace"]
    assert run.status == 0 and run.calls()["MPI_Send"] == 4000 and len(run.warnings()) == 1
    assert trace["status"] == "truncated" and "size limit" in trace["reason"]
    assert trace["replay"]["ideal_s"] is None
    assert all(path.stat().st_size <= 8192 + 608 for path in folder.glob("raw/*/?.0"))
    assert 0 < open_all(folder) < 4000 and timeline(folder)[0]["truncated"]
    assert "size limit" in otf2_print(folder, "-A")
    assert "MEASUREMENT_ON_OFF" in [event[0] for event in otf2_events(folder)]


def test_a_wrong_limit_costs_one_warning(lab):
    run = traced(lab, "mpich", "persistent", POPMETER_TRACE_LIMIT="lots")
    assert len(run.warnings()) == 1 and run.report["trace"]["status"] == "complete"


def test_a_full_disk(lab):
    (lab.folder / "disk").mkdir()
    script = (
        'mount -t tmpfs -o size=32k none disk && "$@"; status=$?; cp -r disk/t kept; exit $status'
    )
    job = [*lab.front("--trace", "disk/t"), *launcher("mpich"), patterns(lab), "many", "5000"]
    run = lab.bare(["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *job])
    trace = run.report["trace"]
    assert run.status == 0 and run.calls()["MPI_Send"] == 10000
    assert trace["status"] == "truncated" and "No space left" in trace["reason"]
    assert trace["files"] == [] and os.listdir(lab.folder / "kept") == ["raw"]
    assert lab.popmeter("trace", "kept").status == 0 and open_all(lab.folder / "kept") > 0


def test_a_file_size_limit_raises_no_signal(lab):
    run = lab.bare([*lab.by_hand(), patterns(lab), "limited", 50_000], POPMETER_TRACE="trace")
    assert run.status == 0 and "File too large" in run.report["trace"]["reason"]


def test_a_folder_that_cannot_be_made(lab):
    (lab.folder / "file").touch()
    argv = [*launcher("mpich"), *lab.by_hand(), patterns(lab), "persistent"]
    run = lab.bare(argv, POPMETER_TRACE="file/trace")
    assert run.status == 0 and len(run.warnings()) == 1 and "Not a directory" in run.stderr
    assert run.report["status"] == "complete" and "trace" not in run.report


def test_a_killed_job(lab, mpi):
    run = traced(lab, mpi, "killed")
    folder, trace = lab.folder / "trace", run.report["trace"]
    assert run.report["status"] == "partial" and "did not reach MPI_Finalize" in trace["reason"]
    assert open_all(folder) == 10
    # Rank 0 stood in a receive. Rank 1 had left its last call and worked for 0.3 s.
    (_, stood, waiting), (start, length, sent) = last_call(folder, 0), last_call(folder, 1)
    assert (waiting, sent) == ("MPI_Recv", "MPI_Send") and stood > 0
    assert trace["duration_s"] - (start + length) / 1e9 >= 0.3


def test_a_killed_job_without_popmeter_run(lab):
    lab.bare([*launcher("mpich"), *lab.by_hand(), patterns(lab), "killed"], POPMETER_TRACE="trace")
    shown = lab.popmeter("trace", "trace")
    assert shown.status == 0 and "did not reach MPI_Finalize" in shown.stdout
    assert open_all(lab.folder / "trace") == 10


def test_a_child_process_adds_nothing(lab):
    run = traced(lab, "mpich", "forks")
    assert run.report["trace"]["status"] == "complete" and open_all(lab.folder / "trace") == 20


def test_a_rank_without_the_trace(lab):
    program = [*lab.by_hand(), patterns(lab), "recv"]
    run = lab.bare(["mpiexec.mpich", "env", "POPMETER_TRACE=trace", *program, ":", *program])
    assert run.status == 0 and run.report["trace"]["reason"] == "rank 1 left no trace"
    assert open_all(lab.folder / "trace") == 0


def test_a_folder_is_used_again(lab):
    traced(lab, "mpich", "threads")
    (lab.folder / "trace/notes.txt").write_text("mine")
    first = lab.folder / "first.json"
    report = json.loads(lab.output.read_text())
    first.write_text(json.dumps(report | {"trace": {"run": report["trace"]["run"]}, "split": None}))
    assert traced(lab, "mpich", "recv").report["trace"]["files"] == FILES
    assert open_all(lab.folder / "trace") == 10
    assert len(os.listdir(lab.folder / "trace/trace")) == 4
    assert (lab.folder / "trace/notes.txt").read_text() == "mine"

    latest = lab.popmeter("trace", "--json", "--format", "none", "trace")
    assert json.loads(latest.stdout)["messages"] == 10
    again = lab.popmeter("trace", "--report", first, "--format", "Paraver", "trace")
    assert again.status == 0 and "100%" in again.stderr
    updated = json.loads(first.read_text())
    assert updated["split"]["method"] == "replay" and updated["trace"]["files"] == ["trace.prv"]
    assert updated["trace"]["messages"] == report["trace"]["messages"]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["absent"], 1, "No such file"),
        (["."], 1, "no trace in"),
        (["--format", "vampir", "."], 2, 'no format "vampir"'),
        ([], 2, "Usage"),
    ],
)
def test_mistakes(lab, words, status, message):
    done = lab.popmeter("trace", *words)
    assert done.status == status and message in done.stderr


@pytest.mark.asan
def test_version_1_stays_readable(lab):
    shutil.copytree(TESTS / "trace/version1", lab.folder / "old")
    trace = json.loads(lab.popmeter("trace", "--json", "old").stdout.splitlines()[-1])
    assert (trace["status"], trace["messages"], trace["unmatched"]) == ("complete", 72, 0)
    assert open_all(lab.folder / "old") == 72


@pytest.mark.asan
def test_damaged_streams_never_crash_it(lab):
    dice = random.Random(8)
    for _ in range(40):
        shutil.copytree(TESTS / "trace/version1", lab.folder / "old", dirs_exist_ok=True)
        path = dice.choice(sorted(lab.folder.glob("old/raw/*/?.0")))
        data = bytearray(path.read_bytes())
        for _ in range(dice.randint(0, 4)):
            data[dice.randrange(dice.choice([100, len(data)]))] = dice.randrange(256)
        path.write_bytes(data[: dice.choice([None, dice.randrange(len(data))])])
        done = lab.popmeter("trace", "old")
        assert done.status == 0 or (done.status == 1 and len(done.warnings()) == 1), done.stderr


def test_memory_does_not_grow_with_the_trace(lab):
    argv = [*lab.by_hand(), patterns(lab), "many", 100_000]
    lab.bare(argv, POPMETER_TRACE="trace", POPMETER_REPORT_SECONDS="0")
    limit = 24 << 20
    done = lab.bare(["prlimit", f"--data={limit}", lab.command, "trace", "trace"])
    assert done.status == 0, done.stderr
    assert (lab.folder / "trace/trace.prv").stat().st_size > limit
    # The sorter has merged several runs.
    with (lab.folder / "trace/trace.prv").open() as lines:
        records = [(line[0], int(line.split(":", 6)[5])) for line in lines if line[0] in "123"]
    assert all(a[1] <= b[1] for a, b in pairwise(records))
    assert sum(kind == "3" for kind, _ in records) == 100_000
    otf2_print(lab.folder / "trace", "--silent")
