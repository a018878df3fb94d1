"""Every call is counted exactly once, with the right bytes and at the user's line."""

import re
import subprocess

import pytest
from counted import (
    assert_all_timed_or_local,
    assert_counts_equal_the_tally,
    assert_fortran_is_counted,
)
from lab import launcher


def test_every_function_is_timed_or_listed_as_local(lab, patterns):
    listing = subprocess.check_output(["ldd", patterns], text=True)
    assert_all_timed_or_local(lab, re.search(r"libmpi(?:ch)?\.so\S* => (\S+)", listing)[1])


@pytest.mark.parametrize(
    ("seed", "ranks", "steps"),
    [pytest.param(1, 2, 300, marks=pytest.mark.asan), (2, 2, 300), (3, 1, 300), (4, 3, 45)],
)
def test_random_programs(lab, mpi, seed, ranks, steps):
    program = lab.build(f"mpicc.{mpi}", "mpi/random.c", "-w")
    assert_counts_equal_the_tally(lab, [*launcher(mpi, ranks), program, seed, steps])


@pytest.mark.parametrize("binding", ["MPIF_H", "MODULE", "F08"])
def test_fortran(lab, mpi, binding):
    program = lab.build(f"mpif90.{mpi}", "mpi/bindings.F90", f"-D{binding}")
    assert_fortran_is_counted(lab, [*launcher(mpi), program], binding)


@pytest.mark.accuracy
def test_cxx_names_and_an_exception_through_a_call(lab, mpi):
    run = lab.monitored([*launcher(mpi), lab.build(f"mpicxx.{mpi}", "mpi/classes.cpp")])
    assert run.status == 0 and run.stdout.count("refused") == 2
    assert run.calls() == {"MPI_Barrier": 40, "MPI_Send": 2}
    assert run.report["sites"][0]["function"] == "solver::Grid::exchange"
    assert run.report["monitor"]["dropped"]["call_times"] == 2
    run.assert_matches(run.truth())


@pytest.mark.asan
@pytest.mark.tsan
def test_threads_are_counted_exactly(lab, mpi):
    program = lab.build(f"mpicc.{mpi}", "mpi/threads.c", "-pthread")
    run = lab.monitored([*launcher(mpi, 1), program, 3, 12])
    assert run.status == 0, run.stderr
    assert run.calls() == {"MPI_Sendrecv": 3600, "MPI_Iprobe": 1800}
    assert run.calls("bytes")["MPI_Sendrecv"] == 1800 * 8
    assert run.report["peers"]["links"] == [[0, 0, 1800 * 8, 1800]]


def test_memory_does_not_grow_as_threads_come_and_go(lab, mpi):
    argv = [*launcher(mpi, 1), lab.build(f"mpicc.{mpi}", "mpi/threads.c", "-pthread"), 150, 10]
    before, after = lab.bare(argv), lab.monitored(argv)
    assert after.calls()["MPI_Iprobe"] == 150 * 10 * 50
    assert int(after.stdout) - int(before.stdout) < 1024  # KiB; a lane a thread would be 30,000


@pytest.fixture
def partners(lab, mpi):
    return lab.build(f"mpicc.{mpi}", "mpi/partners.c")


@pytest.mark.asan
def test_intercommunicators(lab, mpi, partners):
    run = lab.monitored([*launcher(mpi, 3), partners, "inter"])
    moved = {name: size for name, size in run.calls("bytes").items() if size}
    wanted = {"Bcast": 80, "Gather": 12, "Scatter": 20, "Alltoall": 16, "Send": 400}
    assert moved == {f"MPI_{name}": size for name, size in wanted.items()}
    assert run.report["peers"]["links"] == [[2, 1, 400, 1]]


@pytest.mark.asan
def test_peers_are_world_ranks(lab, mpi, partners):
    peers = lab.monitored([*launcher(mpi, 3), partners, "peers"]).report["peers"]
    assert peers == {"bytes": 6000, "links": [[r, (r - 1) % 3, 2000, 5] for r in range(3)]}


@pytest.mark.asan
def test_a_repeated_call_with_reused_handles(lab, mpi, partners):
    run = lab.monitored([*launcher(mpi, 3), partners, "reused"])
    assert (run.calls()["MPI_Send"], run.calls("bytes")["MPI_Send"]) == (24, 16 * 21)
    links = sorted(run.report["peers"]["links"])
    assert links == [[1, 0, 16 * (1 + 3 + 5), 12], [1, 2, 16 * (2 + 4 + 6), 12]]


@pytest.mark.asan
def test_a_repeated_call_whose_count_changes(lab, mpi, partners):
    run = lab.monitored([*launcher(mpi), partners, "resized"])
    moved = 100 * 4 * sum(range(9))
    assert run.calls() == {"MPI_Sendrecv": 2000, "MPI_Send": 2000, "MPI_Allreduce": 1800}
    assert run.calls("bytes") == {
        "MPI_Sendrecv": 2 * moved,
        "MPI_Send": 0,
        "MPI_Allreduce": 2 * moved,
    }
    assert sorted(run.report["peers"]["links"]) == [[0, 1, moved, 900], [1, 0, moved, 900]]
    assert run.report["split"]["collectives"] == 800
    for kind in ("point_to_point", "collective"):
        rows = [row for row in run.report["message_sizes"] if row["kind"] == kind]
        sizes = {row["min_bytes"]: row["count"] for row in rows}
        assert sizes == {0: 200, 4: 200, 8: 400, 16: 800, 32: 200}


def test_repeated_calls_of_a_killed_rank_are_all_counted(lab, mpi, partners):
    run = lab.monitored([*launcher(mpi, 1), partners, "killed"])
    moved = 4 * (400 + 2 * 400 + 3 * 200)
    assert run.report["status"] == "partial" and run.calls() == {"MPI_Sendrecv": 1000}
    assert run.calls("bytes") == {"MPI_Sendrecv": moved}
    assert run.report["peers"]["links"] == [[0, 0, moved, 1000]]


@pytest.mark.asan
def test_calls_past_the_table_of_sites_are_counted_and_noted(lab, mpi, partners):
    run = lab.monitored([*launcher(mpi, 1), partners, "sites"])
    dropped = run.report["monitor"]["dropped"]["call_sites"]
    assert run.calls() == {"MPI_Barrier": 1536}
    assert dropped >= 512 and len(run.report["sites"]) == 1536 - dropped
