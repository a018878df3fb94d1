"""Jobs with GPUs on a real Slurm, whose GRES are made up and read through the stand-in NVML."""

import json
import re
import subprocess

import pytest
from cluster import running_cluster
from jobs import JOB_BOX, Job, Jobs, assert_adds_up
from lab import wait_for
from made_gpus import GIB, NVML_INDEX, USE_GPU, build_nvml, own_busy_s

pytestmark = pytest.mark.untimed

STATE = "/dev/shm/made-gpus"
FIRST, SECOND = NVML_INDEX[:2]


@pytest.fixture(scope="module")
def cluster(prefix):
    options = {"slurm_conf": "GresTypes=gpu,shard\n", "node": "CPUs=4 Gres=gpu:4,shard:8"}
    with running_cluster(prefix, gpus=4, **options) as running:
        running.start_portal()
        yield running


class GpuJobs(Jobs):
    def __init__(self, cluster, lab):
        super().__init__(cluster, lab)
        self.use = cluster.share(USE_GPU)
        self.nvml = cluster.share(build_nvml(lab.programs))
        cluster.configure(gpu={"nvml_library": self.nvml})
        for host in ("n1", "n2"):
            self.on(host, f"rm -rf {STATE}; mkdir -m 1777 {STATE}")

    def on(self, host, script):
        return self.cluster.output("sh", "-c", script, user="root", host=host)

    def submit(self, script, *options, **keywords):
        script = script.replace("use-gpu", self.use)
        return self.cluster.submit(script, *(options or ["--gpus=1"]), **keywords)

    def finished(self, job):
        self.cluster.settle()
        wait_for(lambda: JOB_BOX in self.cluster.job_output(job), 30)
        account = self.account(job)
        assert_adds_up(account)
        return Job(job, self.cluster.job_output(job), account)

    def run(self, script, *options, **keywords):
        return self.finished(self.submit(script, *options, **keywords))

    def samplers(self):
        return self.on("n1", "pgrep -f '[p]opmeter-collect gpus' || true").split()


@pytest.fixture
def jobs(cluster, lab):
    jobs = GpuJobs(cluster, lab)
    yield jobs
    for user in ("alice", "bob"):
        cluster.output("scancel", "--user", user, user="root")
    cluster.settle()
    assert cluster.output("sinfo", "-h", "--list-reasons") == "", "a node was drained"
    assert cluster.leftovers() == []
    wait_for(lambda: not jobs.samplers())


@pytest.mark.accuracy
def test_a_job_that_uses_one_of_its_two_gpus_loses_half(jobs):
    job = jobs.run(f"srun use-gpu {FIRST} 100 8", "-wn1", "-c4", "--gres=gpu:2")
    used, unused = job["per_gpu"]
    assert job["gpu_hours"] == pytest.approx(2 * job["elapsed_s"] / 3600)
    assert job["gpu_hours_lost"] / job["gpu_hours"] == pytest.approx(0.5, abs=0.05)
    assert used["busy_s"] == pytest.approx(own_busy_s(job.output), abs=0.05 * job["elapsed_s"])
    assert [(gpu["index"], gpu["processes"]) for gpu in (used, unused)] == [(0, 1), (1, 0)]
    assert used["peak_memory_bytes"] == 1.5 * GIB

    verdict = r"Poor: (4[5-9]|50)% of the GPU-hours were used; the main loss is unused GPUs\."
    assert re.fullmatch(verdict, job["verdict"]) and job.rules == ["idle_gpu"]
    for text in (job.box, " ".join(jobs.show(job.id).split())):
        assert re.search(verdict + r".* GPUs idle \S+ 5[0-5]%", text)
        assert "Only 1 of the 2 GPUs was used" in text and "#SBATCH --gpus=1" in text
    assert "Stand-in X100" in jobs.show(job.id) and re.search(r"% +GPU 0\.00", jobs.show())
    (row,) = jobs.cluster.get(f"/api/v1/jobs?finding=idle_gpu&job={job.id}")["jobs"]
    assert row["gpu_hours_lost"] == pytest.approx(job["gpu_hours_lost"])


def test_all_ranks_on_device_0(jobs):
    job = jobs.run(f"srun use-gpu {FIRST} 25 3", "-wn1", "-n4", "--gres=gpu:4")
    assert "Only 1 of the 4 GPUs was used. The 4 processes on n1 all chose device 0." in job.box
    assert "--gpus-per-task=1" in job.box and job["sbatch"] == []


@pytest.mark.accuracy
def test_two_jobs_on_a_node_get_their_own_gpus_whatever_their_environment_says(jobs):
    other = jobs.submit(f"use-gpu {FIRST} 100 8", "-wn1", "--gpus=1", user="bob")
    wait_for(lambda: "use" in jobs.on("n1", f"ls {STATE}"))
    script = "SLURM_JOB_GPUS=0 SLURM_STEP_GPUS=0 CUDA_VISIBLE_DEVICES=0 srun sleep 2.5"
    job = jobs.run(script, "-wn1", "--gpus=1", SLURM_JOB_GPUS="0")
    (gpu,) = job["per_gpu"]
    assert (gpu["index"], gpu["uuid"][6], gpu["busy_s"]) == (1, str(SECOND), 0)
    assert "The GPU was never used" in job.box and "no process opened it" in job.box
    theirs = jobs.cluster.get(f"/api/v1/jobs/{other}")
    assert theirs["verdict"].startswith("Good") and theirs["advice"] == []


