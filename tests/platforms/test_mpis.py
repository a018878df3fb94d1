"""The MPIs that Debian 12 lacks, under their own launchers and under Slurm."""

import shlex

import pytest
from conda import OTHER_MPIS
from counted import (
    assert_all_timed_or_local,
    assert_counts_equal_the_tally,
    assert_fortran_is_counted,
)

SCRIPT = ["sh", "-c", '"$@"; exit $?', "sh"]  # stays between the launcher and the rank


@pytest.fixture(params=OTHER_MPIS)
def other(request):
    return OTHER_MPIS[request.param]


def shape(report):
    return report["status"], report["ranks"], report["nodes"]


@pytest.mark.accuracy
def test_its_metrics_match_the_programs_own_times(lab, other):
    run = lab.monitored([*other.launcher(), other.build(lab, "mpi/patterns.c"), "imbalanced", 40])
    assert (run.status, run.warnings(), shape(run.report)) == (0, [], ("complete", 2, 1))
    assert run.report["mpi"].startswith(other.version)
    run.assert_matches(run.truth())


# The program fails with Intel's library of the standard ABI, also without the monitor.
@pytest.mark.parametrize("other", sorted(set(OTHER_MPIS) - {"intel-abi"}), indirect=True)
def test_each_of_its_calls_is_counted_once(lab, other):
    assert_all_timed_or_local(lab, other.root / f"lib/lib{other.library}.so")
    program = other.build(lab, "mpi/random.c")
    assert_counts_equal_the_tally(lab, [*other.launcher(), program, 5, 200])


@pytest.mark.parametrize("other", ["intel", "mvapich", "mpich5", "openmpi5"], indirect=True)
def test_fortran(lab, other):
    program = other.build(lab, "mpi/bindings.F90")
    assert_fortran_is_counted(lab, [*other.launcher(), program], "MPIF_H")


def test_a_trace_is_replayed(lab, other):
    program = other.build(lab, "mpi/patterns.c")
    run = lab.monitored([*other.launcher(), program, "pipeline", 5], "--trace", "trace")
    assert (run.warnings(), run.report["split"]["method"]) == ([], "replay")
    assert run.report["split"]["exact"]


def test_ranks_behind_a_script_are_one_node(lab, other):
    program = other.build(lab, "mpi/patterns.c")
    run = lab.monitored([*other.launcher(3), *SCRIPT, program, "imbalanced", 3])
    assert (run.warnings(), shape(run.report)) == ([], ("complete", 3, 1))


@pytest.mark.parametrize("other", ["intel"], indirect=True)
@pytest.mark.parametrize("source", ["mpi/patterns.c", "mpi/bindings.F90"])
def test_intel_mpi_in_a_batch_job(lab, jobs, other, source):
    ranks = 3 if source.endswith(".c") else 2
    program = [jobs.cluster.share(other.build(lab, source)), "imbalanced", "3"]
    own = shlex.join(map(str, [*other.launcher(ranks), *program]))
    script = f"{own}\nsrun --mpi=pmi2 {shlex.join(program)}"
    job = jobs.run(script, "-N1", f"-n{ranks}", **other.settings())
    reports = jobs.cluster.reports(job.id)
    assert [shape(report) for report in reports] == [("complete", ranks, 1)] * 2, job.output
    assert [report["launcher"] for report in reports] == ["mpiexec", "srun"]


@pytest.mark.parametrize("other", ["intel"], indirect=True)
def test_intel_mpi_on_two_nodes(lab, jobs, other):
    program = jobs.cluster.share(other.build(lab, "mpi/patterns.c"))
    tcp = {"I_MPI_FABRICS": "shm:ofi", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lab0"}
    script = f"for i in 1 2; do {other.root}/bin/mpiexec -n 4 -ppn 2 {program} balanced $i; done"
    job = jobs.run(script, "-N2", "--ntasks-per-node=2", **other.settings() | tcp)
    reports = jobs.cluster.reports(job.id)
    assert [shape(report) for report in reports] == [("complete", 4, 2)] * 2, job.output


def test_an_mpi_that_is_not_served_is_counted_in_the_jobs_record(lab, jobs):
    share = jobs.cluster.share
    library = share(lab.build("gcc", "harmless/stand_in.c", "-DUNKNOWN_ABI", "-shared", "-fPIC"))
    program = share(lab.build("gcc", "harmless/stand_in.c", "-DUSER", library))
    job = jobs.run(f"srun {program}; srun -N1 -n1 -r1 {program}; {program}", "-N2", "-n4")
    reason = f"popmeter does not know the ABI of this MPI: {library}"
    assert job.output.count("63 41\n") == 6 and job.output.count(f"because {reason}\n") == 3
    assert job["unmeasured"] == [{"reason": reason, "runs": 3}]
    assert "3 MPI runs were not measured, because popmeter does not know" in job.box
