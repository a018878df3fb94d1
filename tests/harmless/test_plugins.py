"""Calls to an MPI that came with dlopen take the shortest way, and the program sees no change."""

import platform
import shutil
import textwrap

import pytest
from lab import PYTHON, TESTS, launcher

SHARED = ("-shared", "-fPIC", "-Wl,--no-as-needed")
NOW = "-Wl,-z,now,-z,relro"
# Only on x86-64 can a call through the GOT be told from taking the address.
X86 = platform.machine() == "x86_64"
STYLES = ["-Wl,-z,lazy", NOW, *(["-fno-plt"] if X86 else [])]
PRELOAD = "libpopmeter-preload.so"


def toy(lab, answer=1):
    return lab.build("gcc", "harmless/toy_mpi.c", *SHARED, f"-DANSWER={answer}")


def toy_plugin(lab, *flags, answer=1):
    """Linked with a copy of the library that is named after its answer."""
    library = lab.programs / f"toy-{answer}.so"
    if not library.exists():
        shutil.copy(toy(lab, answer), library)
    return lab.build("gcc", "harmless/plugin.c", "-DTOY", *SHARED, str(library), *flags)


def real_plugin(lab, mpi, *flags):
    return lab.build(f"mpicc.{mpi}", "harmless/plugin.c", *SHARED, *flags)


def preloads(lab, *more):
    return ":".join([lab.preload, lab.build("gcc", "harmless/loader_locks.c", *SHARED), *more])


def host(lab, script, *plugins, front=(), settings=(), beside=()):
    """Runs a script with the preload, and with the plugins' paths in `paths`."""
    start = f"import os\nfrom plugin_host import *\npaths = {plugins!r}\n"
    env = ["env", f"LD_PRELOAD={preloads(lab, *beside)}", f"POPMETER_OUTPUT={lab.output}"]
    argv = [*front, *env, *settings, PYTHON, "-Bc", start + textwrap.dedent(script)]
    run = lab.bare(argv, PYTHONPATH=str(TESTS / "harmless"))
    assert run.status == 0, run.stderr
    return run


@pytest.mark.parametrize("style", STYLES)
def test_a_monitored_plugin_calls_the_wrapper_directly(lab, mpi, style):
    script = """
        plugin = Plugin(paths[0])
        before = plugin.permissions()
        plugin.start(), plugin.barriers(10), plugin.tail_call()
        print(plugin.leads_to("MPI_Barrier"), plugin.permissions() == before)
        plugin.finish()
    """
    run = host(lab, script, real_plugin(lab, mpi, style), front=launcher(mpi, 1))
    assert (run.stdout, run.calls()["MPI_Barrier"]) == (f"monitor-{mpi}.so True\n", 11)


def test_nothing_is_bound_until_mpi_init_has_decided(lab, mpi):
    script = """
        plugin, other = Plugin(paths[0]), Plugin(paths[1])
        other.barriers(1), plugin.is_finalized()
        print(plugin.leads_to("MPI_Finalized"))
        plugin.start(), plugin.is_finalized(), plugin.barriers(3)
        print(plugin.leads_to("MPI_Finalized")[:6])
        print(other.barriers(2), other.leads_to("MPI_Barrier"))
        plugin.finish()
    """
    run = host(lab, script, real_plugin(lab, mpi), toy_plugin(lab), front=launcher(mpi, 1))
    assert run.stdout.split() == [PRELOAD, "libmpi", "2", "toy-1.so"]
    assert run.calls()["MPI_Barrier"] == 3


@pytest.mark.parametrize("setting", ["POPMETER=off", "POPMETER_EXCLUDE=python3*"])
@pytest.mark.parametrize("supervised", [False, True])
def test_a_plugin_that_is_not_monitored_calls_mpi_directly(lab, mpi, setting, supervised):
    script = """
        plugin = Plugin(paths[0])
        plugin.start(), plugin.barriers(1)
        print(plugin.leads_to("MPI_Barrier")[:6], locks(plugin.barriers, 100))
        plugin.finish(), plugin.close()
        print(is_loaded(paths[0]))
    """
    front = [*(lab.front() if supervised else []), *launcher(mpi, 1)]
    run = host(lab, script, real_plugin(lab, mpi), front=front, settings=[setting])
    assert (run.stdout, run.report) == ("libmpi 0\nFalse\n", None)


