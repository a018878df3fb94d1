"""A site's last five weeks, with a slow node, an imbalanced application and a drop."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

from portal_lab import DAY, make_record, make_report

HOUR = 3600
HOSTS = [f"n{i:02}" for i in range(1, 9)]
SLOW = "n05"


def posts_of(job, hosts, *, slow=(), parallel=0.8, hours=1, state="COMPLETED", spare=0, **more):
    """One run with four ranks a host, which take 30% longer on the `slow` ones; and the nodes'
    records, of a job that has `spare` more nodes."""
    elapsed, ranks, mpi = hours * HOUR, 4 * len(hosts), more.pop("mpi", "MPICH 4.0")
    weights = [1.3 if host in slow else 1 for host in hosts]
    useful = [parallel * elapsed * weight * len(hosts) / sum(weights) for weight in weights]
    balance = sum(weights) / len(hosts) / max(weights)
    report = make_report(
        f"run{job}", id=str(job), ranks=ranks, elapsed=elapsed, cores=ranks, **more
    )
    rows = [{"host": h, "useful_s": u, "mpi_s": elapsed - u} for h, u in zip(hosts, useful)]
    report |= {
        "nodes": len(hosts),
        "mpi": mpi,
        "per_node": [row | {"ranks": 4, "first_rank": 4 * i} for i, row in enumerate(rows)],
        "per_rank": [rows[rank // 4] | {"rank": rank} for rank in range(ranks)],
    }
    report["regions"][0] |= {"mpi_s": (1 - parallel) * elapsed}
    report["regions"][0]["useful_s"] = {"mean": parallel * elapsed, "min": min(useful)} | {
        "max": max(useful),
        "node_max": max(useful),
        "max_rank": 4 * useful.index(max(useful)),
    }
    report["regions"][0]["efficiency"] = {
        "parallel": parallel,
        "load_balance": balance,
        "load_balance_in_node": 1,
        "load_balance_between_nodes": balance,
        "communication": parallel / balance,
    }
    started, nodes = report["started_unix_s"], len(hosts) + spare
    slurm = {"state": state, "nodes": nodes, "cpus": 4 * nodes, "ended_unix_s": started + elapsed}
    used = {"cpu_s": 4 * elapsed, "core_s": 4 * elapsed, "steps": 1, "busy_s": elapsed}
    ids = {key: value for key, value in report["job"].items() if key not in ("step", "cores")}
    return [report] + [
        make_record(host, slurm=None if i else slurm, node=used, started=started, **ids)
        for i, host in enumerate(hosts)
    ]


def post_all(portal, jobs):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda posts: [portal.post(post) for post in posts], jobs))


def five_weeks(now=None):
    """Job 1000 + 10 d + k began d and a half days ago. "ocean" (k = 0) doubled its size and changed
    its MPI ten days ago. "mesh" (1) always overloads n02. "relax" (2) leaves nodes idle."""
    chance, now, jobs = random.Random(17), int(now or time.time()), []
    for day in range(35):
        job, started = 1000 + 10 * day, now - (day + 0.5) * DAY

        def add(number, hosts, job=job, started=started, slow=(SLOW,), **more):
            jobs.append(posts_of(job + number, hosts, slow=slow, started=started + number, **more))

        since = {"parallel": 0.52, "mpi": "Open MPI 5.0"} if day < 10 else {"parallel": 0.78}
        since["parallel"] += chance.uniform(-0.02, 0.02)
        hosts = chance.sample(HOSTS, 4 if day < 10 else 2)
        add(0, hosts, executable="ocean", user="alice", name="Gulf", hours=3, **since)
        add(1, HOSTS[:3], slow=("n02",), executable="mesh", user=("bob", "dave")[day % 2])
        if day % 3 == 0:
            state = "TIMEOUT" if day % 9 == 0 else "COMPLETED"
            relax = {"user": "erin", "account": "chemistry", "name": "Öl relax", "state": state}
            add(2, HOSTS[7:], executable="relax", spare=3, hours=6, parallel=0.95, **relax)
        who = {"user": chance.choice(["bob", "dave", "frank"]), "account": "materials"}
        who["executable"] = chance.choice(["lmp", "cp2k", "wrf"])
        add(3, chance.sample(HOSTS, 3), parallel=chance.uniform(0.7, 0.8), hours=2, **who)
    return jobs
