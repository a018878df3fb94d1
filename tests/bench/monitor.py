"""What the always-on monitor costs a process, a run and a rank, and how it scales."""

import os
import re
import subprocess
import time
from functools import partial

from lab import TOP, launcher
from nodes import gather_simulated


def per_rank(bench, mpi):
    program = bench.lab.build(f"mpicc.{mpi}", "bench/exchange.c", f"-I{TOP}", "-lm")

    def peak(*front):
        run = bench.lab.bare([*launcher(mpi), *front, program, "halo"])
        return int(re.search(r"^memory (\d+)", run.stdout, re.M)[1]) / 1024

    peaks = bench.in_turns(5, bare=peak, ours=partial(peak, *bench.lab.by_hand()))
    bench.figure(f"{mpi}: added peak memory", peaks["ours"] - peaks["bare"], "MiB", at_most=2)


def per_process(bench):
    def start(preload):
        env = {"LD_PRELOAD": preload} if preload else {}
        before = time.perf_counter()
        os.waitpid(os.posix_spawn("/bin/true", ["true"], env), 0)
        return (time.perf_counter() - before) * 1e3

    peers = {"TALP": bench.talp.get("mpich"), "mpiP": bench.mpip.get("mpich")}
    preloads = {"bare": "", "popmeter": bench.lab.preload, **peers}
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
        ["make", "-s", "tests/bench/scale", "tests/gather/nodes"],
        cwd=bench.build,
        stdout=subprocess.DEVNULL,
    )
    output = subprocess.check_output([bench.build / "tests/bench/scale"])
    depth, message, report, ranks = map(int, output.split())
    assert ranks == 1000000
    bench.figure("1,000,000 ranks on 10,000 nodes: merges on the longest path", depth)
    bench.figure("    largest message", message / 1024, "KiB")
    bench.figure("    report", report / 2**20, "MiB", at_most=2)
    _, seconds, released, peak = gather_simulated(
        bench.lab, bench.build / "tests/gather/nodes", 10000
    )
    assert released == 10000
    bench.figure("gathering 10,000 simulated nodes over loopback", seconds, "s", at_most=10)
    bench.figure("    the gatherer's peak memory", peak, "MiB", at_most=200)


def measure(bench):
    for mpi in bench.mpis:
        per_rank(bench, mpi)
        per_run(bench, mpi)
    per_process(bench)
    at_scale(bench)
