"""With cgroups Slurm suspends a step by freezing it. See tests/slurm/test_suspend.py."""

import time

import pytest
from guest.slurm import USER

FROZEN = "grep -rqs --include=cgroup.events 'frozen 1' /sys/fs/cgroup"


@pytest.mark.accuracy
def test_the_time_in_the_freezer_is_left_out(machine, site, slurm):
    # The shell takes Slurm's SIGTSTP, so the ranks run on until they are frozen.
    job = slurm.submit("LD_LIBRARY_PATH=/opt/popmeter/lib srun sh -c 'sleeper wait; true'")
    slurm.wait_for_output(job, "in wait")
    machine.output(f"scontrol suspend {job}")
    machine.wait_for(lambda: machine.run(FROZEN).status == 0, "the freezer")
    time.sleep(8)
    machine.output(f"scontrol resume {job}")
    slurm.wait()
    report = site.assert_one_run(job, "complete")
    awake = max(float(machine.output(f"cat awake.{rank}", user=USER)) for rank in (0, 1))
    assert report["regions"][0]["elapsed_s"] == pytest.approx(awake, abs=0.7)
    assert slurm.node_state() == "idle"
