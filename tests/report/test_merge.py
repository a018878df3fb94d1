"""Merging the per-node parts of a run. The sample parts split the ranks of the complete sample."""

import copy
import json
import random
from collections import Counter

import pytest
from made_reports import measured

pytestmark = pytest.mark.asan


@pytest.fixture
def parts(reporter):
    return [reporter.sample("partial-n1"), reporter.sample("partial-n2")]


def test_parts_add_up_to_the_whole(reporter, validator, parts):
    merged, whole = reporter.json(*parts), reporter.sample("complete")
    validator.validate(merged)
    assert merged["coverage"] == {"ranks": 8, "ranges": [[0, 7]], "finished": 0, "part": None}
    assert (merged["status"], merged["split"]) == ("partial", None)
    # No part knows these, and the samples' longest calls are made up.
    unknown = ("ideal_s", "serialization", "transfer", "wait_s", "operation_s", "max_s")
    keys = "nodes regions time calls sites message_sizes per_node slowest fastest peers"
    for key in [*keys.split(), "useful_quantiles_s", "resources", "timeline", "core_hours_lost"]:
        got, wanted = (
            {k: v for k, v in measured(report[key]).items() if not k.endswith(unknown)}
            for report in (merged, whole)
        )
        assert got == pytest.approx(wanted), key
    assert merged["regions"][0]["efficiency"]["serialization"] is None


def test_order_and_repeats_do_not_matter(reporter, parts):
    stale = parts[0] | {"status": "running", "written_unix_s": 1798219999, "calls": []}
    older = parts[1] | {"written_unix_s": 1798218001, "calls": []}
    wanted = reporter.json(*parts)
    assert reporter.json(older, parts[1], stale, parts[0], parts[0]) == wanted
    assert reporter.json(parts[0], stale, parts[1], older) == wanted


@pytest.mark.parametrize(
    ("statuses", "finished", "wanted"),
    [
        (("running", "running"), (0, 0), "running"),
        (("running", "partial"), (0, 0), "partial"),
        (("partial", "partial"), (4, 3), "partial"),
        (("partial", "partial"), (4, 4), "complete"),
    ],
)
def test_status(reporter, parts, statuses, finished, wanted):
    for index, part in enumerate(parts):
        part["status"], part["coverage"]["finished"] = statuses[index], finished[index]
    assert reporter.json(*parts)["status"] == wanted


def test_the_complete_report_replaces_the_parts(reporter, parts):
    whole = reporter.sample("complete") | {"run_id": parts[0]["run_id"]}
    assert reporter.json(parts[0], whole, parts[1]) == reporter.json(whole)


def test_parts_of_different_worlds_are_refused(reporter, parts):
    assert "not parts of one run" in reporter.refusal(parts[0], parts[1] | {"ranks": 9})


def test_a_region_of_one_node_is_over_its_ranks(reporter, parts):
    parts[1]["regions"][1]["name"] = "output"
    regions = {region["name"]: region for region in reporter.json(*parts)["regions"]}
    assert [regions[name]["ranks"] for name in ("Global", "solve", "output")] == [8, 4, 4]
    wanted = measured(parts[1]["regions"][1]["efficiency"])
    assert measured(regions["output"]["efficiency"]) == pytest.approx(wanted)


def test_a_node_that_died_early_leaves_the_later_bins(reporter, parts):
    for part, elapsed in zip(parts, (64, 32)):
        part["regions"][0]["elapsed_s"] = elapsed
        busy = {"useful_mean_s": elapsed / 64, "useful_max_s": elapsed / 64}
        part["timeline"] = {"bin_s": elapsed / 64, "bins": [busy] * 64}
    bins = reporter.json(*parts)["timeline"]["bins"]
    assert [row["parallel"] for row in bins] == pytest.approx([1] * 32 + [0.5] * 32)


