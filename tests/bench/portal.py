"""The portal with 1,000,000 runs stored: posts a second, the time of its pages, and its memory.

The runs are written straight into the database, each a job of its own, which is the most work for
a list: 2,000 users, of whom one has a tenth of the jobs, 200 accounts and 500 applications over two
years. Their stored reports are small, since no list reads them. Then 16 clients post a recorded
report of 19 kB as fast as they can, each time as a new job and on a new connection: first alone,
then while another client loads each page 40 times, and last while reports of 100,000 ranks are
posted and read. A page's time is that of all its requests, one after the other. The clients share
the machine with the portal. TMPDIR chooses the disk, and needs 3 GB.
"""

import json
import multiprocessing
import os
import re
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import quantiles
from urllib.parse import urlsplit

from made_reports import large_report
from portal_lab import DAY, EPOCH, INGEST, Portal, make_report, sample

RUNS, CLIENTS, LOADS, POSTING_SECONDS = 1_000_000, 16, 40, 8
FIRST_START = EPOCH - 730 * DAY

FILL = f"""
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000;
CREATE TEMP VIEW numbers AS
  WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up LIMIT {RUNS}) SELECT n FROM up;
INSERT INTO names SELECT n, CASE WHEN n <= 2000 THEN 'user' WHEN n <= 2200 THEN 'account'
  WHEN n <= 2700 THEN 'app' WHEN n < 2705 THEN 'partition' ELSE 'cluster' END || n
  FROM numbers LIMIT 2705;
INSERT INTO jobs (id, job_id, cluster, restart, user, lone_run, name, account, partition)
  SELECT n, n, 2705, 0, CASE WHEN n % 10 THEN 1 + n * 7919 % 1999 ELSE 1 END, '', 'job',
  2001 + n * 31 % 200, 2701 + n % 4 FROM numbers;
INSERT INTO runs (id, job, run_id, report, step, application, status, started, elapsed, ranks,
  nodes, core_hours, lost, parallel, load_balance, communication)
  SELECT n, n, printf('%016x', n * 2654435761 % 4294967296), n, '0', 2201 + n * 131 % 500, 2,
  {FIRST_START} + n * {730 * DAY / RUNS}, 3600 * hours, ranks, 1, ranks * hours,
  ranks * hours * (1 - parallel), parallel, parallel, 1
  FROM (SELECT n, 1 << (n % 11) AS ranks, 0.01 + n * 104729 % 9973 / 500.0 AS hours,
    0.2 + n * 15485863 % 7993 / 1e4 AS parallel FROM numbers);
INSERT INTO reports SELECT id, id, 0, '', 0, 2, ranks, started + elapsed, elapsed,
  '{json.dumps(make_report("stored"))}' FROM runs;
INSERT INTO totals SELECT id, job, application, 1, 1, 1, 0, 0, id, started, started + elapsed,
  ranks, nodes, core_hours, lost, parallel * core_hours, core_hours, parallel * core_hours,
  core_hours, core_hours, core_hours FROM runs;
"""

SOME_DAYS = {"from": "2025-03-01", "to": "2025-09-01"}
# For each page, its viewer (None for staff) and its requests.
PAGES = {
    "my jobs, of 100,000": ("user1", [("jobs", {})]),
    "all jobs": (None, [("jobs", {})]),
    "all jobs, by core-hours lost": (None, [("jobs", {"sort": "core_hours_lost"})]),
    "all jobs, page 1,000 by efficiency": (
        None,
        [("jobs", {"sort": "efficiency", "offset": 49950})],
    ),
    "jobs by account, date and efficiency": (
        None,
        [("jobs", {"account": "account2007", "max_efficiency": 0.6} | SOME_DAYS)],
    ),
    "the runs of one job": (None, [("runs", {"job": "500000"})]),
    "an application's history": (
        None,
        [(route, {"application": "app2222"}) for route in ("history", "jobs")],
    ),
    "the site overview": (None, [("overview", {"limit": 100})]),
    "the site overview of half a year": (None, [("overview", {"limit": 100} | SOME_DAYS)]),
}


def keep_posting(port, phase, stop, counts):
    """In a process of its own, and on bare sockets, so as to leave the machine to the portal."""
    report = sample("recorded")
    report |= {"run_id": "@" * 16, "job": make_report("", id="@" * 16)["job"]}
    body = json.dumps(report, separators=(",", ":")).encode()
    head = f"POST /api/v1/runs HTTP/1.1\r\nHost: portal\r\nAuthorization: Bearer {INGEST}\r\n"
    pieces = (f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body).split(b"@" * 16)

    def client(number):
        while not stop.value:
            with socket.socket() as connection:
                connection.connect(("127.0.0.1", port))
                connection.sendall((b"%06d%02d%08d" % (phase, number, counts[number])).join(pieces))
                answer = connection.recv(4096)
            assert answer.startswith(b"HTTP/1.1 201"), answer
            counts[number] += 1

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))


@contextmanager
def posting(portal, phase, rates):
    """Posts during the block, checks that all is stored, and appends the rate to `rates`."""
    stop, counts = multiprocessing.RawValue("b"), multiprocessing.RawArray("q", CLIENTS)
    arguments = (urlsplit(portal.url).port, phase, stop, counts)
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
        for name, (viewer, requests) in PAGES.items():
            start = time.perf_counter()
            answers = [portal.ask(route, viewer, **query) for route, query in requests]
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


def measure(bench):
    portal, rates = Portal(bench.lab), []
    portal.start().stop()
    with closing(sqlite3.connect(portal.db)) as db:
        db.executescript(FILL)
    os.sync()
    disk = syncs_a_second(bench.lab.folder)
    start = time.perf_counter()
    with portal:
        bench.figure("starting with 1,000,000 runs", time.perf_counter() - start, "s")
        assert portal.get("overview")["totals"]["jobs"] == RUNS
        with posting(portal, 1, rates):
            time.sleep(POSTING_SECONDS)
        bench.figure("posts acknowledged", rates[0], "a second", at_least=1000)
        bench.figure("the same, against the disk's bare syncs", rates[0] / disk, "times")
        with posting(portal, 2, rates):
            times = page_times(portal)
        for name, each in times.items():
            bench.figure(f"{name}, 95th percentile", quantiles(each, n=20)[-1], "ms", at_most=100)
        bench.figure("posts acknowledged while pages load without a pause", rates[1], "a second")
        with posting(portal, 3, rates):
            handle_large_reports(portal)
        bench.figure("peak memory", peak_mib(portal), "MiB", at_most=100)
