"""The plugin holds up no step and no node, and leaves nothing behind."""

from guest.deployment import BOX
from guest.slurm import USER
from jobs import JOB_BOX

SIX_STEPS = "for i in $(seq 6); do srun app; done"


def test_snapshots_do_not_drain_the_node(machine, site, slurm):
    site.take_snapshots(60)
    files = site.files()
    run = machine.run("srun true", user=USER)
    slurm.wait()
    assert slurm.node_state() == "idle"
    assert (run.status, run.stdout, run.stderr) == (0, "", "")
    site.assert_cleaned_up(files)


def test_no_process_of_ours_is_in_the_cgroups_of_a_job(machine, site, slurm):
    site.take_snapshots(60)
    files = site.files()
    job = slurm.submit("srun app 0 stay")
    slurm.wait_for_output(job, "ranks 2")
    rank_cgroup = machine.output("cut -d: -f3 /proc/$(pgrep -n -x app)/cgroup")
    job_cgroup, _ = rank_cgroup.split("/step_")
    assert [entry for entry in site.processes() if f"{job_cgroup}/" in f"{entry[-1]}/"] == []

    slurm.cancel(job)
    slurm.wait()
    assert slurm.node_state() == "idle"
    site.assert_one_run(job, "partial")
    site.assert_cleaned_up(files)


def test_a_prolog_that_runs_in_the_job(site, slurm):
    slurm.configure("PrologFlags=RunInJob")
    site.take_snapshots(60)
    files = site.files()
    job = slurm.submit("srun app")
    output = slurm.job_output(job)
    assert output.count(BOX) == 1, output
    site.assert_one_run(job, "complete")
    assert site.account(job)["run_count"] == 1 and JOB_BOX in slurm.output_so_far(job)
    assert slurm.node_state() == "idle"
    site.assert_cleaned_up(files)


def run_six_steps(slurm):
    """Each step needs all CPUs of the job, so none can start before the last has let them go."""
    job = slurm.submit(SIX_STEPS)
    output = slurm.job_output(job)
    assert output.count("ranks 2") == 6 and "sums up 3 short runs" in output, output
    assert [line for line in output.splitlines() if "step creation" in line] == []
    return job


def assert_six_reports(site, job):
    found = sorted((report["job"]["step"], report["status"]) for report in site.delivered(job, 6))
    assert found == [(str(step), "complete") for step in range(6)]


def test_no_step_waits_for_the_one_before(site, slurm):
    assert_six_reports(site, run_six_steps(slurm))


def test_no_step_waits_for_a_slow_portal(machine, site, slurm):
    # The kernel still accepts connections for a frozen portal, and they get no answer.
    machine.output("systemctl freeze popmeter-portal")
    job = run_six_steps(slurm)
    machine.output("systemctl thaw popmeter-portal")

    def all_arrived():
        # What the timer does every five minutes.
        machine.run("systemctl start popmeter-send.service")
        return len(site.get(f"/api/v1/runs?job={job}")["runs"]) >= 6

    machine.wait_for(all_arrived, "the spooled reports")
    assert_six_reports(site, job)
