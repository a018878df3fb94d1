"""Debian's own MPI applications give the same results under the monitor, and a report."""

import re
import shutil
from pathlib import Path

from lab import launcher


def test_lammps(lab):
    shutil.copy("/usr/share/lammps/examples/melt/in.melt", lab.folder)
    argv = [*launcher("openmpi"), "lmp", "-in", "in.melt", "-log", "none"]
    before, after = lab.bare(argv), lab.monitored(argv)

    def table(run):
        return re.search(r"Step .*?\nLoop", run.stdout, re.S)[0]

    assert (after.status, table(after)) == (0, table(before))
    assert after.report["executable"] == "lmp" and after.calls()["MPI_Send"] > 1000
    box = after.stderr.splitlines()
    assert max(map(len, box)) <= 80 and len(box) <= 28


def test_hpcc(lab):
    lines = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text().splitlines()
    lines[5], lines[10] = "300 Ns", "1 Ps"
    (lab.folder / "hpccinf.txt").write_text("\n".join(lines) + "\n")

    def results():
        output = lab.folder / "hpccoutf.txt"
        found = re.findall(
            r"^(?:Success|\w*_Errors|HPL_\wnorm\w|\w*maxErr)=.*", output.read_text(), re.M
        )
        output.unlink()
        return found

    lab.bare([*launcher("openmpi"), "hpcc"])
    before = results()
    run = lab.monitored([*launcher("openmpi"), "hpcc"])
    assert "Success=1" in before and len(before) > 5 and results() == before
    assert run.report["status"] == "complete" and run.calls()["MPI_Testany"] > 1000
