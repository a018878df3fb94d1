"""An imbalanced program that loads MPI with dlopen, and has a pool of forked workers."""

import multiprocessing
import os
import time

from mpi4py import MPI

started = time.monotonic()
scale = float(os.environ.get("TEST_WORK_SCALE", 1))  # see work.h
world = MPI.COMM_WORLD
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(abs, [-1, -2]) == [1, 2]
useful = time.monotonic() - started
for _ in range(25):
    begin = time.monotonic()
    while time.monotonic() - begin < scale * (0.030 if world.rank else 0.006):
        pass
    useful += time.monotonic() - begin
    world.Barrier()
os.write(1, f"truth {world.rank} {useful:.6f} {time.monotonic() - started:.6f}\n".encode())
MPI.Finalize()
