"""Real programs that trigger a rule, two ways for each, and their near misses.

test_stalls.py and test_on_slurm.py have those of the other rules.
"""

import os

import pytest
from judged import assert_consistent, finding, rules
from lab import TESTS, launcher

pytestmark = pytest.mark.accuracy

SOURCE = (TESTS / "advice/faults.c").read_text().splitlines()


def line_of(text):
    (number,) = (i + 1 for i, line in enumerate(SOURCE) if text in line)
    return f"faults.c:{number}"


def report_of(lab, *words, mpi="mpich", front=None, options=(), flags=(), **env):
    program = lab.build(f"mpicc.{mpi}", "advice/faults.c", "-fno-optimize-sibling-calls", *flags)
    run = lab.monitored([*(front or launcher(mpi)), program, *words], *options, **env)
    assert run.report, run.stderr
    for found in run.report["advice"]:
        assert found["title"] in run.stderr
    assert_consistent(run.report, run.stderr)
    return run.report | {"box": run.stderr}


CASES = {
    # rule, pattern, amount that triggers, amount of the near miss, evidence, next step
    "overloaded": ("overloaded_rank", "uneven", 0.1, 0.9, "Rank 1 worked", "--profile"),
    "items": ("overloaded_rank", "uneven_items", 0.3, 0.95, "Rank 0 worked", "--profile"),
    "alternating": ("serialization", "alternating", 0.1, 0.95, line_of("MPI_Barrier"), "--trace"),
    "chain": ("serialization", "chain", 1, 0.05, "MPI_Recv at faults.c", "--trace"),
    "flood": ("small_messages", "pieces", 1, 2000, line_of("MPI_Isend"), "one message"),
    "barriers": ("small_messages", "barriers", 0, 1, "a second with no data", "less often"),
    "peeking": ("polling", "peeking", 0, 2, line_of("MPI_Iprobe"), "oll"),
    "io": ("io", "writing", 0, 1, line_of("MPI_File_write_at("), "1 MiB"),
    "collective io": ("io", "writing_together", 0, 2, "MPI_File_write_at_all", "stripe"),
    "transfer": ("transfer", "reducing", 0, 1, line_of("MPI_Allreduce"), "Send less"),
    "transpose": ("transfer", "exchanging", 0, 1, line_of("MPI_Alltoall"), "Send less"),
    "setup": ("communication", "duplicating", 0, 3, "MPI_Comm_dup", "once"),
    "unexplained": ("communication", "swapping", 0, 1, line_of("MPI_Sendrecv"), "--trace"),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_rule_and_its_near_miss(lab, case):
    rule, pattern, bad, nearly, evidence, step = CASES[case]
    mpi = "openmpi" if case == "flood" else "mpich"
    report = report_of(lab, pattern, bad, mpi=mpi)
    assert rules(report)[:1] == [rule], report["box"]
    found = report["advice"][0]
    assert evidence in found["evidence"]
    assert step in found["next_step"]
    assert 0.1 * report["core_hours"] <= found["core_hours"]
    assert rule not in rules(report_of(lab, pattern, nearly, mpi=mpi))


def test_polling_for_a_late_rank_is_named_after_its_cause(lab):
    report = report_of(lab, "polling", 0)
    assert rules(report) == ["overloaded_rank", "polling"], report["box"]
    spin = report["advice"][1]
    assert spin["core_hours"] is None
    assert line_of("MPI_Test") in spin["evidence"] and "MPI_Wait" in spin["next_step"]
    assert "polling" not in rules(report_of(lab, "polling", 0.02))


def test_a_healthy_or_very_short_run_gets_no_advice(lab):
    assert report_of(lab, "uneven", 1)["advice"] == []
    # Two steps, in which the last rank has all the work.
    short = report_of(lab, "uneven", 0, 0)
    assert short["regions"][0]["efficiency"]["parallel"] < 0.6
    assert short["advice"] == [] and "No advice: a run of under 0.5 s" in short["box"]


def test_the_launcher_of_another_mpi(lab):
    (found,) = report_of(lab, "uneven", 1, 0, front=launcher("openmpi"))["advice"]
    assert found["rule"] == "single_rank_worlds" and found["next_step"].endswith(", MPICH.")


def test_a_trace_names_the_late_sender(lab):
    found = finding(report_of(lab, "chain", 1, options=["--trace", "trace"]), "serialization")
    assert "late sender" in found["evidence"]
    assert line_of("MPI_Send(") in found["next_step"]


@pytest.mark.parametrize(
    "rule, pattern, bad, nearly",
    [
        ("openmp_serial", "serial", 0.9, 0.05),
        ("openmp_serial", "serial_glue", 0.8, 0.02),
        ("openmp_imbalance", "uneven_threads", 0.1, 0.95),
        ("openmp_imbalance", "triangle", 0, 0.98),
    ],
)
def test_openmp(lab, rule, pattern, bad, nearly):
    # With its threads bound, the first one has one core, but the rank has two.
    how = {"front": ["mpiexec.mpich", "-n", "1"], "flags": ["-fopenmp"]}
    how |= {"OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "true", "OMP_WAIT_POLICY": "passive"}
    assert rules(report_of(lab, pattern, bad, **how)) == [rule]
    assert rules(report_of(lab, pattern, nearly, **how)) == []


def test_ranks_or_threads_on_one_core(lab):
    cpu = str(min(os.sched_getaffinity(0)))
    front = ["mpiexec.mpich", "-n", "2", "taskset", "-c", cpu]
    found = finding(report_of(lab, "uneven", 1, front=front), "bad_binding")
    assert f"2 ranks share 1 core (rank 0 has CPU {cpu})" in found["evidence"]
    assert "--bind-to core" in found["next_step"]

    front[2] = "1"
    report = report_of(lab, "serial", 0, front=front, flags=["-fopenmp"], OMP_NUM_THREADS="2")
    assert "2 threads share 1 core" in finding(report, "bad_binding")["evidence"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("bind, crowded", [("close", False), ("master", True)])
def test_bound_threads_of_a_killed_run(lab, compiler, bind, crowded):
    program = lab.build("mpicc.mpich", "advice/faults.c", f"-cc={compiler}", "-fopenmp")
    team = {"OMP_NUM_THREADS": "2", "OMP_PROC_BIND": bind, "OMP_PLACES": "threads"}
    report = lab.monitored([program, "dying", 0], **team).report
    assert report["status"] == "partial" and report["per_rank"][0]["threads"] == 2
    assert report["per_rank"][0]["cpus"].isdigit() == crowded
