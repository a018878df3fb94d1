"""Runs the commands of docs/tutorial.md: LAMMPS's balance example with balancing off and on."""

import json
import os
import re

import pytest
from judged import finding, rules
from lab import TOP

pytestmark = [pytest.mark.accuracy, pytest.mark.slow]

TUTORIAL = (TOP / "docs/tutorial.md").read_text()
WORK = "Pair|Neigh|Modify"


def own_imbalance(output):
    """For each run, the share of its time by which LAMMPS's busiest rank exceeded the mean."""
    for part in output.split("Loop time of ")[1:]:
        rows = re.findall(rf"(?m)^(?:{WORK}) *\| *\S+ *\| *(\S+) *\| *(\S+)", part)
        assert len(rows) == 3
        yield sum(float(most) - float(mean) for mean, most in rows) / float(part.split()[0])


def blamed_share(report):
    if "overloaded_rank" not in rules(report):
        return 0
    return finding(report, "overloaded_rank")["core_hours"] / report["core_hours"]


def test_the_tutorial(lab):
    script = "".join(re.findall(r"(?s)```sh\n(.*?)```", TUTORIAL))
    # The tutorial's two cores may be hardware threads of one here.
    env = {
        "PATH": f"{lab.prefix}/bin:{os.environ['PATH']}",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }
    run = lab.bare(["sh", "-ec", script], 300, **env)
    assert run.status == 0, run.stderr
    before, profile, after = (
        json.loads((lab.folder / f"{name}.json").read_text())
        for name in ("before", "profile", "after")
    )
    uneven, _, even = own_imbalance(run.stdout)

    found = finding(before, "overloaded_rank")
    assert found["evidence"].startswith("Rank 0 worked")
    assert "load balancing. popmeter run --profile" in found["next_step"]
    assert abs(blamed_share(before) - uneven) < 0.08
    # With one rank idle, no other loss can be as large as one of over a third.
    assert rules(before)[0] == "overloaded_rank" or uneven < 1 / 3

    assert "PairLJCut::compute" in finding(profile, "overloaded_rank")["next_step"]
    assert "PairLJCut::compute" in (lab.folder / "profile.html").read_text()

    # No finding, unless LAMMPS's own timers say that the machine held one rank up.
    assert after["regions"][0]["elapsed_s"] > 0.5, "too short for any advice"
    assert blamed_share(after) <= even + 0.05
    assert "load_balance dropped" in run.stdout and run.stdout.endswith("exit status 1\n")

    for heading in ("Load imbalance: one rank is overloaded", "what causes the load imbalance"):
        assert heading in TUTORIAL and heading in run.stderr
