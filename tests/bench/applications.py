"""What the monitor costs Debian's HPCC and LAMMPS, both of which use Open MPI."""

import re
from functools import partial
from pathlib import Path

from lab import launcher


def random_access(bench):
    lines = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text().splitlines()
    lines[5], lines[10] = "2000 Ns", "1 Ps"
    (bench.lab.folder / "hpccinf.txt").write_text("\n".join(lines) + "\n")

    def gups(*front):
        output = bench.lab.folder / "hpccoutf.txt"
        output.unlink(missing_ok=True)
        bench.seconds([*front, *launcher("openmpi"), "hpcc"])
        return float(re.search(r"^MPIRandomAccess_GUPs=(.*)", output.read_text(), re.M)[1])

    rates = bench.in_turns(3, bare=gups, ours=partial(gups, *bench.lab.front()))
    ratio = rates["ours"] / rates["bare"]
    bench.figure("HPCC MPIRandomAccess_GUPs, over the bare run", ratio, "x", at_least=0.85)


def melt(bench):
    script = Path("/usr/share/lammps/examples/melt/in.melt").read_text()
    (bench.lab.folder / "in.melt").write_text(re.sub(r"run\s+\d+", "run 13000", script))
    argv = [*launcher("openmpi"), "lmp", "-in", "in.melt", "-log", "none", "-screen", "none"]
    times = bench.in_turns(
        3,
        bare=partial(bench.seconds, argv),
        ours=partial(bench.seconds, [*bench.lab.front(), *argv]),
    )
    what = f"LAMMPS melt, over the bare run of {times['bare']:.1f} s"
    bench.figure(what, times["ours"] / times["bare"], "x", at_most=1.01)


def measure(bench):
    random_access(bench)
    melt(bench)
