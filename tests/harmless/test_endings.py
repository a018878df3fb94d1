"""Jobs that never reach MPI_Finalize still get a report."""

import json
import os
import signal
import time

import pytest
from lab import launcher, wait_for


@pytest.fixture
def endings(lab, mpi):
    return lab.build(f"mpicc.{mpi}", "harmless/endings.c")


@pytest.mark.accuracy
@pytest.mark.parametrize("how", ["killed", "crashes", "aborts", "exits"])
def test_the_report_says_where_each_rank_stood(lab, mpi, endings, how):
    run = lab.monitored([*launcher(mpi), endings, how], OMPI_MCA_odls_base_sigkill_timeout="0")
    assert run.status != 0 and run.report["status"] == "partial"
    assert run.report["coverage"] == {"ranks": 2, "ranges": [[0, 1]], "finished": 0, "part": None}
    waiting, ending = run.report["per_rank"]
    assert (waiting["state"], waiting["call"]) == ("ended", "MPI_Recv")
    assert ending["call"] == ("MPI_Abort" if how == "aborts" else None)
    assert waiting["mpi_s"] >= waiting["call_s"] > 0.25 and run.calls()["MPI_Recv"] == 1
    assert "MPI_Recv" in run.stderr and not list(lab.pages.iterdir())


@pytest.mark.accuracy
def test_a_rank_stops_counting_when_it_dies(lab, endings, mpi):
    script = f"{' '.join(launcher(mpi))} {endings} killed; sleep 1"
    run = lab.monitored(["sh", "-c", script], OMPI_MCA_odls_base_sigkill_timeout="0")
    useful = float(run.stdout.split("truth 1 ")[1].split()[0])
    assert run.report["per_rank"][1]["useful_s"] == pytest.approx(useful, abs=0.3)


@pytest.mark.accuracy
@pytest.mark.asan
def test_a_signal_is_passed_on_and_a_deadlock_counts_as_mpi(lab, mpi, endings):
    with lab.started([*lab.front(), *launcher(mpi), endings, "hangs"]) as child:
        assert "truth" in child.stdout.readline()
        pages = wait_for(lambda: list(lab.pages.rglob("*.page")))
        modes = {path.stat().st_mode & 0o777 for path in (*pages, *list(pages[0].parents)[:2])}
        assert modes == {0o600, 0o700}
        time.sleep(0.5)
        child.send_signal(signal.SIGTERM)
        run = lab.finish(child)
    assert [row["call"] for row in run.report["per_rank"]] == ["MPI_Recv", "MPI_Barrier"]
    assert run.calls("time_s")["MPI_Barrier"] > 0.4 and run.calls("max_s")["MPI_Recv"] > 0.7


@pytest.mark.parametrize(
    ("script", "status"), [("exit 0", 0), ("exit 42", 42), ("kill -TERM $$", -signal.SIGTERM)]
)
def test_the_exit_status_is_passed_through(lab, script, status):
    run = lab.monitored(["sh", "-c", script])
    assert run.status == status and "popmeter doctor" in run.stderr


def test_a_command_that_does_not_exist(lab):
    run = lab.monitored(["./nothing"])
    assert run.status == 127 and run.warnings() == [
        "popmeter: cannot run ./nothing: No such file or directory"
    ]


def test_stale_pages_are_cleaned_up(lab, mpi, endings, patterns):
    argv = [*launcher(mpi), *lab.by_hand(), endings, "killed"]
    lab.bare(argv, OMPI_MCA_odls_base_sigkill_timeout="0")
    assert len(list(lab.pages.rglob("*.page"))) == 2
    lab.bare([*launcher(mpi), *lab.by_hand(), patterns, "balanced", 1])
    assert not list(lab.pages.iterdir())


@pytest.mark.parametrize("call", ["write", "fdatasync", "rename"])
@pytest.mark.parametrize("mpi", ["mpich"])
def test_a_kill_while_writing_leaves_the_old_file(lab, copy, mpi, patterns, call):
    lab.output.write_text('{"old": true}')
    reporter = copy.prefix / "lib/popmeter/popmeter-finish"
    real = reporter.rename(reporter.with_name("real-finish"))
    # AArch64 has only renameat.
    killer = f"strace -o {os.devnull} -e 'inject=/^{call}(at)?$:signal=KILL'"
    reporter.write_text(f'#!/bin/sh\nexec {killer} {real} "$@"\n')
    reporter.chmod(0o755)
    with copy.started([*launcher(mpi), *copy.by_hand(), patterns, "balanced", 1]) as child:
        assert "signal" in copy.finish(child).stderr
    assert json.loads(lab.output.read_text()) == {"old": True}
