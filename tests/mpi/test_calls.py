"""Every call is counted exactly once, with the right bytes and at the user's line."""

import os
import re
import subprocess
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from lab import TESTS, TOP, launcher

MPICH5 = os.environ.get("POPMETER_TEST_MPICH5")
needs_mpich5 = pytest.mark.skipif(not MPICH5, reason="MPICH 5 comes from micromamba")
BINDING_CALLS = {"Barrier": 10, "Allreduce": 10, "Irecv": 10, "Send": 10, "Wait": 10, "Iprobe": 10}


def exports(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return set(re.findall(r" [TWi] (\w+)$", listing, re.M))


def assert_all_timed_or_local(lab, library):
    lines = (TOP / "lib/monitor/local.txt").read_text().splitlines()
    local = [word for line in lines if not line.startswith("#") for word in line.split()]
    functions = {name for name in exports(library) if re.fullmatch(r"MPIX?_[A-Z][a-z_]\w*", name)}
    assert len(functions) > 400
    left = {
        name
        for name in functions - exports(lab.preload)
        if not any(fnmatchcase(re.sub("^MPI_|_c$", "", name), pattern) for pattern in local)
    }
    assert left == set()


def test_every_function_is_timed_or_listed_as_local(lab, patterns):
    listing = subprocess.check_output(["ldd", patterns], text=True)
    assert_all_timed_or_local(lab, re.search(r"libmpi(?:ch)?\.so\S* => (\S+)", listing)[1])


def assert_counts_equal_the_tally(lab, argv):
    before, after = lab.bare(argv), lab.monitored(argv)
    assert (before.status, after.status) == (0, 0), before.stderr + after.stderr
    assert sorted(after.stdout.splitlines()) == sorted(before.stdout.splitlines())
    counts, moved = Counter(), Counter()
    for tally in lab.folder.glob("tally-*"):
        for name, count, size in map(str.split, tally.read_text().splitlines()):
            counts[name] += int(count)
            moved[name] += int(size)
    assert len(counts) > 25 and after.calls() == counts and after.calls("bytes") == dict(moved)
    assert sum(site["count"] for site in after.report["sites"]) == counts.total()
    io = sum(row["time_s"] for row in after.report["calls"] if "File" in row["name"])
    assert after.report["time"]["io_s"] == pytest.approx(io, abs=1e-6) and io > 0
    assert not any(after.report["monitor"]["dropped"].values())


@pytest.mark.parametrize(
    ("seed", "ranks", "steps"),
    [pytest.param(1, 2, 300, marks=pytest.mark.asan), (2, 2, 300), (3, 1, 300), (4, 3, 45)],
)
def test_random_programs(lab, mpi, seed, ranks, steps):
    program = lab.build(f"mpicc.{mpi}", "mpi/random.c", "-w")
    assert_counts_equal_the_tally(lab, [*launcher(mpi, ranks), program, seed, steps])


def assert_fortran_is_counted(lab, argv, binding):
    with_a_line = {"MPI_Comm_dup", "MPI_Allreduce", "MPI_Irecv", "MPI_Send"}
    run = lab.monitored(argv)
    wanted = BINDING_CALLS | {"Comm_dup": 2, "Comm_free": 2}
    assert run.status == 0 and run.calls() == {f"MPI_{name}": n for name, n in wanted.items()}
    assert (run.calls("bytes")["MPI_Allreduce"], run.calls("bytes")["MPI_Send"]) == (120, 80)
    source = (TESTS / "mpi/bindings.F90").read_text().splitlines()
    code = lab.bare(["objdump", "-d", "--no-show-raw-insn", argv[-1]]).stdout
    callees = {int(to, 16): name for name, to in re.findall(r"call .*<(.*)>\n *(\w+):", code)}
    assert sorted(site["call"] for site in run.report["sites"]) == sorted(run.calls())
    for site in run.report["sites"]:
        assert callees[site["offset"]].startswith(site["call"].lower() + "_")
        filed = lab.bare(["addr2line", "-e", argv[-1], hex(site["offset"] - 1)]).stdout
        assert f"/{site['file']}:{site['line']}" == re.search(r"/bindings.F90:\d+", filed)[0]
        # Through a module, gfortran 12 gives the other calls no line of their own.
        if binding == "MPIF_H" or site["call"] in with_a_line:
            assert site["call"] in source[site["line"] - 1]


@pytest.mark.parametrize("binding", ["MPIF_H", "MODULE", "F08"])
def test_fortran(lab, mpi, binding):
    program = lab.build(f"mpif90.{mpi}", "mpi/bindings.F90", f"-D{binding}")
    assert_fortran_is_counted(lab, [*launcher(mpi), program], binding)


@needs_mpich5
def test_mpich_5(lab):
    root = Path(MPICH5)
    flags = (f"-I{root}/include", f"-L{root}/lib", f"-Wl,-rpath,{root}/lib")
    start = [root / "bin/mpiexec", "-n", "2"]
    assert_all_timed_or_local(lab, root / "lib/libmpi.so.12")
    program = lab.build("gcc", "mpi/random.c", "-w", *flags, "-lmpi")
    assert_counts_equal_the_tally(lab, [*start, program, 5, 200])
    program = lab.build("gfortran", "mpi/bindings.F90", *flags, "-lmpifort", "-lmpi")
    assert_fortran_is_counted(lab, [*start, program], "MPIF_H")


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
