"""Nothing but polls, from an interpreter."""

from mpi4py import MPI

probe = MPI.COMM_WORLD.Iprobe
for _ in range(3_000_000):
    probe()
