"""The MPIs of Debian testing, with a popmeter that its compilers have built. They run in the root
folder of that guest, without booting it."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from lab import TESTS, Run

IMAGE = TESTS / "guest/image.sh"
GUEST = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "popmeter-guest-forky"
PREFIX = "/staged/opt/popmeter"
MPICH = "mpiexec.mpich -bind-to core"
OPEN_MPI = "mpiexec.openmpi --allow-run-as-root --mca pml ob1 --mca btl self,sm"
LIBRARIES = "/usr/lib/x86_64-linux-gnu"
STANDARD = f"gcc -I{LIBRARIES}/mpi_abi_mpich/include -DMPI_ABI -Wl,--no-as-needed"
MPIS = {
    "Open MPI v6": ("mpicc.openmpi", OPEN_MPI),
    "MPICH Version: 5": ("mpicc.mpich", MPICH),
    "MPICH Version: 5, standard ABI": (f"{STANDARD} -l:libmpi_abi_mpich.so.1.0.0", MPICH),
    "Open MPI v6, standard ABI": (f"{STANDARD} -L{LIBRARIES}/openmpi/lib -lmpi_abi", OPEN_MPI),
}


@pytest.fixture(scope="module", autouse=True)
def built():
    subprocess.run([IMAGE, "create", GUEST, "forky"], check=True)
    subprocess.run([IMAGE, "build", GUEST], check=True)


@pytest.mark.accuracy
@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.parametrize("program", ["mpi/patterns.c imbalanced", "platforms/sessions.c"])
def test_the_metrics_match_the_programs_own_times(mpi, program):
    (compiler, launcher), (source, *arguments) = MPIS[mpi], program.split()
    report = GUEST / "root/tmp/report.json"
    report.unlink(missing_ok=True)
    # Both MPIs' libraries of the standard ABI have one soname.
    own = f"{LIBRARIES}/libmpi_abi_{'openmpi' if 'Open' in mpi else 'mpich'}.so.1.0.0"
    script = f"""cd /tmp; ln -sf {own} libmpi_abi.so.1
        {compiler} -O2 -g -I/src/tests /src/tests/{source} -o program -Wl,-rpath,/tmp
        {PREFIX}/bin/popmeter run --output report.json -- {launcher} -n 2 ./program "$@" """
    argv = [IMAGE, "run", GUEST, "sh", "-ec", script, "sh", *arguments]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and report.exists(), done.stderr
    run = Run(0, done.stdout, done.stderr, json.loads(report.read_text()))
    assert run.report["mpi"].startswith(mpi.split(",")[0]) and not run.warnings()
    assert (run.report["status"], run.report["nodes"]) == ("complete", 1)
    run.assert_matches(run.truth())


def test_its_build_runs_on_an_old_glibc_too():
    lib = GUEST / f"root{PREFIX}/lib"
    for pattern, newest in ("libpopmeter-preload.so", 17), ("*.so", 28), ("popmeter/*.so", 28):
        listing = subprocess.check_output(["readelf", "-VW", *lib.glob(pattern)], text=True)
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", listing))) <= newest
        assert "GLIBC_ABI" not in listing
