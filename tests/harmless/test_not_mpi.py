"""Programs without MPI, or with one that is not ours, do not notice the preload."""

import re
import subprocess

import pytest
from lab import PYTHON, TESTS, launcher

SHARED = ("-shared", "-fPIC")
LIBRARIES = {"mpich": "libmpich.so.12", "openmpi": "libmpi.so.40"}


def assert_unchanged(lab, argv, **env):
    before = lab.bare(argv, **env)
    assert lab.bare(argv, LD_PRELOAD=lab.preload, **env) == before
    assert not list(lab.pages.iterdir())
    return before


def test_the_preload_needs_only_an_old_libc(lab):
    listing = subprocess.check_output(["readelf", "-dVlW", lab.preload], text=True)
    assert set(re.findall(r"NEEDED.*\[(.*)\]", listing)) == {"libc.so.6", "libdl.so.2"}
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", listing))) <= 17
    assert re.search(r"GNU_STACK.* RW ", listing)


def test_the_rest_of_the_code_in_a_job_needs_only_glibc_2_28(lab):
    libraries = [*lab.prefix.glob("lib/popmeter/*.so"), lab.prefix / "lib/libpopmeter.so"]
    listing = subprocess.check_output(["readelf", "-VW", *libraries], text=True)
    assert len(libraries) > 5 and max(map(int, re.findall(r"GLIBC_2\.(\d+)", listing))) <= 28


def test_the_libraries_export_and_link_only_what_they_must(lab, mpi):
    def names(library):
        return subprocess.check_output(["nm", "-jD", "--defined-only", library], text=True).split()

    ours = (
        r"P?MPIX?_\w+|mpix?_\w+_|GOMP_\w+|ompt_start_tool|popmeter_preload_\w+|__asan_default_\w+"
        r"|dlsym|__gmon_start__"
    )
    assert [name for name in names(lab.preload) if not re.fullmatch(ours, name)] == []
    monitor = lab.prefix / f"lib/popmeter/monitor-{mpi}.so"
    assert names(monitor) == ["popmeter_monitor_attach"]
    listing = subprocess.check_output(["readelf", "-d", monitor], text=True)
    assert re.findall(r"NEEDED.*\[(lib.*)\]", listing) == [
        "libdl.so.2",
        "libpthread.so.0",
        "libc.so.6",
    ]


@pytest.mark.parametrize("bind_now", ["", "1"])
@pytest.mark.parametrize(
    "argv",
    [
        ["sh", "-c", "ls /usr | sort; exit 3"],
        ["gcc", "-S", "-o", "-", TESTS / "harmless/prober.c"],
        [PYTHON, "-c", "import ctypes, subprocess; print(subprocess.call('true'))"],
    ],
)
def test_ordinary_programs(lab, argv, bind_now):
    assert assert_unchanged(lab, argv, LD_BIND_NOW=bind_now).stdout


@pytest.mark.parametrize("flag", ["-O2", "-fsanitize=address"])
def test_a_stand_in(lab, flag):
    library = lab.build("gcc", "harmless/stand_in.c", "-DNO_PMPI", *SHARED)
    program = lab.build("gcc", "harmless/stand_in.c", "-DUSER", flag, library)
    assert assert_unchanged(lab, [program]).stdout == "63 41\n"


@pytest.mark.parametrize("flag", ["-O2", "-fsanitize=address"])
@pytest.mark.parametrize("beneath", [[], ["-Wl,--no-as-needed", "-lmpich"]])
def test_an_unknown_abi_gets_one_line_from_its_first_rank(lab, flag, beneath):
    """With MPICH beneath it, it is like a library that translates to that ABI."""
    library = lab.build("gcc", "harmless/stand_in.c", "-DUNKNOWN_ABI", *SHARED, *beneath)
    program = lab.build("gcc", "harmless/stand_in.c", "-DUSER", flag, library)
    run = lab.bare([*launcher("mpich"), *lab.by_hand(), program])
    assert (run.status, run.stdout, run.report) == (0, "63 41\n" * 2, None)
    reason = f"popmeter does not know the ABI of this MPI: {library}"
    assert run.stderr == f"popmeter: no report, because {reason}\n"
    assert_unchanged(lab, [program], POPMETER="off")


