"""The overhead of --profile at its default rate, over a monitored run without it.

Both programs are one rank bound to one core, which the sampler's thread has to share. The first
reads the clock in a loop, 20 calls and 8 KiB of stack deep, and adds up every gap: that is all the
time that interrupts and the sampler take from it. The second is LAMMPS's melt example, by its own
loop time, which also shows the effect on caches but is noisier than the overhead itself.
"""

import os
import re

MELT = "/usr/share/lammps/examples/melt/in.melt"


def measure(bench):
    lab = bench.lab
    bound = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]

    def compare(rounds, argv, read):
        def side(*options):
            run = lab.monitored([*bound, *argv], *options)
            assert not options or run.report["profile"]["samples"] > 0, run.stderr
            return read(run.stdout)

        return bench.in_turns(rounds, plain=side, sampled=lambda: side("--profile"))

    shares = compare(7, [lab.build("mpicc.mpich", "profile/stolen.c")], float)
    taken = 100 * (shares["sampled"] - shares["plain"])
    bench.figure("time that sampling takes from a rank", taken, "%", at_most=2)
    loops = compare(
        11,
        ["lmp", "-in", MELT, "-log", "none"],
        lambda text: float(re.search(r"Loop time of (\S+)", text)[1]),
    )
    bench.figure("LAMMPS, sampled / not sampled", loops["sampled"] / loops["plain"], "x")
