"""Grids, and the orders that keep bytes on a node."""

import itertools
import math
import random

import pytest
from judged import judged, plain_report, saved

pytestmark = pytest.mark.asan


def talking(ranks, per_node, links):
    peers = {"bytes": sum(link[2] for link in links), "links": [[*link, 1] for link in links]}
    return plain_report([95.0] * ranks, per_node=per_node, peers=peers)


def grid_links(sizes, periodic, corners=False):
    strides = [math.prod(sizes[:axis]) for axis in range(len(sizes))]
    links = {}
    for place in itertools.product(*map(range, sizes)):
        for move in itertools.product((-1, 0, 1), repeat=len(sizes)):
            other = [at + step for at, step in zip(place, move)]
            inside = all(0 <= at < size for at, size in zip(other, sizes))
            axes = sum(map(abs, move))
            if axes and (axes == 1 or corners) and (inside or periodic):
                pair = [
                    sum(at % size * stride for at, size, stride in zip(end, sizes, strides))
                    for end in (place, other)
                ]
                links[tuple(pair)] = 1000
    return [[*pair, size] for pair, size in links.items()]


def shares(order):
    return {row["name"]: row["on_node"] for row in order["orders"]}


def kept(links, groups):
    node = {rank: i for i, group in enumerate(groups) for rank in group}
    return sum(size for a, b, size in links if node[a] == node[b]) / sum(link[2] for link in links)


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("sizes", [[12], [4, 4], [3, 7], [32, 32], [4, 3, 5], [16, 8, 8]], ids=str)
def test_grids_are_found(lab, sizes, periodic):
    report = talking(math.prod(sizes), None, grid_links(sizes, periodic))
    order = judged(lab, report)["rank_order"]
    assert order["grid"] == {"dimensions": sizes, "periodic": [periodic] * len(sizes), "share": 1}
    assert order["orders"] == []


def test_corners_belong_to_a_grid_but_all_to_all_is_none(lab):
    order = judged(lab, talking(30, None, grid_links([6, 5], True, corners=True)))["rank_order"]
    assert order["grid"]["dimensions"] == [6, 5]
    for ranks in (4, 6, 8, 9):
        links = [[a, b, 10] for a, b in itertools.permutations(range(ranks), 2)]
        assert judged(lab, talking(ranks, None, links))["rank_order"]["pattern"] == "irregular"


def test_a_grid_is_cut_into_cubes(lab):
    order = judged(lab, talking(512, 64, grid_links([8, 8, 8], True)))["rank_order"]
    wanted = {"current": 2 / 3, "block": 2 / 3, "round_robin": 2 / 3, "computed": 3 / 4}
    assert shares(order) == pytest.approx(wanted, abs=1e-5)
    assert order["method"] == "grid"


@pytest.mark.parametrize("ranks, per_node", [(8, 4), (61, 8), (1024, 32), (1024, 2), (9, 8)])
def test_hidden_groups_are_found_and_the_files_agree(lab, ranks, per_node):
    chance = random.Random(ranks)
    names = chance.sample(range(ranks), ranks)
    hidden = [names[first : first + per_node] for first in range(0, ranks, per_node)]
    links = [
        [rank, peer, 1000]
        for group in hidden
        for rank in group
        for peer in chance.sample(group, min(6, len(group)))
        if peer != rank
    ] + [[rank, (rank + chance.randrange(1, ranks)) % ranks, 10] for rank in range(ranks)]
    report = judged(lab, talking(ranks, per_node, links))
    groups = report["rank_order"]["groups"]
    assert sorted(itertools.chain(*groups)) == list(range(ranks))
    assert list(map(len, groups)) == list(map(len, hidden))
    assert shares(report["rank_order"])["computed"] == pytest.approx(kept(links, groups), abs=1e-5)
    assert kept(links, groups) >= 0.95 * kept(links, hidden)

    hosts = lab.popmeter("report", saved(lab, report), "--format", "hostfile").stdout.split()
    assert [
        [r for r in range(ranks) if hosts[r] == f"n{i + 1}"] for i in range(len(groups))
    ] == groups
    lines = lab.popmeter("report", "made.json", "--format", "rank-order").stdout.splitlines()
    assert [list(map(int, line.split(","))) for line in lines if line[0] != "#"] == groups


def test_a_host_file_is_for_the_current_allocation(lab):
    # scontrol needs a configuration to start, but expands a list without asking a controller.
    (lab.folder / "slurm.conf").write_text("ClusterName=none\nSlurmctldHost=localhost\n")
    words = ["report", saved(lab, talking(4, 2, [[0, 3, 9], [1, 2, 9]])), "--format", "hostfile"]
    done = lab.popmeter(*words, SLURM_CONF="slurm.conf", SLURM_JOB_NODELIST="c[07-08]")
    assert done.stdout.split() in (["c07", "c08", "c08", "c07"], ["c08", "c07", "c07", "c08"])
    done = lab.popmeter(*words, SLURM_CONF="slurm.conf", SLURM_JOB_NODELIST="c07")
    assert done.status == 1 and "for 2 nodes, and this allocation has 1" in done.stderr


def test_refusals_name_their_cause(lab):
    odd_host = talking(2, 1, [[0, 1, 9]])
    odd_host["per_rank"][0]["host"] = "n1\nn9"
    for report, cause in [
        (talking(4, 4, [[0, 1, 9]]), "one node"),
        (talking(4, 2, [[0, 7, 9], [1, 1, 9]]), "point-to-point"),
        (odd_host, "cannot stand in a host file"),
    ]:
        done = lab.popmeter("report", saved(lab, report), "--format", "hostfile")
        assert (done.status, done.stdout) == (1, "")
        assert cause in done.stderr
