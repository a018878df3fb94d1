"""Reads what popmeter writes into a trace folder, each format by its own rules."""

import json
import re
import subprocess
from collections import Counter, defaultdict

from lab import launcher

FILES = ["timeline.jsonl", "trace.otf2", "trace.prv", "trace.json"]


def patterns(lab, mpi="mpich", *flags):
    return lab.build(f"mpicc.{mpi}", "trace/patterns.c", "-pthread", *flags)


def traced(lab, mpi, *words, ranks=2, **env):
    argv = [*launcher(mpi, ranks), patterns(lab, mpi), *words]
    return lab.monitored(argv, "--trace", "trace", **env)


def delivered(run):
    """(sender, receiver, bytes) of each message, as the receivers saw it."""
    rows = (line.split()[1:] for line in run.stdout.splitlines() if line.startswith("got "))
    return Counter(tuple(map(int, row)) for row in rows)


def otf2_print(folder, *options):
    argv = ["otf2-print", "-Werror", *options, folder / "trace.otf2"]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 0 and not done.stderr, done.stderr
    assert "INVALID" not in done.stdout
    return done.stdout


def otf2_events(folder):
    """(name, location, time, attributes), after checking the order and nesting."""
    pattern = re.compile(r"^([A-Z_]+) +(\d+) +(\d+)  ?(.*)$", re.MULTILINE)
    events = [(n, int(p), int(t), rest) for n, p, t, rest in pattern.findall(otf2_print(folder))]
    stacks, times = defaultdict(list), defaultdict(int)
    for name, location, time, rest in events:
        assert time >= times[location]
        times[location] = time
        if name == "ENTER":
            stacks[location].append(rest)
        if name == "LEAVE":
            assert stacks[location].pop() == rest
    assert events and not any(stacks.values())
    return events


def otf2_messages(folder):
    """As `delivered`, once by the sends and once by the receives."""
    sent, received = Counter(), Counter()
    for name, location, _, rest in otf2_events(folder):
        if match := re.search(r'(Sender|Receiver): \d+ \("Thread (\d+)\..*Length: (\d+)', rest):
            own, peer, size = location % 2**32, int(match[2]), int(match[3])
            if "SEND" in name:
                sent[own, peer, size] += 1
            else:
                received[peer, own, size] += 1
    return sent, received


def paraver(folder):
    """The states, events and messages of the .prv as lists of numbers, after checking them."""
    header, *lines = (folder / "trace.prv").read_text().splitlines()
    shape = (
        r"#Paraver \(\d\d/\d\d/\d{4} at \d\d:\d\d\):(\d+)_ns:\d+\(([\d,]+)\):1:\d+\((.*)\),(\d+)"
    )
    end, cpus, tasks, comms = re.fullmatch(shape, header).groups()
    threads = [int(task.split(":")[0]) for task in tasks.split(",")]
    assert sum(map(int, cpus.split(","))) == sum(threads)
    assert all(line.startswith("c:1:") for line in lines[: int(comms)])
    records = [list(map(int, line.split(":"))) for line in lines[int(comms) :]]
    assert [record[5] for record in records] == sorted(record[5] for record in records)
    states, events, messages = ([r[1:] for r in records if r[0] == kind] for kind in (1, 2, 3))
    reached = defaultdict(int)
    for _, _, task, thread, since, until, _ in states:
        assert since == reached[task, thread] < until <= int(end) and thread <= threads[task - 1]
        reached[task, thread] = until
    for message in messages:
        assert len(message) == 14 and message[5] <= message[11] and message[10] <= message[11]
    return states, events, messages


def paraver_messages(folder):
    return Counter((m[2] - 1, m[8] - 1, m[12]) for m in paraver(folder)[2])


def perfetto(folder):
    """The slices and the number of flows, after checking that each end of a flow has its slice."""
    events = json.loads((folder / "trace.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    ends = {ph: {e["id"]: e for e in events if e["ph"] == ph} for ph in "sf"}
    assert ends["s"].keys() == ends["f"].keys()
    for number, start in list(ends["s"].items())[:200]:
        assert start["ts"] <= ends["f"][number]["ts"]
        for end in start, ends["f"][number]:
            own = (s for s in slices if s["tid"] == end["tid"] and s["cat"] != "region")
            assert any(s["ts"] <= end["ts"] <= s["ts"] + s["dur"] + 1e-6 for s in own)
    return slices, len(ends["s"])


def timeline(folder):
    """The heading, each row's (start, length, name), and (from, to, sent, flight, bytes)."""
    heading, *chunks = map(json.loads, (folder / "timeline.jsonl").read_text().splitlines())
    calls, messages = defaultdict(list), []
    for chunk in chunks:
        time = 0
        for step, length, name in zip(*[iter(chunk.get("calls", []))] * 3, strict=True):
            time += step
            calls[chunk["row"]].append((time, length, heading["names"][name]["name"]))
        for a, b, step, flight, size in zip(*[iter(chunk.get("messages", []))] * 5, strict=True):
            time += step
            messages.append((a, b, time, flight, size))
    return heading, calls, messages


def open_all(folder):
    """Holds every format to its rules, and returns the number of messages that all agree on."""
    otf2_events(folder)
    counts = {len(paraver(folder)[2]), perfetto(folder)[1], len(timeline(folder)[2])}
    assert len(counts) == 1
    return counts.pop()
