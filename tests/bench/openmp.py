"""What the monitor adds to an OpenMP parallel region.

One MPICH rank with two bound, spinning threads runs empty parallel regions in 41 batches, and gives
the time of a region in the median batch. It runs bare and then monitored, 24 times, with the heap
shifted by 16 bytes each time; the figure is the median of the differences. The same program without
MPI shows the cost of the preload alone. Most of libomp's figure is its own cost of having any tool.
"""

from statistics import median

TEAM = {"OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "true", "OMP_WAIT_POLICY": "active"}


def added_ns(bench, program):
    def region_ns(shift, *front):
        run = bench.lab.bare([*front, program, "500", shift], POPMETER_BOX="off", **TEAM)
        return float(run.stderr.split()[1])

    pairs = [(region_ns(i * 16), region_ns(i * 16, *bench.lab.by_hand())) for i in range(24)]
    return median(bare for bare, _ in pairs), median(loaded - bare for bare, loaded in pairs)


def measure(bench):
    for runtime, compiler in (("libgomp", "gcc"), ("libomp", "clang")):
        program = bench.lab.build("mpicc.mpich", "openmp/regions.c", f"-cc={compiler}", "-fopenmp")
        bare, added = added_ns(bench, program)
        bench.figure(f"{runtime}: an empty parallel region", bare, "ns")
        bench.figure(f"{runtime}: added to it", added, "ns", at_most=200)
    serial = bench.lab.build("gcc", "openmp/regions.c", "-fopenmp", "-DWITHOUT_MPI")
    bench.figure("libgomp: added in a program without MPI", added_ns(bench, serial)[1], "ns")
