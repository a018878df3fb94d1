"""An MPI call that an exception, a longjmp or a coroutine leaves costs its own time and no more."""

from collections import Counter

import pytest
from lab import launcher
from traces import otf2_events

# The barriers and the failed sends that each rank has counted.
CASES = {
    "exception_then_deeper": (20, 1),
    "longjmp_then_deeper": (20, 1),
    "longjmp_then_shallower": (20, 1),
    "nested_then_exception": (20, 1),
    "freed_stack": (20, 1),
    "suspended_call": (21, 1),
    "other_thread": (21, 1),
    "ending_threads": (20, 100),
    "exception_then_pause": (20, 1),
}
FORTRAN_LIBRARIES = {"mpich": "-lmpichfort", "openmpi": "-lmpi_mpifh"}


def run_case(lab, mpi, case, *options, flags=()):
    program = lab.build(f"mpicxx.{mpi}", "harmless/left_calls.cpp", "-DOMPI_SKIP_MPICXX", *flags)
    run = lab.monitored([*launcher(mpi), program, case], *options)
    barriers, sends = CASES[case]
    assert (run.status, run.warnings()) == (0, []), run.stderr
    assert run.calls() == {"MPI_Barrier": 2 * barriers, "MPI_Send": 2 * sends}
    assert run.report["monitor"]["dropped"]["call_times"] == 2 * sends
    return run


@pytest.mark.accuracy
@pytest.mark.parametrize("case", CASES)
def test_later_calls_are_measured(lab, mpi, case):
    run = run_case(lab, mpi, case)
    run.assert_matches(run.truth())


@pytest.mark.accuracy
@pytest.mark.parametrize("case", ["longjmp_then_deeper", "nested_then_exception"])
def test_through_the_fortran_bindings(lab, mpi, case):
    run = run_case(lab, mpi, case, flags=["-DFORTRAN", FORTRAN_LIBRARIES[mpi]])
    run.assert_matches(run.truth())


@pytest.mark.parametrize(
    "case", ["exception_then_deeper", "nested_then_exception", "freed_stack", "suspended_call"]
)
def test_later_calls_are_traced(lab, mpi, case):
    run = run_case(lab, mpi, case, "--trace", "trace")
    events = otf2_events(lab.folder / "trace")
    entered = Counter(rest.split('"')[1] for name, _, _, rest in events if name == "ENTER")
    assert {name: entered[name] for name in run.calls()} == run.calls()


@pytest.mark.accuracy
@pytest.mark.parametrize("call", ["MPI_Allreduce", "MPI_Wait", "MPI_Test"])
def test_an_inlined_call_that_is_suspended_and_returns(lab, mpi, call):
    program = lab.build(f"mpicc.{mpi}", "harmless/suspended.c", "-rdynamic")
    library = lab.build(f"mpicc.{mpi}", "harmless/suspended.c", "-DTOOL", "-shared", "-fPIC")
    front = [*lab.by_hand(), f"LD_PRELOAD={lab.preload}:{library}"]
    run = lab.bare([*launcher(mpi), *front, program, call])
    assert run.status == 0, run.stderr
    assert (run.calls()[call], run.calls()["MPI_Barrier"]) == (2 * 20000, 2 * 22)
    assert run.report["monitor"]["dropped"]["call_times"] == 2
    run.assert_matches(run.truth())


@pytest.mark.parametrize("tables", ["asynchronous-unwind-tables", "no-asynchronous-unwind-tables"])
def test_the_calls_of_a_later_tool_are_not_counted(lab, mpi, patterns, tables):
    flags = ("-shared", "-fPIC", "-fno-optimize-sibling-calls", f"-f{tables}")
    tool = lab.build(f"mpicc.{mpi}", "harmless/tool.c", *flags)
    front = [*lab.by_hand(), f"LD_PRELOAD={lab.preload}:{tool}"]
    run = lab.bare([*launcher(mpi), *front, patterns, "balanced", 7])
    assert run.status == 0 and run.stdout.count("tool 7") == 2
    assert run.calls()["MPI_Allreduce"] == 14
    assert run.report["monitor"]["dropped"]["call_times"] == 0
