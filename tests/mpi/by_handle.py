"""Calls MPI through ctypes. Rank 0 works a fifth as long. Usage: by_handle.py LIBRARY [global]"""

import ctypes
import sys
import time

mpi = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL if sys.argv[2:] else ctypes.RTLD_LOCAL)
barrier = mpi.MPI_Barrier  # looked up before MPI_Init is
try:
    world = ctypes.byref(ctypes.c_char.in_dll(mpi, "ompi_mpi_comm_world"))
except ValueError:
    world = 0x44000000
rank = ctypes.c_int()
mpi.MPI_Init(None, None)
started, in_mpi = time.monotonic(), 0.0
mpi.MPI_Comm_rank(world, ctypes.byref(rank))
for _ in range(30):
    until = time.monotonic() + (0.02 if rank.value else 0.004)
    while (entered := time.monotonic()) < until:
        pass
    barrier(world)
    in_mpi += time.monotonic() - entered
elapsed = time.monotonic() - started
sys.stdout.write(f"truth {rank.value} {elapsed - in_mpi} {elapsed}\n")
sys.stdout.flush()
sys.exit(mpi.MPI_Finalize())
