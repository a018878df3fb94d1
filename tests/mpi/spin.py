"""Nothing but polls, from an interpreter. Usage: spin.py POLLS"""

import sys

from mpi4py import MPI

probe = MPI.COMM_WORLD.Iprobe
for _ in range(int(sys.argv[1])):
    probe()
