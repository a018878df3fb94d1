"""ScaLAPACK's own test programs print the same with and without the monitor.

POPMETER_TEST_SCALAPACK=all runs every one of them, in place of a few.
"""

import os
import re
import shutil
import sysconfig
from pathlib import Path

import pytest
from lab import launcher

pytestmark = pytest.mark.slow

HOME = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"), "scalapack")
# Debian's builds of these never end, with no monitor loaded.
HANGING = {"xdllt", "xsllt"}
# These sum in the order of arrival or print CPU times, so two unmonitored runs differ in figures.
UNSTEADY = ("brd", "hrd", "trd", "sep", "evr", "hseqr")


def programs():
    if os.environ.get("POPMETER_TEST_SCALAPACK") != "all":
        return ["xdlu", "xzbrd", "PBLAS/spb1tst"]
    top = HOME / "mpich-tests"
    patterns = ("x[sdcz]*", "BLACS/x*", "PBLAS/*tst", "PBLAS/TIMING/*tim")
    found = {str(path.relative_to(top)) for pattern in patterns for path in top.glob(pattern)}
    return sorted(found - HANGING)


def lines(name, run):
    # BLACS skips this test unless messages happen to arrive in a changing order.
    text = run.stdout.replace("SKIPPED REPEATABLE SUM", "PASSED  REPEATABLE SUM")
    if name.endswith(UNSTEADY):
        text = re.sub(r" *\d*\.\d*(E[-+]\d+)? *", " REAL ", text)
    return sorted(text.splitlines())


@pytest.mark.parametrize("name", programs())
def test_same_output_and_a_report(lab, mpi, name):
    program = HOME / f"{mpi}-tests" / name
    for data in program.parent.glob("*.dat"):
        shutil.copy(data, lab.folder)
    steady = lab.build("gcc", "mpi/steady.c", "-shared", "-fPIC")
    argv = [*launcher(mpi, 4), program]
    before = lab.bare(argv, LD_PRELOAD=steady)
    after = lab.monitored(argv, LD_PRELOAD=steady)
    assert after.status == before.status and len(before.stdout.splitlines()) > 10
    assert lines(name, after) == lines(name, before)
    assert after.report["ranks"] == 4 and after.warnings() == [] and after.calls()
    assert after.report["status"] == ("partial" if before.status else "complete")
