"""However a run ends, its box is in the job's output and its report reaches the portal."""

from guest.deployment import BOX


def assert_reported(site, slurm, job, status):
    output = slurm.job_output(job)
    site.assert_one_run(job, status)
    assert output.count(BOX) == 1, output
    assert slurm.node_state() == "idle"


def cancelled_job(slurm):
    job = slurm.submit("srun app 100 stay")
    slurm.wait_for_output(job, "ranks 2")
    slurm.cancel(job)
    return job


def test_a_cancelled_batch_job(site, slurm):
    assert_reported(site, slurm, cancelled_job(slurm), "partial")


def test_a_run_that_is_out_of_memory(site, slurm):
    job = slurm.submit("srun --kill-on-bad-exit app 100 grow", "-n2 --mem=300M")
    assert "oom_kill" in slurm.job_output(job)
    assert_reported(site, slurm, job, "partial")


def test_a_finished_run_with_a_private_dev_shm(machine, site, slurm):
    slurm.make_tmp_private()
    machine.output("touch /dev/shm/of-the-node")
    job = slurm.submit("test ! -e /dev/shm/of-the-node && srun app")
    assert "ranks 2" in slurm.job_output(job), "the job sees the node's /dev/shm"
    assert_reported(site, slurm, job, "complete")


def test_a_cancelled_run_with_a_private_dev_shm(site, slurm):
    slurm.make_tmp_private()
    assert_reported(site, slurm, cancelled_job(slurm), "partial")
