"""What the monitor costs Debian's HPCC and LAMMPS, both of which use Open MPI.

Each runs on two ranks, in pairs of a bare and a monitored run. The figure is the median of the
pairs' ratios, with their quartiles. LAMMPS's cost is smaller than the noise of a pair, so the share
that the monitor estimates from its calls is given too.
"""

import json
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

    ratio, spread = bench.ratio(31, partial(gups, *bench.lab.front()), gups)
    bench.figure(f"HPCC MPIRandomAccess_GUPs, over bare {spread}", ratio, "x", at_least=0.93)


def melt(bench):
    script = Path("/usr/share/lammps/examples/melt/in.melt").read_text()
    (bench.lab.folder / "in.melt").write_text(re.sub(r"run\s+\d+", "run 13000", script))
    argv = [*launcher("openmpi"), "lmp", "-in", "in.melt", "-log", "none", "-screen", "none"]
    ours, bare = partial(bench.seconds, [*bench.lab.front(), *argv]), partial(bench.seconds, argv)
    ratio, spread = bench.ratio(11, ours, bare)
    report = json.loads(bench.lab.output.read_text())
    what = f"LAMMPS melt of {report['regions'][0]['elapsed_s']:.0f} s, over bare {spread}"
    bench.figure(what, ratio, "x", at_most=1.01)
    bench.figure("    the monitor's own estimate", 100 * report["monitor"]["overhead"], "%", 1)


def measure(bench):
    random_access(bench)
    melt(bench)
