"""Reports and timelines for the pages, of sizes that no test machine can run."""

import json
import random

import portal_lab


def sample(name="complete", **changes):
    return portal_lab.sample(name) | changes


def large_report(ranks=100_000, regions=1024):
    """Every table at its limit."""
    chance = random.Random(1)
    report = sample(ranks=ranks, nodes=ranks // 100, peers=None, advice=[])
    elapsed = report["regions"][0]["elapsed_s"]
    report["coverage"] = {"ranks": ranks, "ranges": [[0, ranks - 1]], "finished": ranks}
    report["regions"][0]["ranks"] = ranks
    report["regions"][1:] = [report["regions"][1] | {"name": f"part {i}"} for i in range(regions)]
    report["sites"] = [report["sites"][0] | {"line": i + 1, "time_s": i} for i in range(1024)]

    def times():
        useful = elapsed * chance.uniform(0.45, 0.6)
        return {"useful_s": useful, "mpi_s": elapsed - useful}

    group = -(-ranks // 1024)
    report["per_rank"] = [
        {"rank": first, "count": min(group, ranks - first), "host": None}
        | times()
        | {"useful_min_s": 0.4 * elapsed, "useful_max_s": chance.uniform(0.6, 0.7) * elapsed}
        for first in range(0, ranks, group)
    ]
    report["per_node"] = [
        {"host": f"node{first // 100:04}", "count": 4, "first_rank": first, "ranks": 400} | times()
        for first in range(0, ranks, 400)
    ]
    return report


def grid_report():
    """16 ranks in a 4 x 4 grid, a row to a node, each rank bound to a core of its own."""
    report = sample(ranks=16, nodes=4, coverage={"ranks": 16}, per_node=[])
    report["regions"][0]["ranks"] = 16
    del report["verdict"]  # so that it is analysed anew
    report["topology"] = {"cores": ["0", "1", "2", "3"], "numa": ["0-3"]}
    report["per_rank"] = [
        report["per_rank"][0] | {"rank": rank, "host": f"n{rank // 4 + 1}", "cpus": str(rank % 4)}
        for rank in range(16)
    ]
    pairs = [(a, b) for a in range(16) for b in range(16)]
    links = [
        [a, b, 10**9, 1000] for a, b in pairs if abs(a // 4 - b // 4) + abs(a % 4 - b % 4) == 1
    ]
    report["peers"] = {"bytes": 10**9 * len(links), "links": links}
    return report


def add_timeline(report, folder, ranks, steps):
    """Each step of 1 ms has a region, a send to the next rank, a receive and a collective."""
    kinds = {"MPI_Send": "send", "MPI_Recv": "receive", "MPI_Allreduce": "collective"}
    names = [{"name": name, "kind": kind} for name, kind in (kinds | {"step": "region"}).items()]
    head = {"version": 1, "run_id": report["run_id"], "duration_ns": steps * 10**6, "names": names}
    lines = [head | {"rows": [{"rank": rank, "thread": 0, "host": "n1"} for rank in range(ranks)]}]
    for rank in range(ranks):
        work = 200_000 + 400_000 * rank // ranks
        step = [
            1_000_000,
            3,
            work,
            20_000,
            0,
            20_000,
            700_000 - work,
            1,
            780_000 - work,
            150_000,
            2,
        ]
        lines.append({"row": rank, "calls": [0, *step] + [200_000, *step] * (steps - 1)})
        pair, rest = [rank, (rank + 1) % ranks], [720_000 - work, 4096]
        lines.append({"messages": [*pair, work, *rest] + [*pair, 1_000_000, *rest] * (steps - 1)})
    (folder / "timeline.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    report["trace"] = {"directory": str(folder), "status": "complete"}
    return report


HOSTILE = "</script><!--<img src=x onerror=alert(1)>\"';--&amp;" + "W" * 60
NAMES = {
    "executable",
    "user",
    "account",
    "partition",
    "cluster",
    "host",
    "function",
    "file",
    "name",
}


def hostile(value, key=None):
    """The same report with markup, quotes and SQL in every name that a user can choose."""
    if isinstance(value, dict):
        return {name: hostile(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [hostile(inner) for inner in value]
    chosen = key in NAMES and isinstance(value, str) and not value.startswith(("Global", "MPI_"))
    return HOSTILE + value if chosen else value


def measured(value):
    """Its leaves, without those that are not measured, which an older report may lack."""
    return {path: leaf for path, leaf in flat(value).items() if leaf is not None}


def flat(value, path=""):
    """The leaves of a JSON value, by their paths."""
    if not isinstance(value, (dict, list)):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, child in items for k, v in flat(child, f"{path}/{key}").items()}
