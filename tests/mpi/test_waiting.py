"""What counts as waiting when a program polls, or calls MPI from several threads."""

import re

import pytest
from lab import PYTHON, TESTS, fewer, launcher

pytestmark = pytest.mark.accuracy


def box_text(run):
    return " ".join(re.sub("[│|]", " ", run.stderr).split())


@pytest.mark.parametrize("nanoseconds", [50, 170, 500])
def test_small_pieces_of_work_between_polls_are_useful(lab, mpi, nanoseconds):
    program = lab.build(f"mpicc.{mpi}", "mpi/pieces.c")
    run = lab.monitored([*launcher(mpi, 1), program, nanoseconds, fewer(200)])
    run.assert_matches({"parallel": run.truth()["parallel"]}, 0.1)
    time = run.report["time"]
    assert time["work_between_polls_s"] == pytest.approx(time["useful_s"], rel=0.1)
    assert "Do useful work" not in box_text(run) and "spin" not in box_text(run)


def test_a_program_that_works_between_its_polls_is_told_to_poll_less(lab):
    program = lab.build("mpicc.mpich", "mpi/pieces.c")
    run = lab.monitored([*launcher("mpich", 1), program, 50, max(fewer(1200), 150)])
    assert run.report["advice"], run.stderr
    first = run.report["advice"][0]
    assert (first["rule"], first["title"]) == ("polling", "Ranks poll too often while they work")
    assert first["next_step"].startswith("Poll less often")


@pytest.mark.slow
@pytest.mark.parametrize("language", ["c", "c -O0", "use mpi", "use mpi_f08"])
def test_an_empty_spin_is_waiting(lab, mpi, language):
    """For seconds, since an interrupt in one sampled gap can pass for 13 ms of work."""
    if language.startswith("c"):
        program = [
            lab.build(f"mpicc.{mpi}", "mpi/pieces.c", *language.split()[1:]),
            0,
            fewer(12000),
        ]
    else:
        program = [lab.build(f"mpif90.{mpi}", "mpi/spin.F90", *["-DF08"] * ("f08" in language))]
    run = lab.monitored([*launcher(mpi, 1), *program])
    run.assert_matches({"parallel": 0})
    assert run.report["monitor"]["untimed_polls"] > 0
    assert {site["file"] for site in run.report["sites"]} <= {"pieces.c", "spin.F90"}


def test_a_loop_in_python_gets_a_range(lab):
    run = lab.monitored([*launcher("openmpi", 1), PYTHON, TESTS / "mpi/spin.py", fewer(3_000_000)])
    found = re.search(r"efficiency is from (\S+) to (\S+)\.", box_text(run))
    assert found, run.stderr
    least, most = found.groups()
    time, region = run.report["time"], run.region()
    assert float(least) == pytest.approx(region["efficiency"]["parallel"], abs=0.006)
    unclear = time["polling_unclear_s"] / region["elapsed_s"]
    assert float(most) - float(least) == pytest.approx(unclear, abs=0.011)
    assert time["polling_unclear_s"] > 3 * time["work_between_polls_s"]


@pytest.mark.tsan
@pytest.mark.parametrize(
    "case", ["one_worker", "worker_after_setup", "worker_for_each_step", "communicating_thread"]
)
def test_the_thread_that_does_the_work_has_its_waiting_counted(lab, mpi, case):
    run = lab.monitored([*launcher(mpi), lab.build(f"mpicc.{mpi}", "mpi/workers.c"), case])
    run.assert_matches(run.truth() | {"serialization": 1}, 0.04)
    assert run.status == 0 and "ambiguous" not in box_text(run)
    bins = run.report["timeline"]["bins"]
    in_chart = sum(row["useful_mean_s"] for row in bins[:32]) * 2
    assert in_chart == pytest.approx(run.region()["useful_s"]["mean"], rel=0.15)


@pytest.mark.parametrize("case", ["listener", "worker_and_listener"])
def test_a_thread_that_only_listens_is_not_counted_and_the_box_says_so(lab, mpi, case):
    run = lab.monitored([*launcher(mpi), lab.build(f"mpicc.{mpi}", "mpi/workers.c"), case])
    run.assert_matches(run.truth(), 0.05)
    assert re.search(r"waiting is ambiguous: .* as low as 0\.0\d", box_text(run))
