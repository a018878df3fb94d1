"""Which findings are chosen, in which order, and in whose words."""

import pytest
from judged import finding, judged, plain_report, rules
from made_reports import large_report, sample

pytestmark = pytest.mark.asan


def troubled():
    """Of the time, 20% goes to imbalance, 25% to I/O, 15% to serialization, 12% to serial code."""
    report = plain_report([60.0, 20.0], time={"io_s": 50})
    report["regions"][0] |= {
        "ideal_s": 75,
        "openmp": {"threads": 2, "useful_s": 28, "offered_s": 28},
    }
    return report


def test_the_three_costliest_come_in_order(lab):
    report = judged(lab, troubled())
    assert rules(report) == ["io", "overloaded_rank", "serialization"]
    shares = [found["core_hours"] / report["core_hours"] for found in report["advice"]]
    assert shares == pytest.approx([0.25, 0.2, 0.15])


def test_a_site_rewords_links_and_turns_off(lab):
    (lab.folder / "site.conf").write_text(
        "[advice.overloaded_rank]\ntitle = Schiefe Last\nnext_step = Ask us, 100%s sure.\n"
        "link = https://hpc.example.org/balance\n[advice.io]\nenabled = off\n"
    )
    report = judged(lab, troubled(), "--config", "site.conf")
    assert rules(report) == ["overloaded_rank", "serialization", "openmp_serial"]
    found = report["advice"][0]
    assert (found["title"], found["next_step"]) == ("Schiefe Last", "Ask us, 100%s sure.")
    assert found["link"] == "https://hpc.example.org/balance"
    assert found["evidence"] == "Rank 0 worked 60.0 s, against a mean of 40.0 s."
    assert judged(lab, report) == report
    assert judged(lab, report, "--config", "site.conf") == report


def test_the_region_and_the_profiled_function_are_named(lab):
    report = plain_report([100.0, 20.0])
    whole = report["regions"][0]
    part = {"useful_s": {"mean": 20, "max": 55}, "elapsed_s": 56}
    report["regions"] += [whole | {"name": "loop"}, whole | part | {"name": "é" * 40}]
    cause = {"name": "force", "file": "src/pair.c", "line": 12, "share": 0.9}
    report["profile"] = {"imbalance": {"functions": [cause]}}
    found = finding(judged(lab, report), "overloaded_rank")
    assert found["evidence"].endswith(f", mostly in region {'é' * 14}....")
    assert "force at pair.c:12" in found["next_step"]


@pytest.mark.parametrize(
    "useful, per_node, wanted",
    [
        ([50.0] * 60 + [100.0] * 4, 4, "slow_node"),
        ([50.0] * 32 + [100.0] * 32, 4, "overloaded_rank"),
        ([100 - 1.2 * rank for rank in range(64)], 4, "overloaded_rank"),
        ([50.0] * 7 + [100.0], 1, "overloaded_rank"),
    ],
    ids=["one node", "half of the nodes", "a slope", "one rank a node"],
)
def test_only_a_node_that_stands_out_is_slow(lab, useful, per_node, wanted):
    assert rules(judged(lab, plain_report(useful, per_node=per_node))) == [wanted]


def test_a_deadlock_or_one_part_of_a_run_is_not_blamed_on_communication(lab):
    report = plain_report([10.0, 10.0], status="partial")
    assert rules(judged(lab, report)) == ["communication"]
    assert rules(judged(lab, report | {"ranks": 4, "coverage": {"ranks": 2}})) == []
    for row in report["per_rank"]:
        row |= {"state": "ended", "call": "MPI_Recv", "call_s": 89}
    assert rules(judged(lab, report)) == []


@pytest.mark.parametrize("name", ["complete", "minimal", "partial-n1", "large"])
def test_any_report_can_be_judged_twice(lab, name):
    (lab.folder / "empty.conf").touch()
    report = large_report() if name == "large" else sample(name)
    once = judged(lab, report, "--config", "empty.conf")
    assert judged(lab, once, "--config", "empty.conf") == once
    for found in once["advice"]:
        assert len(found["evidence"]) <= 130 and len(found["next_step"]) <= 130
