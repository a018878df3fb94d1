"""Source that was written for TALP."""

import pytest
from lab import launcher


@pytest.mark.accuracy
@pytest.mark.parametrize("source", [pytest.param("talp.c", marks=pytest.mark.asan), "talp.f90"])
def test_it_compiles_and_gets_the_true_metrics(api, mpi, source):
    run = api.run(mpi, source)
    collected = api.assert_collected(run, "solve")
    useful = sum(times[0] for times in api.times(run, "solve").values())
    assert collected["useful_s"] == pytest.approx(useful, rel=0.02)
    assert (collected["instances"], collected["nodes"], collected["openmp_parallel"]) == (6, 1, 1)
    run.assert_matches(run.truth("solve"), region="solve")
    assert "region solve on rank 1: elapsed" in run.stderr
    node = next(line for line in run.stdout.splitlines() if line.startswith("node 1"))
    assert list(map(float, node.split()[2:])) == pytest.approx(
        [2, collected["load_balance"], collected["useful_s"]], rel=0.001
    )
    if source == "talp.c":
        restarted = api.assert_collected(run, "Global")
        assert run.region()["elapsed_s"] > restarted["elapsed_s"] + 0.1


def test_a_program_with_the_shorter_struct_is_not_overrun(api):
    run = api.run("mpich", "talp_released.c")
    assert (run.status, run.stdout) == (0, "2 ranks, intact\n" * 2)


def test_without_the_monitor_it_is_told_that_talp_is_off(api, lab):
    run = lab.bare([*launcher("mpich"), *api.program("mpich", "talp.c")])
    assert (run.status, run.stdout.count("off")) == (0, 2)