@pytest.mark.accuracy
def test_the_gpus_of_a_node_that_runs_nothing_are_lost_and_later_steps_go_on(jobs):
    step = f"srun -N1 -n1 -wn2 use-gpu {FIRST} 100 1.2"
    job = jobs.run(f"{step}; sleep 1; {step}", "-N2", "--gres=gpu:1")
    idle, used = job["per_gpu"]
    assert (idle["host"], idle["busy_s"], used["host"]) == ("n1", 0, "n2")
    assert -0.8 < used["busy_s"] - own_busy_s(job.output) < 0.6
    assert job["gpu_hours_not_measured"] < 0.05 * job["gpu_hours"]

    job = jobs.run(f"use-gpu {FIRST} 100 3", "-N2", "--gres=gpu:1")
    assert (job["gpus"], job["gpus_unused"], len(job["per_gpu"])) == (2, 1, 1)


def test_a_lone_srun_reaches_the_portal(jobs):
    jobs.cluster.output("srun", "-N2", "--gres=gpu:2", jobs.use, FIRST, 100, 2.5)
    jobs.cluster.settle()
    account = jobs.account(jobs.cluster.last_job())
    assert (account["slurm"]["gpus"], account["gpus_unused"], account["sbatch"]) == (
        4,
        2,
        ["--gpus=2"],
    )


def test_a_job_without_gpus_starts_no_sampler(jobs):
    job = jobs.run("srun true; sleep 0.3", "-wn1", SLURM_JOB_GPUS="0,1")
    assert "gpu_hours" not in job.account and "GPU" not in job.box
    assert jobs.on("n1", f"ls {STATE}") == ""


@pytest.mark.parametrize(
    "before, script, option, reason",
    [
        (f"echo mig >state.{FIRST}", "sleep 0.5", "--gpus=1", "a MIG slice"),
        (f"echo lost >state.{FIRST}", "sleep 0.5", "--gpus=1", "no driver shows the device"),
        ("echo error >state.init", "sleep 0.5", "--gpus=1", "NVML could not be loaded"),
        ("echo hang >state.init", "srun true; srun true", "--gpus=1", "did not answer"),
        ("true", f"use-gpu {SECOND} 100 2.5", "--gpus=1", "a GPU that was not given to it"),
        ("true", f"use-gpu {FIRST} 100 0.5", "--gres=shard:1", "as shards or by MPS"),
        (f"echo 100 >use.{FIRST}.1", "sleep 0.5", "--gpus=1", "another job or program"),
    ],
    ids=["mig", "lost", "no-driver", "hang", "another-gpu", "shard", "intruder"],
)
def test_what_is_not_the_jobs_own_is_not_measured(jobs, before, script, option, reason):
    jobs.on("n1", f"cd {STATE}; {before}")
    sampler_started = f"until [ -e {STATE}/calls ]; do sleep 0.02; done"
    job = jobs.run(f"{sampler_started}; {script}", "-wn1", "-c4", option)
    assert reason in job["gpus_not_measured_because"] and reason in job.box
    assert (
        job["gpu_hours_not_measured"] == job["gpu_hours"] and job["slurm"]["state"] == "COMPLETED"
    )
    assert (job["main_loss"], job["advice"]) == (None, [])
    assert len(jobs.on("n1", f"cat {STATE}/calls").split()) == 1


@pytest.mark.accuracy
def test_ranks_that_sleep_beside_a_busy_gpu_are_not_blamed(jobs, lab):
    program = jobs.cluster.share(lab.build("mpicc.mpich", "gpu/sleeps.c"))
    script = f"use-gpu {FIRST} 100 8 & srun -n1 -c4 {program}; wait"
    job = jobs.run(script, "-wn1", "-c4", "--gpus=1")
    (report,) = jobs.cluster.reports(job.id)
    assert job["verdict"].startswith("Good") and job["advice"] == [] and job["efficiency"] < 0.2
    assert report["advice"] == [] and report["main_loss"] is None
    assert "No verdict: the cores may be waiting for GPUs" in job.output


def test_a_running_job_in_top_and_prometheus(jobs):
    job = jobs.submit(f"srun use-gpu {FIRST} 70 60", "-N2", "--gres=gpu:2")

    def top(*words, **keywords):
        return jobs.cluster.output("popmeter", "top", "--once", *words, **keywords)

    def busy_now():
        rows = json.loads(top("--job", job, "--format", "json"))["gpus"]
        return {(row["host"], row["index"]): row["busy"] for row in rows}

    wait_for(lambda: "use" in jobs.on("n2", f"ls {STATE}"))
    wait_for(lambda: busy_now() == {("n1", 0): 0.7, ("n1", 1): 0, ("n2", 0): 0.7, ("n2", 1): 0})
    text = top("--job", job)
    assert re.search(rf"GPUs of job {job} +\S+ GPU-hours used, \S+ lost", text)
    assert re.search(r"n2:0 +70% .* 1 +1.50 GiB +250 W", text)
    assert "n1:1" in top(host="n1", SLURM_JOB_ID=job) and "GPU" not in top(host="n1", user="bob")

    metrics = top("--format", "prometheus", host="n2", user="root") + "\n"
    assert f'popmeter_gpu_busy_ratio{{gpu="0",slurm_job="{job}",host="n2"}} 0.7\n' in metrics
    assert metrics.count("\npopmeter_gpu_idle_seconds_total{") == 2
    subprocess.run(["promtool", "check", "metrics"], input=metrics.encode(), check=True)
    wait_for(lambda: jobs.account(job)["verdict"].startswith("Poor so far"))
    assert jobs.account(job)["gpus_unused"] == 2
