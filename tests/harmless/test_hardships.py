"""Ranks that close, silence or use up their descriptors, or lose their pages."""

import os
import signal

import pytest
from lab import launcher, wait_for

BOX = "Parallel efficiency"


@pytest.fixture
def hardships(lab, mpi):
    return lab.build(f"mpicc.{mpi}", "harmless/hardships.c")


@pytest.fixture(params=["popmeter run", "the preload alone"])
def run_case(request, lab, mpi, hardships):
    # Without descriptors UCX complains, monitored or not, and by default on stdout.
    lab.env["UCX_LOG_FILE"] = "stderr"

    def run(case, *front):
        if request.param == "popmeter run":
            return lab.monitored([*launcher(mpi), *front, hardships, case])
        return lab.bare([*launcher(mpi), *lab.by_hand(), *front, hardships, case])

    run.supervised = request.param == "popmeter run"
    return run


def assert_ended_well(run):
    assert (run.status, sorted(run.stdout.splitlines())) == (0, ["done 0", "done 1"]), run.stderr


def results(lab):
    return [path.read_text() for path in lab.folder.glob("result.*")]


@pytest.mark.parametrize(
    "case", ["closes_stderr", "others_are_quiet", "has_no_descriptor", "loses_its_pages"]
)
def test_the_box_and_the_report_are_whole(lab, run_case, case):
    run = run_case(case)
    assert_ended_well(run)
    assert (run.stderr.count(BOX), run.warnings(), run.report["status"]) == (1, [], "complete")
    assert results(lab) == ["42\n"] * (2 if case == "closes_stderr" else 0)
    assert not list(lab.pages.iterdir())


@pytest.mark.parametrize("case", ["closes_stderr", "closes_stderr_first"])
@pytest.mark.parametrize("fault", ["POPMETER_DEADLINE=soon", "POPMETER_OUTPUT=/no/where"])
def test_neither_box_nor_warning_lands_in_the_programs_file(lab, run_case, case, fault):
    run = run_case(case, "env", fault)
    assert_ended_well(run)
    assert results(lab) == ["42\n"] * 2
    assert (BOX in run.stderr) == (run_case.supervised or case == "closes_stderr")


@pytest.mark.parametrize("mpi", ["mpich"])
def test_a_rank_that_can_open_nothing_is_reported_or_says_why(run_case):
    run = run_case("may_have_no_descriptor")
    assert_ended_well(run)
    if run_case.supervised:
        assert (run.report["status"], run.warnings()) == ("complete", [])
    else:
        (warning,) = run.warnings()
        assert "no report" in warning and "Too many open files" in warning


def slow_down_reporter(copy, script):
    reporter = copy.prefix / "lib/popmeter/popmeter-finish"
    real = reporter.rename(reporter.with_name("real-finish"))
    reporter.write_text(f'#!/bin/sh\n{script}\nexec {real} "$@"\n')
    reporter.chmod(0o755)


@pytest.mark.parametrize("mpi", ["openmpi"])
def test_no_rank_ends_the_job_while_another_waits_for_the_report(copy, mpi, hardships):
    slow_down_reporter(copy, "sleep 3")
    run = copy.bare([*launcher(mpi), *copy.by_hand(), hardships, "fails_and_prints_afterwards"])
    assert (run.status, run.stdout, run.report["status"]) == (3, "result 42\n", "complete")


@pytest.mark.parametrize("mpi", ["mpich"])
def test_a_rank_takes_signals_while_it_waits_for_the_report(copy, mpi, hardships):
    slow_down_reporter(copy, "touch waiting; exec 2>&- >&-; until [ -e go ]; do sleep 0.02; done")
    argv = [*copy.by_hand(), hardships, "ends_on_a_signal"]
    with copy.started(argv, POPMETER_REPORT_SECONDS="3000") as rank:
        wait_for((copy.folder / "waiting").exists)
        os.kill(rank.pid, signal.SIGUSR2)
        try:
            assert rank.wait(60) == signal.SIGUSR2
        finally:
            (copy.folder / "go").touch()
    wait_for(copy.output.exists)
