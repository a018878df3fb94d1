"""Job scripts as users write them. Each allocated hour must fall in its class."""

import re

import pytest
from cluster import running_cluster
from jobs import JOB_BOX, MIB, Job, Jobs, assert_adds_up
from lab import PYTHON

pytestmark = [pytest.mark.accuracy, pytest.mark.slow]

RUN_BOX = "Parallel efficiency"


def run_seconds(jobs, job):
    """The time of the ranks of all its runs, by their reports."""
    return sum(r["ranks"] * r["regions"][0]["elapsed_s"] for r in jobs.cluster.reports(job.id))


def test_a_node_that_runs_nothing(jobs):
    job = jobs.run(f"srun -N1 -n2 {jobs.phases} 0 2500", "-N2", "-n4", "--ntasks-per-node=2")
    assert (job["cores"], job["nodes"], job["run_count"]) == (4, 2, 1)
    assert job.seconds("idle") == pytest.approx(
        4 * job["elapsed_s"] - run_seconds(jobs, job), abs=0.3
    )
    assert job["efficiency"] < 0.5 and job.rules[0] == "idle_cores"
    assert "the main loss is idle cores" in job.box and "1 of the 2 nodes ran nothing" in job.box
    assert "#SBATCH --nodes=1 #SBATCH --ntasks=2 #SBATCH --cpus-per-task=1" in job.box


def test_time_outside_srun(jobs):
    job = jobs.run(f"sleep 2; srun {jobs.phases} 0 1000; sleep 1", "-N1", "-n2")
    assert job["elapsed_s"] == pytest.approx(4.2, abs=0.9)
    assert job["analysed_share"] == pytest.approx(
        run_seconds(jobs, job) / 2 / job["elapsed_s"], abs=0.01
    )
    assert job.rules[0] == "outside_runs" and job["band"] == "poor" and job["sbatch"] == []
    assert re.search(r"busy: 2\.\d+ s before, 1\.\d+ s after\. Next", job.box)


def test_time_before_init_and_after_finalize(jobs):
    job = jobs.run(f"srun {jobs.phases} 1200 800 2000", "-N1", "-n2")
    assert job.rules[0] == "outside_runs" and job["efficiency"] < 0.3
    assert "before MPI_Init, after MPI_Finalize" in job.box


def test_a_task_farm_with_one_long_task(jobs):
    step = f"srun -N1 -n1 {jobs.phases} 0"
    job = jobs.run(f"srun -wn1 {step[5:]} 3500 & srun -wn2 {step[5:]} 500 & wait", "-N2", "-n2")
    assert (job["run_count"], job["steps"]) == (2, 2)
    assert job.seconds("idle") == pytest.approx(2 * job["elapsed_s"] - 4, abs=0.3)
    assert job.rules == ["idle_cores"] and job["sbatch"] == []
    assert "Node n2 had work for only" in job.box and "job array" in job.box


POOL = """import multiprocessing, os, time
def work(_):
    end = time.monotonic() + 2
    while time.monotonic() < end: pass
with multiprocessing.Pool(2) as pool:
    pool.map(work, range(2))
    pool.close()
    pool.join()
print("cpu", sum(os.times()[:4]))
"""


@pytest.mark.parametrize(
    ("command", "threads", "program"),
    [
        ("srun {plain} 2200", 1, "plain"),
        ("{plain} 2200", 1, None),
        ("srun -c4 {plain} 2200 2", 2, "plain"),
        (f"srun -c4 {PYTHON} pool.py", 2, "pool.py"),
    ],
)
def test_steps_without_mpi(jobs, command, threads, program):
    (jobs.cluster.home() / "pool.py").write_text(POOL)
    job = jobs.run(command.format(plain=jobs.plain), "-n1", "-c4")
    assert job["cpu_s"] == pytest.approx(job.own_cpu_s, abs=0.15)
    assert job.seconds("useful") == pytest.approx(job["cpu_s"], abs=0.01)
    assert job["core_hours_not_analysed"] == job["core_hours_by"]["useful"]
    assert (job["run_count"], job["analysed_share"], job.rules) == (0, 0, ["idle_cores"])
    assert job["sbatch"] == ["--nodes=1", "--ntasks=1", f"--cpus-per-task={threads}"]
    assert job["program"] == program and "Useful, not analysed" in job.box
    (listed,) = jobs.cluster.get(f"/api/v1/jobs?job={job.id}")["jobs"]
    assert listed["core_hours_lost"] == pytest.approx(job["core_hours_lost"])
    assert (listed["application"], listed["runs_only"]) == (program, False)


def test_requests_that_are_far_too_large(jobs):
    job = jobs.run(f"srun {jobs.plain} 2200 1 35", "--mem=1000M", "-t600")
    assert 35 * MIB < job["peak_memory_bytes"] < 60 * MIB
    assert job["band"] == "good" and job.rules == ["memory_request", "time_request"]
    assert job["sbatch"] == ["--mem=256M", "--time=0:10:00"]
    assert "of 1000 MiB" in job.box and "of 10.0 h" in job.box


@pytest.mark.parametrize(
    ("ending", "options", "state"),
    [("exit 3", ["--mem=1000M", "-t600"], "FAILED"), ("", ["--mem=300M", "-t30"], "COMPLETED")],
)
def test_failed_jobs_and_small_requests_get_no_such_advice(jobs, ending, options, state):
    job = jobs.run(f"{jobs.plain} 2100; {ending}", *options)
    assert (job["slurm"]["state"], job.rules, job["sbatch"]) == (state, [], [])
    assert ("State: failed, exit code 3" in job.box) == (state == "FAILED")