@pytest.mark.parametrize("switch", ["on", "off"])
def test_a_fortran_plugin(lab, mpi, switch):
    script = """
        plugin = Plugin(paths[0])
        plugin.start(), plugin.barriers(1)
        print(plugin.leads_to("mpi_barrier_"), locks(plugin.barriers, 1000) < 100)
        plugin.finish()
    """
    plugin = lab.build(f"mpif90.{mpi}", "harmless/plugin.f90", *SHARED)
    run = host(lab, script, plugin, front=launcher(mpi, 1), settings=[f"POPMETER={switch}"])
    file, lock_free = run.stdout.split()
    assert lock_free == "True"
    if switch == "off":
        assert file.startswith("libmpi")
    else:
        assert (file, run.calls()["MPI_Barrier"]) == (PRELOAD, 1001)
        assert "plugin.f90" in str(run.report["sites"])


@pytest.mark.parametrize("style", STYLES)
def test_a_plugin_that_makes_only_tail_calls(lab, style):
    script = """
        plugin = Plugin(paths[0])
        print(plugin.tail_call(), plugin.leads_to("MPI_Barrier"), locks(plugin.tail_call))
    """
    run = host(lab, script, toy_plugin(lab, style, "-DONLY_TAIL_CALLS"))
    assert run.stdout == "1 toy-1.so 0\n"


@pytest.mark.parametrize("style", STYLES)
def test_two_plugins_keep_their_own_mpi(lab, style):
    script = """
        plugins = [Plugin(path) for path in paths]
        print(*(plugin.barriers(10) for plugin in plugins * 2))
        print(*(plugin.tail_call() for plugin in plugins))
        print(*(locks(plugin.barriers, 10) for plugin in plugins))
    """
    run = host(lab, script, *(toy_plugin(lab, style, answer=answer) for answer in (1, 2)))
    assert run.stdout == "10 20 10 20\n1 2\n0 0\n"


def test_plugins_that_are_unloaded_and_loaded_in_turn(lab):
    script = """
        for path in paths * 2:
            plugin = Plugin(path)
            print(plugin.start(), plugin.barriers(10), locks(plugin.barriers, 10), end=" ")
            plugin.close()
            print(any("/toy-" in file or file == path for *_, file in mappings()))
    """
    run = host(lab, script, toy_plugin(lab, answer=1), toy_plugin(lab, answer=2))
    assert run.stdout == "0 10 0 False\n0 20 0 False\n" * 2


def test_a_plugin_is_not_tied_to_a_library_that_can_be_unloaded_under_it(lab):
    script = """
        library, plugin = Plugin(paths[0], os.RTLD_GLOBAL), Plugin(paths[1])
        print(plugin.barriers(10), plugin.leads_to("MPI_Barrier"))
    """
    plugin = lab.build("gcc", "harmless/plugin.c", "-DTOY", *SHARED)
    assert host(lab, script, toy(lab), plugin).stdout == f"10 {PRELOAD}\n"


@pytest.mark.parametrize("style", [*STYLES, *(["-mcmodel=large"] if X86 else [])])
def test_the_address_of_a_function_stays_the_same(lab, style):
    script = """
        plugin = Plugin(paths[0])
        before = plugin.barrier_address()
        print(plugin.barriers(10), plugin.tail_call(), plugin.barrier_address() == before)
    """
    assert host(lab, script, toy_plugin(lab, style, "-DTAKES_ADDRESS")).stdout == "10 1 True\n"


def test_slots_that_cannot_be_written(lab):
    script = """
        plugin = Plugin(paths[0])
        print(plugin.barriers(10), plugin.leads_to("MPI_Barrier"))
    """
    refusal = lab.build("gcc", "harmless/no_mprotect.c", *SHARED)
    assert host(lab, script, toy_plugin(lab, NOW), beside=[refusal]).stdout == f"10 {PRELOAD}\n"


@pytest.mark.parametrize("style", STYLES)
def test_first_calls_from_many_threads_while_another_loads_plugins(lab, style):
    script = """
        import threading

        def use(path):
            for _ in range(50):
                plugin = Plugin(path)
                sums.append(plugin.barriers_in_threads())
                plugin.close()

        sums = []
        threads = [threading.Thread(target=use, args=[path]) for path in paths]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        print(sums.count(800), sums.count(1600))
    """
    run = host(lab, script, *(toy_plugin(lab, style, answer=answer) for answer in (1, 2)))
    assert run.stdout == "50 50\n"


def test_calls_through_a_pointer_from_dlsym(lab):
    argv = [lab.build("gcc", "harmless/by_pointer.c"), toy(lab)]
    with_preload = preloads(lab)
    for libraries in with_preload.removeprefix(f"{lab.preload}:"), with_preload:
        assert lab.bare(argv, LD_PRELOAD=libraries).stdout == "100 0\n"
