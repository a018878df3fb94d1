"""What the always-on monitor costs a call, a process, a run and a rank, and how it scales."""

import os
import re
import subprocess
import time
from functools import partial
from statistics import median

from lab import MPIS, TOP, launcher


def tools(bench, mpi):
    """The words that put each tool in front of a program."""
    found = {"popmeter": [*bench.lab.by_hand(), "POPMETER_BOX=off"]}
    if bench.talp and mpi == "mpich":
        found["TALP"] = ["env", f"LD_PRELOAD={bench.talp}", "DLB_ARGS=--talp"]
    if bench.mpip and mpi == "mpich":
        found["mpiP without sites"] = ["env", f"LD_PRELOAD={bench.mpip}", "MPIP=-k0"]
        found["mpiP"] = ["env", f"LD_PRELOAD={bench.mpip}"]
    return found


def per_call(bench, mpi):
    program = bench.lab.build(f"mpicc.{mpi}", "bench/cost.c", f"-I{TOP}")
    samples = {}
    for _ in range(5):
        for tool, front in tools(bench, mpi).items():
            run = bench.lab.bare(
                [*launcher(mpi, 1), *front, program, 100 if tool == "mpiP" else 5000]
            )
            for call, reads, added in re.findall(r"^cost (\S+) (\S+) (\S+)", run.stdout, re.M):
                samples.setdefault(call, {}).setdefault(tool, []).append(
                    (float(reads), float(added))
                )
    for call, by_tool in samples.items():
        ours = median(added for _, added in by_tool["popmeter"])
        ratio = median(added / reads for reads, added in by_tool.pop("popmeter"))
        bench.figure(f"{mpi} {call}: added", ours, "ns")
        bench.figure("    over two counter reads", ratio, "x", at_most=1.5)
        for tool, values in by_tool.items():
            theirs = median(added for _, added in values)
            target = round(1 / 6, 3) if tool == "TALP" else None
            bench.figure(f"    over {tool}, which adds {theirs:.0f} ns", ours / theirs, "x", target)

    def peak(*front):
        run = bench.lab.bare([*launcher(mpi, 1), *front, program, 2000])
        return int(re.search(r"^memory (\d+)", run.stdout, re.M)[1]) / 1024

    peaks = bench.in_turns(5, bare=peak, ours=partial(peak, *tools(bench, mpi)["popmeter"]))
    bench.figure(f"{mpi}: added peak memory", peaks["ours"] - peaks["bare"], "MiB", at_most=2)


def per_process(bench):
    def start(preload):
        env = {"LD_PRELOAD": preload} if preload else {}
        before = time.perf_counter()
        os.waitpid(os.posix_spawn("/bin/true", ["true"], env), 0)
        return (time.perf_counter() - before) * 1e3

    preloads = {"bare": "", "popmeter": bench.lab.preload, "TALP": bench.talp, "mpiP": bench.mpip}
    sides = {name: partial(start, path) for name, path in preloads.items() if path is not None}
    times = bench.in_turns(301, **sides)
    bare = times.pop("bare")
    for name, ms in times.items():
        bench.figure(
            f"{name} adds to /bin/true", ms - bare, "ms", 0.3 if name == "popmeter" else None
        )


def per_run(bench, mpi):
    argv = [*launcher(mpi), bench.lab.build(f"mpicc.{mpi}", "mpi/patterns.c"), "balanced", 1]
    by_hand = {"LD_PRELOAD": bench.lab.preload, "POPMETER_OUTPUT": str(bench.lab.output)}
    times = bench.in_turns(
        15,
        bare=partial(bench.seconds, argv),
        run=partial(bench.seconds, [*bench.lab.front(), *argv]),
        preload=partial(bench.seconds, argv, **by_hand),
    )
    for way in ("run", "preload"):
        added = (times[way] - times["bare"]) * 1e3
        bench.figure(f"{mpi}: start and finish, added ({way})", added, "ms", at_most=50)


def at_scale(bench):
    subprocess.check_call(
        ["make", "-s", "tests/bench/scale"], cwd=bench.build, stdout=subprocess.DEVNULL
    )
    output = subprocess.check_output([bench.build / "tests/bench/scale"])
    depth, message, report, ranks = map(int, output.split())
    assert ranks == 1000000
    bench.figure("1,000,000 ranks on 10,000 nodes: merges on the longest path", depth)
    bench.figure("    largest message", message / 1024, "KiB")
    bench.figure("    report", report / 2**20, "MiB", at_most=2)


def measure(bench):
    for mpi in MPIS:
        per_call(bench, mpi)
        per_run(bench, mpi)
    per_process(bench)
    at_scale(bench)