def test_many_tiny_steps_are_summed_up(jobs):
    job = jobs.run(f"for i in $(seq 20); do srun {jobs.phases} 0 20; done", "-N1", "-n2")
    assert job.output.count(RUN_BOX) == 3 and "sums up 17 short runs" in job.box
    assert (job["run_count"], job["steps"], job.rules[0]) == (20, 20, "short_steps")
    assert len(jobs.cluster.reports(job.id)) == 20
    assert 3600 * job["core_hours"] * job["analysed_share"] == pytest.approx(run_seconds(jobs, job))


def test_spinning_in_mpi_is_not_useful(jobs):
    """Rank 1 waits in MPI_Finalize, where MPICH spins. CPU time alone would call that efficient."""
    job = jobs.run(f"srun {jobs.phases} 0 300 0 2500", "-N1", "-n2")
    assert job.seconds("load_imbalance") == pytest.approx(2.5, abs=0.2)
    assert 3600 * job["core_hours_not_analysed"] < 0.3
    assert job.rules[0] in ("overloaded_rank", "serial_phase")
    assert job["advice"][0]["evidence"].startswith("In phases, step 0: ")


def test_mpiexec_on_one_of_two_nodes_has_the_same_figures_everywhere(jobs):
    job = jobs.run(
        f"mpiexec.mpich -launcher fork -hosts n1 -n 2 {jobs.phases} 0 2200",
        "-N2",
        "--ntasks-per-node=2",
    )
    (report,) = jobs.cluster.reports(job.id)
    later = jobs.cluster.output("popmeter", "report", job.id)
    assert report["cores"] == 2 and later in job.output
    assert job.rules[0] == "idle_cores" and job["sbatch"][:2] == ["--nodes=1", "--ntasks=2"]


def test_an_exclusive_node(jobs):
    job = jobs.run(f"srun {jobs.phases} 0 2200", "--exclusive", "-N1", "-n1")
    assert job["cores"] == 4 and job["analysed_share"] == pytest.approx(0.24, abs=0.03)
    assert job.rules[0] == "idle_cores" and "without --exclusive" in job.box


def test_overlapping_steps_share_the_hours(jobs):
    step = f"srun --overlap -n1 {jobs.phases} 0 2000"
    job = jobs.run(f"{step} & {step} & wait", "-n1")
    assert (job["cores"], job["run_count"]) == (1, 2)
    assert job["analysed_share"] == pytest.approx(1) and job.seconds("idle") == pytest.approx(
        0, abs=0.01
    )


def test_steps_on_both_nodes(jobs):
    job = jobs.run(f"srun {jobs.plain} 2000 1 50", "-N2", "-n2")
    assert [(row["steps"], row["peak_memory_bytes"] > 50 * MIB) for row in job["per_node"]] == [
        (1, True)
    ] * 2
    assert job["cpu_s"] == pytest.approx(job.own_cpu_s, abs=0.15) and job["steps"] == 1


def test_a_step_that_is_switched_off_still_counts(jobs):
    job = jobs.run(f"srun --popmeter=off {jobs.phases} 0 2000", "-n1")
    assert job["run_count"] == 0 and job["cpu_s"] == pytest.approx(job.own_cpu_s, abs=0.15)


def test_an_allocation_whose_first_node_runs_nothing(jobs):
    cluster = jobs.cluster
    output = cluster.output("salloc", "-N2", "-n2", "srun", "-N1", "-n1", "-wn2", jobs.plain, 2200)
    cluster.settle()
    job = Job(cluster.last_job(), output, jobs.account(cluster.last_job()))
    assert_adds_up(job.account)
    assert JOB_BOX not in output and (job["slurm"]["state"], job["slurm"]["batch"]) == (
        "COMPLETED",
        False,
    )
    assert job["cpu_s"] == pytest.approx(job.own_cpu_s, abs=0.15)
    assert 2.2 < job["elapsed_s"] < 3.5 and job.rules == ["idle_cores"]


def test_a_heterogeneous_job_is_one(jobs):
    script = "#SBATCH -N1 -n1\n#SBATCH hetjob\n#SBATCH -N1 -n3\n"
    script += f"srun --het-group=1 -n1 {jobs.phases} 0 2200"
    job = jobs.run(script + f"\nsrun --het-group=0,1 {jobs.plain} 100")
    assert (job["cores"], job["nodes"], job["run_count"], job["status"]) == (4, 2, 1, "complete")
    assert job["sbatch"] == [] and len(job["per_node"]) == 2
    second = str(int(job.id) + 1)
    assert jobs.account(second)["job"]["id"] == jobs.account(f"{job.id}+1")["job"]["id"] == job.id
    listed = [row["job"]["id"] for row in jobs.cluster.get("/api/v1/jobs")["jobs"]]
    assert job.id in listed and second not in listed


def test_a_thread_alone_on_its_core_occupies_both_of_its_cpus(prefix, lab):
    node = "Sockets=1 CoresPerSocket=2 ThreadsPerCore=2"
    with running_cluster(prefix, slurm_conf="SelectTypeParameters=CR_Core\n", node=node) as cluster:
        cluster.start_portal()
        jobs = Jobs(cluster, lab)
        job = jobs.run(f"srun -n2 -c2 {jobs.phases} 0 2000", "-N1", "-n2", "-c2")
        assert job["cores"] == 4 and job["analysed_share"] > 0.8 and "idle_cores" not in job.rules
        job = jobs.run(f"{jobs.plain} 2200", "-N1", "-n1", "-c4")
        assert job.seconds("useful") == pytest.approx(2 * job.own_cpu_s, abs=0.2)
        assert job["sbatch"] == ["--nodes=1", "--ntasks=1", "--cpus-per-task=2"]
