"""Merging the per-node parts of a run. The sample parts split the ranks of the complete sample."""

import copy
import json
import random

import pytest

pytestmark = pytest.mark.asan


def flat(value, path=""):
    if not isinstance(value, (dict, list)):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, child in items for k, v in flat(child, f"{path}/{key}").items()}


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
            {k: v for k, v in flat(report[key]).items() if not k.endswith(unknown)}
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
    assert regions["output"]["efficiency"] == pytest.approx(parts[1]["regions"][1]["efficiency"])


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
    assert merged["per_rank"][1]["useful_s"] == (395 + 231) / 2
    assert merged["per_rank"][1]["useful_max_s"] == 395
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