def test_an_unknown_abi_gets_its_line_through_its_own_handle_too(lab):
    library = lab.build("gcc", "harmless/stand_in.c", "-DUNKNOWN_ABI", *SHARED)
    start = [*lab.by_hand(), PYTHON, "-c"]
    run = lab.bare([*start, f"import ctypes; ctypes.CDLL('{library}').MPI_Init(None, None)"])
    reason = f"popmeter does not know the ABI of this MPI: {library}"
    assert (run.status, run.stderr) == (0, f"popmeter: no report, because {reason}\n")
    look = lab.bare([*start, f"import ctypes; ctypes.CDLL('{library}').MPI_Finalize"])
    assert (look.status, look.stderr) == (0, "")


def test_a_program_that_probes_for_mpi(lab):
    assert assert_unchanged(lab, [lab.build("gcc", "harmless/prober.c")]).stdout == "serial\n"


def test_a_plugin_that_calls_mpi_where_there_is_none(lab):
    plugin = lab.build("gcc", "harmless/unlinked.c", *SHARED)
    script = f"import ctypes; print(ctypes.CDLL({plugin!r}).use_mpi())"
    run = lab.bare([PYTHON, "-c", script], LD_PRELOAD=lab.preload)
    assert (run.status, run.stdout) == (0, "0\n")


def test_a_stand_in_and_a_real_mpi_in_one_python(lab):
    library = lab.build("gcc", "harmless/stand_in.c", "-DNO_PMPI", *SHARED)
    script = (
        f"import ctypes; serial = ctypes.CDLL({library!r}); first = serial.use()\n"
        "from mpi4py import MPI\n"
        "MPI.COMM_WORLD.Barrier(); print(first, serial.use())"
    )
    run = lab.monitored([*launcher("openmpi", 1), PYTHON, "-c", script])
    assert (run.status, run.stdout, run.calls()["MPI_Barrier"]) == (0, "63 63\n", 1)


def test_a_stand_in_that_is_unloaded_and_loaded_again(lab):
    library = lab.build("gcc", "harmless/stand_in.c", "-DNO_PMPI", *SHARED)
    script = (
        "import ctypes, _ctypes, mmap\n"
        "for kept in [], []:\n"
        f"    serial = ctypes.CDLL({library!r}); print(serial.use())\n"
        "    _ctypes.dlclose(serial._handle); print('stand_in' in open('/proc/self/maps').read())\n"
    )
    assert assert_unchanged(lab, [PYTHON, "-c", script]).stdout == "63\nFalse\n" * 2


@pytest.mark.accuracy
def test_an_mpi_program_that_is_itself_loaded_locally(lab, mpi):
    library = lab.build(f"mpicc.{mpi}", "mpi/patterns.c", *SHARED)
    script = (
        "import ctypes; words = (ctypes.c_char_p * 4)(b'', b'polling', b'20', None)\n"
        f"ctypes.CDLL({library!r}).main(3, words)"
    )
    run = lab.monitored([*launcher(mpi), PYTHON, "-c", script])
    assert run.status == 0 and run.calls()["MPI_Ibarrier"] == 40
    run.assert_matches(run.truth())


def test_an_mpi_program_built_with_address_sanitizer(lab, mpi):
    program = lab.build(f"mpicc.{mpi}", "harmless/manners.c", "-lm", "-fsanitize=address")
    argv = [*launcher(mpi), *lab.by_hand(), program, "plain"]
    run = lab.bare(argv, ASAN_OPTIONS="detect_leaks=0", LD_BIND_NOW="1")
    assert (run.status, run.stdout, run.report["status"]) == (0, "sum 3\n" * 2, "complete")


@pytest.mark.accuracy
@pytest.mark.parametrize("scope", [[], ["global"]])
def test_calls_through_the_librarys_own_handle(lab, mpi, scope):
    run = lab.monitored(
        [*launcher(mpi), PYTHON, TESTS / "mpi/by_handle.py", LIBRARIES[mpi], *scope]
    )
    assert (run.status, run.warnings(), run.calls()) == (0, [], {"MPI_Barrier": 60})
    run.assert_matches(run.truth())


def test_a_look_at_another_mpi_leaves_the_programs_own_measured(lab):
    script = (
        f"import ctypes; ctypes.CDLL('{LIBRARIES['openmpi']}', ctypes.RTLD_GLOBAL)\n"
        f"ctypes.CDLL('{LIBRARIES['mpich']}').MPI_Send\n"
        "from mpi4py import MPI; MPI.COMM_WORLD.Barrier()"
    )
    run = lab.monitored([*launcher("openmpi", 1), PYTHON, "-c", script])
    assert (run.status, run.calls()["MPI_Barrier"]) == (0, 1)
