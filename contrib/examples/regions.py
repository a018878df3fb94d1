"""Marks a phase, and asks how well it ran.

export PYTHONPATH=$(pkg-config --variable=pythondir popmeter)
popmeter run -- mpiexec -n 2 python3 regions.py
"""

import time

import popmeter
from mpi4py import MPI

world = MPI.COMM_WORLD


@popmeter.region("compute")
def compute(seconds: float) -> None:
    time.sleep(seconds)


for _ in range(10):
    with popmeter.region("solve"):
        compute(0.005 * (world.Get_rank() + 1))
        world.Barrier()

metrics = popmeter.collect("solve")
if world.Get_rank() == 0 and metrics:
    print(f"solve: load balance {metrics.load_balance:.2f}")
elif world.Get_rank() == 0:
    print("no metrics: this process is not monitored")
