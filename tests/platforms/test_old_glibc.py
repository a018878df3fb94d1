"""All code inside the job runs on glibc 2.28, although it was built on a newer one."""

import pytest
from lab import TESTS
from old_glibc import MPI, linking, on_this_node

SAYS_GLIBC = TESTS / "platforms/says_glibc.c"


def run_old(lab, source, *arguments, flags=(), options=()):
    program = MPI.build(lab, source, SAYS_GLIBC, "-pthread", *linking(), *on_this_node(), *flags)
    run = lab.monitored([*MPI.launcher(), program, *arguments], *options)
    assert (run.status, run.warnings(), run.stdout.count("glibc 2.28")) == (0, [], 2), run.stderr
    return run


@pytest.mark.accuracy
def test_the_monitor(lab):
    run = run_old(lab, "mpi/patterns.c", "imbalanced", 40)
    run.assert_matches(run.truth())
    assert run.region()["outside_mpi"]["computing_s"] > 0.4


def test_threads(lab):
    assert run_old(lab, "mpi/workers.c", "worker_for_each_step").calls()["MPI_Barrier"] == 60


def test_the_profile_and_the_trace(lab):
    run = run_old(lab, "mpi/patterns.c", "pipeline", 10, options=["--profile", "--trace", "trace"])
    assert (run.report["profile"]["ranks"], run.report["split"]["method"]) == (2, "replay")


@pytest.mark.accuracy
def test_the_api(lab):
    include, lib = lab.prefix / "include", lab.prefix / "lib"
    flags = [f"-I{include}/popmeter/talp", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lpopmeter"]
    run = run_old(lab, "api/talp.c", flags=flags)
    run.assert_matches(run.truth("solve"), region="solve")


@pytest.mark.parametrize("bind_now", ["", "1"])
def test_a_program_without_mpi_or_libdl(lab, bind_now):
    program = lab.build("gcc", "harmless/prober.c", SAYS_GLIBC, "-ldl", *linking(), *on_this_node())
    plain = lab.build("gcc", "job/plain.c", SAYS_GLIBC, "-w", *linking(), *on_this_node())
    for argv, said in ([program], "serial"), ([plain, 1], "cpu"):
        run = lab.bare(argv, LD_PRELOAD=lab.preload, LD_BIND_NOW=bind_now)
        assert (run.status, run.stderr) == (0, "") and run.stdout.startswith(f"glibc 2.28\n{said}")
