"""What the monitor adds to an OpenMP parallel region.

One MPICH rank with two bound, spinning threads runs empty parallel regions in 41 batches, and gives
the time of a region in the median batch. That runs bare and monitored in turns; the figure is the
difference of the medians. The same program without MPI shows the cost of the preload alone.
"""

TEAM = {"OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "true", "OMP_WAIT_POLICY": "active"}


def added_ns(bench, program):
    def region_ns(*front):
        run = bench.lab.bare([*front, program, "2000"], POPMETER_BOX="off", **TEAM)
        return float(run.stderr.split()[1])

    times = bench.in_turns(15, bare=region_ns, loaded=lambda: region_ns(*bench.lab.by_hand()))
    return times["bare"], times["loaded"] - times["bare"]


def measure(bench):
    for runtime, compiler in (("libgomp", "gcc"), ("libomp", "clang")):
        program = bench.lab.build("mpicc.mpich", "openmp/regions.c", f"-cc={compiler}", "-fopenmp")
        bare, added = added_ns(bench, program)
        bench.figure(f"{runtime}: an empty parallel region", bare, "ns")
        bench.figure(f"{runtime}: added to it", added, "ns", at_most=200)
    serial = bench.lab.build("gcc", "openmp/regions.c", "-fopenmp", "-DWITHOUT_MPI")
    bench.figure("libgomp: added in a program without MPI", added_ns(bench, serial)[1], "ns")
