"""Reports of runs that no test machine can make, judged by the installed popmeter."""

import json
import re


def plain_report(useful, elapsed=100.0, per_node=None, **more):
    """A run in which each rank works for useful[rank] seconds, with `per_node` ranks on a node."""
    ranks = len(useful)
    per_node = per_node or ranks
    nodes = [useful[first : first + per_node] for first in range(0, ranks, per_node)]
    means = [sum(node) / len(node) for node in nodes]
    mean, most = sum(useful) / ranks, max(useful)
    rows = [
        {"rank": rank, "count": 1, "host": f"n{rank // per_node + 1}", "useful_s": seconds}
        for rank, seconds in enumerate(useful)
    ]
    region = {
        "name": "Global",
        "ranks": ranks,
        "elapsed_s": elapsed,
        "useful_s": {"mean": mean, "max": most, "max_rank": useful.index(most)}
        | {"node_max": max(means)},
        "efficiency": {
            "parallel": mean / elapsed,
            "load_balance": mean / most,
            "communication": most / elapsed,
        },
    }
    return {
        "schema": 1,
        "run_id": "made",
        "status": "complete",
        "ranks": ranks,
        "nodes": len(nodes),
        "job": {},
        "regions": [region],
        "per_rank": rows,
        "slowest": [rows[useful.index(most)]],
        "per_node": [
            {"host": f"n{i + 1}", "count": 1, "ranks": len(node), "useful_s": means[i]}
            for i, node in enumerate(nodes)
        ],
    } | more


def saved(lab, report, name="made.json"):
    (lab.folder / name).write_text(json.dumps(report))
    return name


def judged(lab, report, *options):
    done = lab.popmeter("report", saved(lab, report), "--format", "json", *options)
    assert (done.status, done.stderr) == (0, "")
    return json.loads(done.stdout)


def rules(report):
    return [finding["rule"] for finding in report["advice"]]


def finding(report, rule):
    assert rule in rules(report), json.dumps(report["advice"], indent=1)
    return report["advice"][rules(report).index(rule)]


def assert_consistent(report, box):
    """The verdict, the tree and the first finding name one cause, and no hour is blamed twice."""
    costs = [found["core_hours"] or 0 for found in report["advice"]]
    assert sum(costs) <= report["core_hours_lost"] and costs == sorted(costs, reverse=True)
    if not any(costs):
        assert "main loss" not in report["verdict"] or not report["verdict"].startswith("Good")
        return
    first = report["advice"][0]
    assert report["verdict"].endswith(f"the main loss is {first['cause']}.")
    marks = re.findall(r"[←<] (.*?) *[│|]", box)
    assert marks in ([[first["cause"]], ["main loss"]] if first["metric"] else [[]])
