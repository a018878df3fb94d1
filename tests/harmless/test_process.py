"""The program keeps its output, status, signals, children and locale."""

import json
import subprocess

import pytest
from lab import launcher

CASES = ["forks", "reaps", "ignores_children", "keeps_errno_and_traps", "sums_in_finalize"]
SHARED = ("-shared", "-fPIC")


def assert_same(lab, mpi, program, front=(), **env):
    before = lab.bare([*launcher(mpi), *program], **env)
    after = lab.bare([*launcher(mpi), *lab.by_hand(), *front, *program], **env)
    assert before.stdout and (after.status, after.warnings()) == (before.status, []), after.stderr
    assert sorted(after.stdout.splitlines()) == sorted(before.stdout.splitlines())
    assert after.report["status"] == "complete"
    return after


@pytest.mark.parametrize("case", [*CASES, "finalizes_at_exit", "fails_after_finalize"])
def test_manners(lab, mpi, manners, case):
    assert_same(lab, mpi, [manners, case])


def test_a_changed_directory_and_environment(lab, mpi, manners):
    assert_same(lab, mpi, [manners, "moves"], ["POPMETER_OUTPUT=report.json"])


def test_a_decimal_comma(lab, mpi, manners):
    locales = lab.programs / "locales"
    if not locales.exists():
        locales.mkdir()
        subprocess.check_call(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", locales / "de_DE"])
    env = {"LOCPATH": str(locales), "LC_ALL": "de_DE", "POPMETER_DEADLINE": "2.5"}
    run = assert_same(lab, mpi, [manners, "decimal_comma"], **env)
    assert "2,5" in run.stdout and 0 < run.region()["efficiency"]["parallel"] <= 1


def test_a_program_with_its_own_json_c_hwloc_and_libcurl(lab, mpi, manners):
    library = lab.build("gcc", "harmless/own_libraries.c", *SHARED)
    assert_same(lab, mpi, [manners, "plain"], [f"LD_PRELOAD={library}:{lab.preload}"])


@pytest.mark.parametrize("order", [1, -1])
def test_another_tool_before_or_after(lab, mpi, patterns, order):
    preloads = [lab.build(f"mpicc.{mpi}", "harmless/tool.c", *SHARED), lab.preload][::order]
    front = [*lab.by_hand(), f"LD_PRELOAD={':'.join(preloads)}"]
    run = lab.bare([*launcher(mpi), *front, patterns, "balanced", 7])
    assert run.status == 0 and run.stdout.count("tool 7") == 2
    assert run.calls()["MPI_Allreduce"] == 14


@pytest.mark.parametrize(
    "other", ["LD_PRELOAD=", "POPMETER= Off", "POPMETER_EXCLUDE=x, man*", "POPMETER_PAGE_DIR=/proc"]
)
@pytest.mark.parametrize("measured", [0, 1])
def test_a_rank_that_differs_costs_no_wait(lab, mpi, manners, other, measured):
    ranks = [[*lab.by_hand(), *extra, manners, "plain"] for extra in ([], [other])]
    first, second = ranks[measured], ranks[1 - measured]
    run = lab.bare([*launcher(mpi, 1), *first, ":", "-n", 1, *second], POPMETER_DEADLINE="3000")
    assert (run.status, run.stdout) == (0, "sum 3\n" * 2)
    assert run.report["status"] == "partial" and len(run.warnings()) <= 1
    assert run.report["coverage"]["ranges"] == [[measured, measured]]


def test_two_programs_in_one_launch(lab, mpi, patterns):
    other = lab.build(f"mpicc.{mpi}", "mpi/patterns.c", "-O1")
    argv = [*launcher(mpi, 1), patterns, "balanced", 2, ":", "-n", 1, other, "balanced", 2]
    run = lab.monitored(argv)
    assert run.report["status"] == "complete" and run.calls() == {"MPI_Allreduce": 4}


def test_switched_off(lab, mpi, manners):
    run = lab.monitored([*launcher(mpi), manners, "plain"], POPMETER="off")
    assert (run.status, run.stdout, run.stderr, run.report) == (0, "sum 3\n" * 2, "", None)


def test_spawn(lab, mpi, manners):
    argv = [*launcher(mpi, 1), manners, "spawns"]
    # Open MPI's shared memory does not reach another world.
    env = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
    before, after = lab.bare(argv, **env), lab.monitored(argv, **env)
    # Debian's MPICH cannot spawn, and must fail in the same way. Its launcher may add a banner.
    said = [run.stdout.partition("\n=====")[0] for run in (before, after)]
    assert said[0] == said[1] and (after.status == 0) == (before.status == 0)
    if mpi == "openmpi":
        child = json.loads((lab.folder / "report.2.json").read_text())
        assert after.calls()["MPI_Comm_spawn"] == 1 and child["spawned"]
        assert after.report["status"] == child["status"] == "complete"


@pytest.mark.parametrize("mpi", ["mpich"])
def test_sessions_are_unharmed(lab, mpi, manners):
    run = lab.bare([*launcher(mpi), *lab.by_hand(), manners, "sessions"])
    assert (run.status, run.stdout, run.warnings()) == (0, "ranks 2\n" * 2, [])
    assert (run.report["status"], run.report["ranks"]) == ("complete", 2)