def test_many_nodes_keep_the_row_limits_and_the_stuck_rank(reporter, validator, parts):
    nodes, many = 300, []
    for node in range(nodes):
        part = parts[0] | copy.deepcopy({key: parts[0][key] for key in ("per_rank", "per_node")})
        first = 4 * node
        part["ranks"] = 4 * nodes + 4
        part["coverage"] = {"ranks": 4, "ranges": [[first, first + 3]], "part": f"n{node}"}
        part["per_node"][0] |= {"host": f"n{node}", "first_rank": first}
        for row in part["per_rank"]:
            row["rank"] += first
            row["call"] = "MPI_Recv" if row["rank"] == 777 else "MPI_Barrier"
        many.append(part)
    random.Random(1).shuffle(many)
    text = reporter.text("--format", "json", *many)
    merged = json.loads(text)
    validator.validate(merged)
    assert len(merged["per_rank"]) <= 1024 and len(merged["per_node"]) <= 256
    assert sum(row["count"] for row in merged["per_rank"]) == 1200
    assert sum(row["count"] for row in merged["per_node"]) == merged["nodes"] == nodes
    pair = [row["useful_s"] for row in parts[0]["per_rank"][:2]]
    wanted = {"rank": 0, "count": 2, "useful_s": sum(pair) / 2, "useful_max_s": max(pair)}
    assert pair[0] != pair[1] and wanted.items() <= merged["per_rank"][0].items()
    assert merged["peers"] is None
    box = reporter.text(merged)
    assert "ranks 0-1199 of 1,204" in box
    assert "rank 777 in MPI_Recv" in box and "ranks 0-776,778-1199 in MPI_Barrier" in box


def test_parts_that_hold_only_groups_merge_where_their_ranks_stood(reporter, validator, parts):
    for index, part in enumerate(parts):
        first = 4 * index
        waiting = {"state": "ended", "call": "MPI_Recv", "count": 4, "ranges": [[first, first + 3]]}
        part |= {"ranks": 4096, "per_rank": [{"rank": first, "count": 4, "useful_s": 1}]}
        part["standing"] = [waiting | {"shortest_s": 10 + index, "longest_s": 20 + index}]
    merged = reporter.json(*parts)
    validator.validate(merged)
    assert "ranks 0-7 in MPI_Recv for 10.0 s to 21.0 s" in reporter.text(merged)


@pytest.fixture
def profiled_parts(reporter):
    """Two nodes that differ in the name of their hottest function. The second is busier."""
    parts = [reporter.sample("profiled") for _ in range(2)]
    for node, part in enumerate(parts):
        part |= {"ranks": 8, "status": "partial"}
        part["coverage"] |= {"ranges": [[4 * node, 4 * node + 3]], "part": f"n{node}"}
        for row in part["profile"]["per_rank"]:
            row["rank"] += 4 * node
    parts[1]["profile"]["functions"][0]["name"] = "elsewhere"
    parts[1]["regions"][0]["useful_s"]["max"] *= 1.01
    parts[1]["profile"]["imbalance"]["rank"] += 4
    return parts


def test_profiles_add_up(reporter, validator, profiled_parts):
    def stacks(*reports):
        lines = [reporter.text("--format", "folded", each).splitlines() for each in reports]
        pairs = (line.rsplit(" ", 1) for each in lines for line in each)
        return sum((Counter({stack: int(samples)}) for stack, samples in pairs), Counter())

    def by_rank(*profiles):
        return {
            (row["rank"], function["name"], function["module"]): (own, total)
            for profile in profiles
            for row in profile["per_rank"]
            for function, own, total in zip(profile["functions"], row["self"], row["total"])
            if total
        }

    def callers(profile, row):
        return {profile["functions"][index]["name"]: time for index, time in row["callers"]}

    merged = reporter.json(*profiled_parts)
    validator.validate(merged)
    profile, (first, second) = merged["profile"], (part["profile"] for part in profiled_parts)
    assert stacks(merged) == stacks(*profiled_parts)
    assert by_rank(profile) == by_rank(first, second)
    assert (profile["ranks"], profile["samples"]) == (8, 2 * first["samples"])
    assert profile["imbalance"] == second["imbalance"]
    times = [row["self_s"] for row in profile["functions"]]
    assert times == sorted(times, reverse=True)

    rows = {row["name"]: row for row in profile["functions"]}
    lone, shared = first["functions"][:2]
    halved = lone["self"] | {"min": 0, "mean": lone["self"]["mean"] / 2}
    assert rows["elsewhere"]["self"] == pytest.approx(halved)
    assert rows[shared["name"]]["self"] == pytest.approx(shared["self"])
    doubled = {name: 2 * time for name, time in callers(first, shared).items()}
    assert callers(profile, rows[shared["name"]]) == pytest.approx(doubled)


def test_a_profile_stands_alone_if_no_other_adds_to_it(reporter, profiled_parts):
    first, second = profiled_parts
    second["profile"]["sample_s"] *= 2
    assert reporter.json(first, second)["profile"] == first["profile"]
    first["profile"] = {"reason": "Sampling is not allowed here."}
    assert reporter.json(first, second)["profile"] == second["profile"]
