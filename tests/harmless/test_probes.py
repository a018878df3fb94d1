"""A program that looks for MPI or OpenMP finds what it would find without the preload."""

import shutil

import pytest
from lab import PYTHON, launcher

SHARED = ("-shared", "-fPIC")
KEEP = "-Wl,--no-as-needed"
SONAMES = {"mpich": "libmpich.so.12", "openmpi": "libmpi.so.40"}
FOUND = "weak=yes data=yes default=yes"


def same_output(lab, argv):
    before = lab.bare(argv)
    assert before.status == 0 and before.stdout, before.stderr
    assert lab.bare(argv, LD_PRELOAD=lab.preload) == before
    return before.stdout


def program(lab, *flags):
    return lab.build("gcc", "harmless/probes.c", *flags)


def library(lab, *flags):
    return lab.build("gcc", "harmless/probes.c", "-DLIBRARY", *SHARED, *flags)


@pytest.mark.parametrize(
    "flag", ["-pie", "-no-pie", "-Wl,-z,now", "-Wl,-z,norelro", "-fsanitize=address"]
)
def test_nothing_is_found_where_there_is_nothing(lab, flag):
    plugin = library(lab, "-O1")
    output = same_output(lab, [program(lab, flag, KEEP, library(lab)), plugin])
    assert output.count("library MPI_Init") == 2 and "yes" not in output


def test_a_program_built_for_gprof(lab):
    assert "yes" not in same_output(lab, [program(lab, "-pg")])
    assert (lab.folder / "gmon.out").stat().st_size > 0


def test_a_linked_mpi_and_runtime_are_found(lab, mpi):
    output = same_output(lab, [program(lab, KEEP, f"-l:{SONAMES[mpi]}", "-lgomp")])
    assert f"program MPI_Init {FOUND}" in output and f"program GOMP_parallel {FOUND}" in output
    assert "program mpi_bcast_ weak=no data=no default=no next=no global=no" in output


@pytest.mark.parametrize(("scope", "found"), [("", False), ("+", True)])
def test_an_mpi_that_is_opened_later(lab, mpi, scope, found):
    output = same_output(lab, [program(lab), scope + SONAMES[mpi], library(lab)])
    assert (f"library MPI_Init {FOUND}" in output) == found


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_a_plugin_sees_what_was_opened_with_it(lab, style):
    stand_in = lab.build("gcc", "harmless/stand_in.c", *SHARED, f"-Wl,--hash-style={style}")
    # The inner one does not depend on the stand-in, and is bound to it all the same.
    outer = library(lab, KEEP, stand_in, library(lab))
    unrelated = shutil.copy(library(lab), lab.folder / "unrelated.so")
    output = same_output(lab, [program(lab), outer, unrelated])
    assert output.count(f"library MPI_Barrier {FOUND}") == 2
    assert output.count("library MPI_Barrier weak=no data=no default=no") == 1


def test_an_mpi_that_is_loaded_on_demand_is_measured(lab, mpi):
    run = lab.monitored([*launcher(mpi), lab.build("gcc", "harmless/on_demand.c"), SONAMES[mpi]])
    assert (run.status, run.report["status"]) == (0, "complete")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("flag", ["-UDLSYM", "-DDLSYM"])
def test_beside_a_library_that_replaces_malloc_or_dlsym(lab, order, flag):
    hooks = lab.build("gcc", "harmless/hooks.c", *SHARED, flag)
    names = ("made_up", "MPI_Init", "ompt_start_tool")
    script = f"import ctypes; print(*(hasattr(ctypes.CDLL(None), name) for name in {names}))"
    run = lab.bare([PYTHON, "-c", script], LD_PRELOAD=":".join([lab.preload, hooks][::order]))
    # A dlsym in front of ours that goes straight to glibc's passes ours by.
    passed_by = flag == "-DDLSYM" and order == -1
    assert run.stdout == f"{flag == '-DDLSYM'} {passed_by} True\n", run.stderr
