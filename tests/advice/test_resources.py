"""Resources, counters and the time in collectives, against what the ranks measured themselves."""

import json

import pytest
from lab import launcher

pytestmark = pytest.mark.accuracy

# In the order of the program's line, each with what start and finish may add to it.
SLACK = {
    "peak_memory_bytes": 4 << 20,
    "user_s": 0.03,
    "system_s": 0.03,
    "minor_faults": 500,
    "major_faults": 20,
    "voluntary_switches": 20,
    "involuntary_switches": 20,
}


def hungry(lab, *front, **env):
    program = lab.build("mpicc.mpich", "advice/hungry.c")
    return lab.monitored([*launcher("mpich"), *front, program], **env)


def printed(run, tag):
    lines = [line.split() for line in run.stdout.splitlines()]
    return sorted([float(word) for word in words[1:]] for words in lines if words[0] == tag)


def full_text(lab):
    return " ".join(lab.popmeter("report", "--full", lab.output).stdout.split())


def test_resources_software_counters_and_waiting(lab):
    run = hungry(lab, POPMETER_COUNTERS="software")
    resources = run.report["resources"]
    usage = dict(zip(["rank", *SLACK], zip(*printed(run, "usage"))))
    for key, slack in SLACK.items():
        own = usage[key]
        wanted = {"min": min(own), "max": max(own), "mean": sum(own) / 2, "total": sum(own)}
        assert {name: resources[key][name] for name in wanted} == pytest.approx(
            wanted, abs=2 * slack
        ), key
    for key in ("peak_memory_bytes", "minor_faults", "voluntary_switches"):
        assert resources[key]["max_rank"] == 1

    # The software events count nanoseconds on a CPU, twice, and page faults.
    assert resources["counters"] == {"scope": "whole_run", "events": "software", "reason": None}
    assert resources["instructions_per_cycle"] == pytest.approx(1, abs=0.05)
    assert resources["cache_misses"]["max"] == pytest.approx(usage["minor_faults"][1], abs=500)
    assert "cover the whole run, time in MPI included. They are software events" in full_text(lab)

    stays = [seconds for _, seconds in printed(run, "barrier")]
    (barrier,) = run.report["calls"]
    assert barrier["operation_s"] == pytest.approx(2 * sum(stays[::2]), abs=0.02 * sum(stays))
    assert barrier["wait_s"] + barrier["operation_s"] == pytest.approx(sum(stays), rel=0.02)
    assert "Waiting for the last rank" in full_text(lab) and "Both are exact." in full_text(lab)


@pytest.mark.parametrize("cause", ["switched off", "forbidden"])
def test_counters_that_are_not_measured_have_a_reason(lab, cause):
    if cause == "forbidden":
        run, reason = hungry(lab, lab.build("gcc", "profile/forbid.c")), "is not allowed here"
    else:
        run, reason = hungry(lab, POPMETER_COUNTERS="off"), "POPMETER_COUNTERS is off"
    resources = run.report["resources"]
    for key in ("cycles", "instructions", "cache_misses", "instructions_per_cycle"):
        assert resources[key] is None
    assert reason in resources["counters"]["reason"] and run.warnings() == []
    assert f"not measured, since {resources['counters']['reason']}." in full_text(lab)
    assert resources["user_s"]["total"] > 0


def test_hardware_counters_give_figures_or_a_reason(lab):
    resources = hungry(lab).report["resources"]
    assert resources["counters"]["events"] == "hardware"
    assert bool(resources["cycles"]) != bool(resources["counters"]["reason"]), json.dumps(resources)
