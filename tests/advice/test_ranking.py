"""Which findings are chosen, in which order, and in whose words."""

import random
import re

import pytest
from judged import assert_consistent, finding, judged, plain_report, rules
from lab import TOP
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
    scopes = "(anonymous namespace)::Foam::GAMGSolver<Foam::Field<double>, Foam::lduMatrix>::"
    cause["name"] = f"{scopes}Vcycle::smooth"
    assert "of Vcycle::smooth at" in finding(judged(lab, report), "overloaded_rank")["next_step"]


def test_waiting_within_uneven_steps_is_put_down_to_the_imbalance(lab):
    calls = [{"name": "MPI_Sendrecv", "kind": "send", "count": 1000, "time_s": 96, "bytes": 10**6}]
    split = {"method": "collectives", "exact": False, "bound": True}
    report = plain_report([74.0, 30.0], calls=calls, split=split)
    report["regions"][0]["ideal_s"] = 74
    report["regions"][0]["efficiency"] |= {"serialization": 1, "transfer": 0.74}
    concluded = judged(lab, report)
    assert rules(concluded) == ["overloaded_rank"]
    assert_consistent(concluded, lab.popmeter("report", "made.json").stdout)


def test_slow_collectives_of_a_few_bytes_are_not_told_to_send_less(lab):
    call = {"name": "MPI_Allreduce", "kind": "collective", "count": 2 * 10**6, "time_s": 100}
    sizes = [{"kind": "collective", "min_bytes": 8, "max_bytes": 15, "count": 2 * 10**6}]
    calls = [call | {"bytes": 16 * 10**6, "operation_s": 90}]
    report = plain_report([50.0, 50.0], calls=calls, message_sizes=sizes)
    report["regions"][0]["ideal_s"] = 52
    assert rules(judged(lab, report)) == ["small_messages"]


def test_no_hour_is_blamed_twice_whatever_the_figures(lab):
    chance = random.Random(14)
    for _ in range(40):
        report = plain_report([chance.uniform(1, 100) for _ in range(4)], per_node=2)
        report["time"] = {"io_s": chance.uniform(0, 100)}
        report["calls"] = [
            {"name": kind, "kind": kind, "count": 10 ** chance.randint(1, 8), "bytes": 10**6}
            | {"time_s": chance.uniform(0, 200)}
            for kind in ("send", "poll", "collective")
        ]
        assert_consistent(judged(lab, report), lab.popmeter("report", "made.json").stdout)


@pytest.mark.parametrize(
    "count, wanted", [(10**7, "small_messages"), (12 * 10**5, "communication")]
)
def test_small_messages_are_blamed_only_for_time_that_they_can_take(lab, count, wanted):
    calls = [{"name": "MPI_Send", "kind": "send", "count": count, "time_s": 100, "bytes": count}]
    sizes = [{"kind": "point_to_point", "min_bytes": 1, "max_bytes": 1, "count": count}]
    report = plain_report([50.0, 50.0], calls=calls, message_sizes=sizes)
    assert rules(judged(lab, report)) == [wanted]


@pytest.mark.parametrize(
    "split, word, verdict, rule",
    [
        (
            {"exact": True, "bound": False, "sampled": 5000},
            "poor  exact",
            "data transfer",
            "transfer",
        ),
        ({"exact": False, "bound": False}, "poor  estimate", "data transfer", "transfer"),
        ({"exact": False, "bound": True}, "0.50 to 1.00", "communication", "communication"),
        ({"exact": False}, "0.50 to 1.00", "communication", "communication"),
    ],
)
def test_a_bound_on_transfer_is_not_taken_for_transfer(lab, split, word, verdict, rule):
    calls = [{"name": "MPI_Alltoall", "kind": "collective", "count": 10**6, "time_s": 100}]
    split = {"method": "collectives", "collectives": 5000, "sampled": 600} | split
    report = plain_report([50.0, 50.0], calls=calls, split=split)
    report["regions"][0]["ideal_s"] = 50
    report["regions"][0]["efficiency"] |= {"serialization": 1, "transfer": 0.5}
    assert rules(judged(lab, report)) == [rule]
    box = lab.popmeter("report", "made.json").stdout
    assert word in box and f"the main loss is {verdict}." in box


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


def test_the_manual_has_every_rule_and_a_working_example(lab):
    manual = (TOP / "docs/advice.md").read_text()
    names = re.findall(r'{"(\w+)", \w+_RUN,', (TOP / "reporter/analysis/advice.c").read_text())
    assert names and [name for name in names if f"| `{name}` |" not in manual] == []
    (lab.folder / "site.conf").write_text(re.search(r"(?s)```ini\n(.*?)```", manual)[1])
    slow = plain_report([50.0, 50.0, 100.0, 100.0], per_node=2)
    (found,) = judged(lab, slow, "--config", "site.conf")["advice"]
    assert f"title = {found['title']}" in manual and f"link = {found['link']}" in manual


@pytest.mark.parametrize("name", ["complete", "minimal", "partial-n1", "large"])
def test_any_report_can_be_judged_twice(lab, name):
    (lab.folder / "empty.conf").touch()
    report = large_report() if name == "large" else sample(name)
    once = judged(lab, report, "--config", "empty.conf")
    twice = judged(lab, once, "--config", "empty.conf")
    for key in ("verdict", "advice", "placement", "rank_order"):
        assert twice[key] == once[key]
    for found in once["advice"]:
        assert len(found["evidence"]) <= 130 and len(found["next_step"]) <= 130
