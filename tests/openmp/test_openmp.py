"""OpenMP's efficiency under both runtimes, and what must stay as it is."""

import subprocess
from pathlib import Path

import pytest
from lab import PYTHON, launcher

TEAM = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
CLANG = ("-cc=clang", "-fopenmp")
RUNTIMES = {
    "libgomp": ("-fopenmp",),
    "libomp": CLANG,
    "gcc_on_libomp": ("-fopenmp", "-Wl,--as-needed", "-l:libomp.so.5"),
}


def hybrid(lab, *flags):
    lib = lab.prefix / "lib"
    api = (f"-I{lab.prefix}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lpopmeter")
    return lab.build("mpicc.mpich", "openmp/hybrid.c", *flags, *api)


@pytest.mark.accuracy
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_each_construct_matches_the_programs_own_timing(lab, runtime):
    run = lab.monitored([*launcher("mpich"), hybrid(lab, *RUNTIMES[runtime])], **TEAM)
    sums = {}
    for line in run.stdout.splitlines():
        _, name, _, *times = line.split()
        for region in (name, "Global"):
            sums[region] = [a + float(b) for a, b in zip(sums.get(region, [0] * 3), times)]
    assert len(sums) == 12, run.stderr
    for name, (worked, useful, serial) in sums.items():
        assert run.region(name)["openmp"]["threads"] == 2
        parallel, in_regions = worked / 2 / useful, 1 - serial / 2 / useful
        wanted = {
            "openmp_parallel": parallel,
            "openmp_serial": in_regions,
            "openmp_load_balance": parallel / in_regions,
        }
        run.assert_matches(wanted, 0.04, name)


@pytest.mark.accuracy
def test_a_region_that_lasts_the_whole_run_is_counted_at_its_barriers(lab, mpi):
    program = lab.build(f"mpif90.{mpi}", "openmp/whole_run.f90", "-fopenmp")
    run = lab.monitored([*launcher(mpi, 1), program], **TEAM)
    run.assert_matches({"openmp_serial": 1, "openmp_load_balance": 0.5}, 0.04)


def test_one_thread_is_perfect_and_no_region_is_not_measured(lab):
    program = lab.build("mpicc.mpich", "openmp/regions.c", "-fopenmp")
    alone = lab.monitored([program, "5"], OMP_NUM_THREADS="1")
    assert alone.region()["efficiency"]["openmp_parallel"] == 1
    assert lab.monitored([program, "0"]).region()["efficiency"]["openmp_parallel"] is None


@pytest.mark.parametrize("way", ["OMP_TOOL_LIBRARIES", "LD_PRELOAD", "linked"])
def test_another_ompt_tool_keeps_the_runtime(lab, way):
    tool = lab.build("clang", "openmp/tool.c", "-shared", "-fPIC")
    linked = ["-Wl,--no-as-needed", tool] if way == "linked" else []
    program = lab.build("mpicc.mpich", "openmp/regions.c", *CLANG, *linked)
    preload = f"{lab.preload}:{tool}" if way == "LD_PRELOAD" else lab.preload
    env = TEAM | {way: tool} | {"LD_PRELOAD": preload, "POPMETER_OUTPUT": str(lab.output)}
    run = lab.bare([program, "2"], **env)
    assert "the tool saw 82 regions" in run.stdout
    assert run.region()["efficiency"]["openmp_parallel"] is None


def test_only_a_measured_mpi_program_gets_the_tool_and_none_can_tell(lab):
    serial = lab.build("clang", "openmp/regions.c", "-fopenmp", "-DWITHOUT_MPI")
    program = lab.build("mpicc.mpich", "openmp/regions.c", *CLANG)
    for path, switch, wanted in ((serial, "on", 0), (program, "off", 0), (program, "on", 1)):
        env = TEAM | {"POPMETER": switch, "OMP_TOOL_VERBOSE_INIT": "stderr"}
        run = lab.bare([*lab.by_hand(), path, "2"], **env)
        assert (run.status, run.stdout) == (0, "control -2\n")
        assert run.stderr.count("Tool was started") == wanted


def vendored(lab, library):
    """A copy of the library with a libgomp of its own, as Python's wheels have."""
    name = subprocess.check_output(["gcc", "-print-file-name=libgomp.so.1"], text=True).strip()
    for source, copy in ((name, "libgomp-1.so"), (library, "vendored.so")):
        data = Path(source).read_bytes().replace(b"libgomp.so.1\0", b"libgomp-1.so\0")
        (lab.folder / copy).write_bytes(data)
    return lab.folder / "vendored.so"


LOADER = """
import ctypes, sys
if sys.argv[1] == "mpi":
    from mpi4py import MPI
libraries = [ctypes.CDLL(path) for path in sys.argv[2:]]
for library in libraries * 2:
    library.start()
print(*(library.result() for library in libraries))
"""


@pytest.mark.accuracy
@pytest.mark.parametrize("world", ["mpi", "serial"])
def test_each_library_keeps_its_own_runtime(lab, world):
    gcc = lab.build("gcc", "openmp/library.c", "-fopenmp", "-shared", "-fPIC")
    clang = lab.build("clang", "openmp/library.c", "-fopenmp", "-shared", "-fPIC")
    argv = [*lab.by_hand(), PYTHON, "-c", LOADER, world, gcc, vendored(lab, gcc), clang]
    run = lab.bare(argv, 30, LD_LIBRARY_PATH=str(lab.folder), **TEAM)
    assert (run.status, run.stdout) == (0, "6 6 6\n"), run.stderr
    if world == "mpi":
        # Nine regions of at least 50 ms, in which one thread of two works.
        openmp = run.region()["openmp"]
        assert openmp["offered_s"] - openmp["useful_s"] > 8.5 * 0.025


def test_a_constructors_team_may_call_into_another_library(lab):
    shared = ("-fopenmp", "-shared", "-fPIC")
    helper = lab.build("gcc", "openmp/library.c", *shared, "-DHELPER")
    library = lab.build("gcc", "openmp/library.c", *shared, "-DWITH_HELPER", helper)
    run = lab.bare([*lab.by_hand(), PYTHON, "-c", LOADER, "serial", library], 30, **TEAM)
    assert (run.status, run.stdout) == (0, "6\n")


def test_the_names_do_no_harm_without_a_runtime(lab):
    plugin = lab.build("gcc", "harmless/unlinked.c", "-shared", "-fPIC")
    probe = f"import ctypes; print(ctypes.CDLL({plugin!r}).use_openmp())"
    run = lab.bare([*lab.by_hand(), PYTHON, "-c", probe])
    assert (run.status, run.stdout) == (0, "1\n")
