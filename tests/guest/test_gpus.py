"""Made-up GPUs under a newer Slurm, with its cgroups."""

import pytest
from jobs import JOB_BOX
from made_gpus import NVML_INDEX, own_busy_s


@pytest.mark.parametrize("variant", ["configless", "no prolog"])
def test_one_of_two_gpus_is_used(machine, site, slurm, variant):
    machine.output("""for i in 0 1 2 3; do mknod /dev/nvidia$i c 195 $i; done
        mkdir -m 1777 /dev/shm/made-gpus; ldconfig
        echo 'Name=gpu File=/dev/nvidia[0-3]' >/etc/slurm/gres.conf
        echo ConstrainDevices=yes >>/etc/slurm/cgroup.conf
        sed -i 's/^NodeName=g1/& Gres=gpu:4/' /etc/slurm/slurm.conf""")
    slurm.configure("GresTypes=gpu", *["PrologFlags=RunInJob"] * (variant == "no prolog"))
    if variant == "configless":
        slurm.make_configless()
    files = site.files()
    job = slurm.submit(f"srun use-gpu {NVML_INDEX[0]} 100 6", "-n1 --gpus=2")
    slurm.wait_for_output(job, JOB_BOX)
    slurm.wait()
    account = site.account(job)
    used, unused = account["per_gpu"]
    assert (account["slurm"]["gpus"], account["gpus_unused"], unused["busy_s"]) == (2, 1, 0)
    output = slurm.output_so_far(job)
    assert used["busy_s"] == pytest.approx(own_busy_s(output), abs=1.5) and used["processes"] == 1
    assert "Only 1 of the 2 GPUs was used" in output
    assert slurm.node_state() == "idle"
    site.assert_cleaned_up(files)
