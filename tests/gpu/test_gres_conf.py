"""What is made of a site's gres.conf, as people write it."""

import json

import pytest

pytestmark = [pytest.mark.untimed, pytest.mark.asan]

LISTED, BY_FILE, BY_VENDOR = range(3)
TWO = "/dev/nvidia2,/dev/nvidia3"


@pytest.mark.parametrize(
    "text, files, order",
    [
        ("Name=gpu File=/dev/nvidia[2-3]", TWO, LISTED),
        ('\r\n  name = GPU  type="a b" FILE="/dev/nvidia[2,3]" # File=/dev/x\r\n', TWO, LISTED),
        ("Name=gpu \\\n File=/dev/nvidia2\nName=shard File=/dev/x\nInclude more.conf", TWO, LISTED),
        (
            "NodeName=g[01-06] Name=gpu File=/dev/nvidia0\n"
            "NodeName=c1,g[07-09] Name=gpu File=/dev/nvidia[2-3]",
            TWO,
            LISTED,
        ),
        ("Name=gpu MultipleFiles=/dev/dri/card1,/dev/dri/renderD128", "/dev/dri/card1", LISTED),
        ("AutoDetect=nvml", "", BY_VENDOR),
        ("Name=gpu File=/dev/nvidia[2-3]\nAutoDetect=NVML", TWO, BY_VENDOR),
        ("NodeName=g07 AutoDetect=nvidia\nAutoDetect=nvml", "", BY_FILE),
        (
            "NodeName=g07 AutoDetect=off Name=gpu File=/dev/nvidia[2-3]\nAutoDetect=nvml",
            TWO,
            LISTED,
        ),
        ('Include gres.conf\n=\n"\nFile', "", BY_VENDOR),
    ],
)
def test_the_files_and_their_order(lab, text, files, order):
    (lab.folder / "slurm.conf").write_text("ClusterName=lab\nSlurmctldHost=localhost\n")
    (lab.folder / "gres.conf").write_text(text, newline="")
    (lab.folder / "more.conf").write_text("Name=gpu File=/dev/nvidia3\n")
    describe = lab.prefix / "lib/popmeter/popmeter-describe"
    done = lab.bare([describe, "--gres", "g07"], SLURM_CONF=str(lab.folder / "slurm.conf"))
    assert json.loads(done.stdout) == {"files": files, "order": order}, done.stderr
