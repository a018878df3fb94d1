"""The portal with 10,000,000 jobs stored: posts a second, the time of its pages, and its memory.

stored_jobs.py describes the jobs. Then 16 clients post a recorded report of 19 kB, each time as a
new job and on a new connection: first as fast as they can, then 300 a second while another client
loads each page 40 times, and last while reports of 100,000 ranks are posted and read. A page's time
is that of all its requests, one after the other. The clients share the machine with the portal.
TMPDIR chooses the disk, and needs 20 GB.
"""

import json
import math
import multiprocessing
import os
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import quantiles
from urllib.parse import urlsplit

from made_reports import large_report
from portal_lab import DAY, EPOCH, INGEST, Portal, make_report, sample
from stored_jobs import fill

JOBS, CLIENTS, LOADS, POSTING_SECONDS, STEADY_RATE = 10_000_000, 16, 40, 8, 300

# As a browser asks that is an hour east of UTC.
MONTH = {"from": EPOCH - 30 * DAY - 3600, "zone": 3600}
QUARTER = {"from": EPOCH - 90 * DAY - 3600, "zone": 3600}
BY_LOSS = {"sort": "core_hours_lost"}
RANKED = {"limit": 200}
# For each page, its routes and its query.
PAGES = {
    "my jobs, of 1,000,000": ("jobs", {"user": "user1"}),
    "all jobs, 30 days": ("jobs", MONTH),
    "all jobs, 30 days, by hours lost": ("jobs", MONTH | BY_LOSS),
    "all jobs, all time, by hours lost": ("jobs", BY_LOSS),
    "all jobs, page 1,000 by efficiency": ("jobs", {"sort": "efficiency", "offset": 49950}),
    "a user's jobs, 30 days, by hours lost": ("jobs", {"user": "user1"} | MONTH | BY_LOSS),
    "a finding's jobs, 30 days": ("jobs", {"finding": "blocked"} | MONTH | BY_LOSS),
    "a class's jobs, 30 days": ("jobs", {"loss": "idle"} | MONTH | BY_LOSS),
    "a node's jobs, 30 days": ("jobs", {"node": "Node7"} | MONTH),
    "jobs by name, 30 days": ("jobs", {"name": "Relax"} | MONTH),
    "jobs by state, all time": ("jobs", {"state": "timeout"}),
    "jobs by account and efficiency, 90 days": (
        "jobs",
        {"account": "account7", "max_efficiency": 0.6} | QUARTER,
    ),
    "jobs by state and efficiency, 30 days": (
        "jobs",
        {"state": "timeout", "max_efficiency": 0.6} | MONTH,
    ),
    "the runs of one job": ("runs", {"job": "50000"}),
    "an application's history, 30 days": ("history jobs", {"application": "app22"} | MONTH),
    "an application's history, all time": ("history jobs", {"application": "app22"}),
    "the overview, 30 days": ("overview", RANKED | MONTH),
    "the overview, 90 days": ("overview", RANKED | QUARTER),
    "the overview, all time": ("overview", RANKED),
    "slow nodes, 30 days": ("nodes", {"from": MONTH["from"]}),
}


def keep_posting(port, phase, rate, stop, counts):
    """In a process of its own, and on bare sockets, so as to leave the machine to the portal."""
    report = sample("recorded")
    report |= {"run_id": "@" * 16, "job": make_report("", id="@" * 16)["job"]}
    body = json.dumps(report, separators=(",", ":")).encode()
    head = f"POST /api/v1/runs HTTP/1.1\r\nHost: portal\r\nAuthorization: Bearer {INGEST}\r\n"
    pieces = (f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body).split(b"@" * 16)

    def client(number):
        start = time.perf_counter() + number / rate
        while not stop.value:
            time.sleep(max(0, start + counts[number] * CLIENTS / rate - time.perf_counter()))
            with socket.socket() as connection:
                connection.connect(("127.0.0.1", port))
                connection.sendall((b"%06d%02d%08d" % (phase, number, counts[number])).join(pieces))
                answer = connection.recv(4096)
            assert answer.startswith(b"HTTP/1.1 201"), answer
            counts[number] += 1

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))


@contextmanager
def posting(portal, rates, rate=math.inf):
    """Posts during the block, checks that all is stored, and appends the rate to `rates`."""
    stop, counts = multiprocessing.RawValue("b"), multiprocessing.RawArray("q", CLIENTS)
    arguments = (urlsplit(portal.url).port, int(time.time()) % 10**6, rate, stop, counts)
    clients = multiprocessing.Process(target=keep_posting, args=arguments)
    before, start = portal.get("jobs", user="alice")["totals"]["jobs"], time.perf_counter()
    clients.start()
    try:
        yield
    finally:
        stop.value = 1
        clients.join()
    rates.append(sum(counts) / (time.perf_counter() - start))
    assert clients.exitcode == 0
    assert portal.get("jobs", user="alice")["totals"]["jobs"] == before + sum(counts)


def syncs_a_second(folder):
    """Of a bare append of one such report, which is the most that one client alone could get."""
    with open(folder / "probe", "wb", buffering=0) as file:
        start = time.perf_counter()
        for _ in range(300):
            file.write(bytes(16384))
            os.fdatasync(file.fileno())
        return 300 / (time.perf_counter() - start)


def page_times(portal):
    times = {name: [] for name in PAGES}
    for _ in range(LOADS):
        for name, (routes, query) in PAGES.items():
            start = time.perf_counter()
            answers = [portal.ask(route, **query) for route in routes.split()]
            times[name].append(1000 * (time.perf_counter() - start))
            assert all(answer.status == 200 and len(answer.body) > 400 for answer in answers), name
    return times


def handle_large_reports(portal):
    report = large_report()

    def post_and_read(number):
        portal.post(report | {"run_id": f"large{number}"})
        assert portal.ask(f"runs/large{number}").status == 200

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(post_and_read, range(12)))


def peak_mib(portal):
    status = Path(f"/proc/{portal.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


def time_portal(bench, portal):
    rates, disk = [], syncs_a_second(bench.lab.folder)
    start = time.perf_counter()
    with portal:
        bench.figure("starting", time.perf_counter() - start, "s", at_most=2)
        assert portal.get("overview", to=EPOCH - 1)["totals"]["jobs"] == JOBS - 1
        with posting(portal, rates):
            time.sleep(POSTING_SECONDS)
        bench.figure("posts acknowledged", rates[0], "a second", at_least=STEADY_RATE)
        bench.figure("the same, against the disk's bare syncs", rates[0] / disk, "times")
        with posting(portal, rates, STEADY_RATE):
            times = page_times(portal)
        for name, each in times.items():
            bench.figure(f"{name}, 95th percentile", quantiles(each, n=20)[-1], "ms", at_most=100)
        bench.figure("posts acknowledged while pages load without a pause", rates[1], "a second")
        with posting(portal, rates):
            handle_large_reports(portal)
        bench.figure("peak memory", peak_mib(portal), "MiB", at_most=200)


def measure(bench):
    portal = Portal(bench.lab)
    fill(portal, JOBS)
    os.sync()
    time_portal(bench, portal)
