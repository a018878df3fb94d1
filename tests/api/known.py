"""known.c in Python."""

import dataclasses
import os
import time

import popmeter

solve = popmeter.region("solve")
assert popmeter.status() == popmeter.Status.ERR_TOO_EARLY

from mpi4py import MPI  # noqa: E402

world = MPI.COMM_WORLD
rank = world.Get_rank()


def say(*words):
    os.write(1, (" ".join(map(str, words)) + "\n").encode())


def step(ms):
    """Returns its useful and its elapsed time."""
    started = time.monotonic()
    time.sleep(ms / 1000 * int(os.environ.get("TEST_WORK_SCALE", "1")))
    worked = time.monotonic()
    world.Barrier()
    return worked - started, time.monotonic() - started


def show(tag, metrics):
    assert metrics.openmp_parallel is None
    figures = dataclasses.asdict(metrics).items()
    say("got", tag, rank, *(f"{key}={value}" for key, value in figures if value is not None))


times = []
for _ in range(3):
    step(0 if rank else 5)
    times.append(solve(step)(80 if rank else 16))
say("solve", rank, *map(sum, zip(*times)))
show("solve", solve.collect())
show("own", popmeter.poll("solve"))
show("node", solve.poll(node=True))

twin = world.Dup()
with popmeter.region("nächste") as following:
    step(0 if rank else 30)
    following.collect(twin)
    late = step(200)
    metrics = following.collect(twin, interval=True)
say("late", rank, *late)
show("late", metrics)
