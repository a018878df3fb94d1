"""Writes two years of jobs straight into a portal's database, as posting them would have.

2,000 users submit four jobs at a time, and one user has a tenth of all. Each has one of 200
accounts, three of 500 applications and two of four partitions. A job has one run, with a small
report, and mostly a finding. Every tenth job has four of the 1,000 nodes, of which one is slow.
"""

import json
import sqlite3
from contextlib import closing

from portal_lab import DAY, EPOCH, Portal, make_record, make_report

FIRST_START = EPOCH - 730 * DAY
RULES = ("idle_cores", "blocked", "file_io", "polling", "bad_binding", "small_messages")
NAMES = [
    *(f"user{i}" for i in range(1, 2001)),
    *(f"account{i}" for i in range(200)),
    *(f"app{i}" for i in range(500)),
    *(f"partition{i}" for i in range(4)),
    "cluster",
    *RULES,
    *(f"node{i}" for i in range(1000)),
]
ACCOUNT, APP, PARTITION, CLUSTER, RULE, NODE = (
    NAMES.index(name) + 1
    for name in ("account0", "app0", "partition0", "cluster", RULES[0], "node0")
)
# In the order of enum pm_dimension, which goes on with findings, nodes and slow nodes.
DIMENSIONS = (
    *("0", "user", "account", "application", "state", "status", "loss"),
    "round(100 * efficiency)",
)
CLASSES = ("idle", "blocked", "load_imbalance", "communication", "openmp")
SUMS = ("jobs", "core_hours", "lost", "analysed", "useful", "measured", *CLASSES, "value")
FIGURES = "count(), sum(core_hours), sum(lost), sum(analysed), sum(analysed * parallel), " + (
    ", ".join(["sum(analysed)", *(f"sum(lost * {name})" for name in CLASSES)])
)


def rows_script(count, job_name, completed, timeout):
    return f"""
CREATE TEMP VIEW numbers AS
  WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up LIMIT {count})
  SELECT n, n / 4 AS batch, iif(n / 4 % 10, 1 + n / 4 * 7919 % 1999, 1) AS user,
    1 << (n % 11) AS ranks, 0.01 + n * 104729 % 9973 / 500.0 AS hours,
    0.2 + n * 15485863 % 7993 / 1e4 AS parallel FROM up;
INSERT INTO listed SELECT n, 1, 1, user, {ACCOUNT} + user % 200,
  {PARTITION} + (user + (batch % 7 = 0)) % 4, {APP} + (user * 7 + batch % 3) % 500, {CLUSTER},
  iif(batch % 999, 16 * user + batch % 16, {job_name}), iif(n % 19, {completed}, {timeout}), 2,
  CAST({FIRST_START} + n * {730 * DAY / count} AS INT), parallel, parallel, ranks * hours,
  ranks * hours, ranks * hours * (1 - parallel), 3600 * hours, ranks, 1 + n % 5,
  n % 5 = 0, n % 5 = 1, n % 5 = 2, n % 5 = 3, n % 5 = 4 FROM numbers;
INSERT INTO jobs (id, job_id, cluster, restart, user, lone_run, name, account, partition)
  SELECT id, id, cluster, 0, user, '', 'job', account, partition FROM listed;
INSERT INTO runs (id, job, run_id, report, step, application, status, started, elapsed, ranks,
  nodes, core_hours, lost, parallel, load_balance, communication)
  SELECT id, id, printf('%016x', id), id, '0', application, 2, started, elapsed, ranks, 1,
  core_hours, lost, parallel, parallel, 1 FROM listed;
INSERT INTO reports SELECT id, id, 0, '', 0, 2, ranks, started + elapsed, elapsed,
  '{json.dumps(make_report("stored"), separators=(",", ":"))}' FROM listed;
INSERT INTO totals SELECT id, id, application, 1, 1, 1, 0, 0, id, started, started + elapsed,
  ranks, 1, core_hours, lost, parallel * core_hours, core_hours, parallel * core_hours,
  core_hours, core_hours, core_hours FROM listed;
INSERT INTO tags SELECT id, iif(k < 0, 8, 9), iif(k < 0, {RULE} + id % {len(RULES)}, {NODE} + node),
  started, iif(k < 0, lost / 2, iif(id % 10, NULL, iif(node = 7, 0.3, 0.01)))
  FROM (SELECT id, started, lost, column1 AS k, (id / 10 * 397 + column1) % 1000 AS node
    FROM listed CROSS JOIN (VALUES (-1), (0), (1), (2), (3))
    WHERE CASE column1 WHEN -1 THEN id % 7 WHEN 0 THEN 1 ELSE id % 10 = 0 END);
"""


def sums_script():
    hours = [
        f"SELECT 0, started / 3600, {number}, {name}, cluster, partition, {FIGURES}, 0 FROM listed"
        for number, name in enumerate(DIMENSIONS)
    ]
    hours.append(
        f"SELECT 0, l.started / 3600, 8, t.name, cluster, partition, {FIGURES}, sum(value) "
        "FROM tags t CROSS JOIN listed l ON l.id = t.id WHERE dimension = 8"
    )
    hours += [
        f"SELECT 0, started / 3600, {number}, name, {CLUSTER}, 0, count(), {'0, ' * 10}sum(value) "
        f"FROM tags WHERE dimension = 9 AND value >= {least}"
        for number, least in ((9, -1), (10, 0.1))
    ]
    totals = ", ".join(f"sum({name})" for name in SUMS)
    longer = [
        f"SELECT {level + 1}, period / 8, dimension, name, cluster, partition, {totals} "
        f"FROM sums WHERE level = {level}"
        for level in range(4)
    ]
    return "".join(f"INSERT INTO sums {rows} GROUP BY 2, 3, 4, 5, 6;" for rows in hours + longer)


def stored_keys(lab):
    """The keys of the job name "relax" and of two states, which only the portal can make."""
    with Portal(lab, db=lab.folder / "keys.db") as portal:
        for job, state in enumerate(("COMPLETED", "TIMEOUT"), 1):
            portal.post(make_record(slurm={"state": state}, id=str(job), name="relax"))
    with closing(sqlite3.connect(portal.db)) as db:
        (name, completed), (_, timeout) = db.execute("SELECT name, state FROM listed ORDER BY id")
    return name, completed, timeout


def fill(portal, count):
    keys = stored_keys(portal.lab)
    portal.start().stop()
    with closing(sqlite3.connect(portal.db, isolation_level=None)) as db:
        db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -2000000"
        )
        # Indexes are made sooner from whole tables.
        indexes = db.execute("SELECT name, sql FROM sqlite_master WHERE sql LIKE '% INDEX %'")
        indexes = indexes.fetchall()
        db.executescript("".join(f"DROP INDEX {name};" for name, _ in indexes))
        db.executemany("INSERT INTO names (text) VALUES (?)", zip(NAMES))
        db.executescript(rows_script(count, *keys) + sums_script())
        db.executescript(";".join(sql for _, sql in indexes))
