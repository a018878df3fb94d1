"""The installed library, its bindings, and the examples that are built against them."""

import re
import shutil
import subprocess

import pytest
from lab import PYTHON, TESTS, launcher


def output(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def examples(prefix):
    return prefix / "share/doc/popmeter/examples"


def test_the_library_exports_its_list_and_needs_only_libc(prefix):
    library = prefix / "lib/libpopmeter.so"
    exported = output("nm", "-D", "--defined-only", "--format=just-symbols", library).split()
    assert sorted(exported) == (TESTS / "api/exports.txt").read_text().split()
    dynamic = output("readelf", "-d", library)
    assert re.findall(r"\((NEEDED|SONAME)\).*\[(.*)\]", dynamic) == [
        ("NEEDED", "libc.so.6"),
        ("SONAME", "libpopmeter.so.0"),
    ]


def test_the_binary_interface_is_as_released(api, lab):
    flags = api.pkg_config("--cflags", "--libs", "popmeter-talp")
    assert lab.bare([lab.build("gcc", "api/layout.c", *flags)]).status == 0


@pytest.mark.parametrize("standard", ["c99", "c++98", "c++11", "c++20"])
def test_the_headers_are_clean(api, standard):
    source = (
        "#include <popmeter.h>\n#include <dlb.h>\npopmeter_metrics_t m = POPMETER_METRICS_INIT;\n"
    )
    language = standard.rstrip("0123456789")
    strict = [f"-std={standard}", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror"]
    flags = api.pkg_config("--cflags", "popmeter-talp")
    assert not output("gcc", "-fsyntax-only", *strict, *flags, "-x", language, "-", input=source)


def members(declarations, name):
    """The members of a C struct in order, each with its type."""
    body = re.search(
        r"{([^{}]*)} " + name + ";", re.sub(r"/\*.*?\*/", "", declarations, flags=re.S)
    )
    found = []
    for declaration in body[1].split(";")[:-1]:
        kind, names = declaration.replace("const char *", "void* ").split(None, 1)
        kind = {"long": "int64_t", "int32_t": "int", "size_t": "int64_t"}.get(kind, kind)
        kind = "void*" if kind == "void" else kind
        found += [(kind, re.search(r"[a-z_]*[a-z]", each)[0]) for each in names.split(",")]
    return found


def test_fortran_and_python_agree_with_c(api, lab, prefix):
    """The Fortran side is TALP's file in fixed form, and the module by the standard."""
    include, talp = prefix / "include", prefix / "include/popmeter/talp"
    lines = [
        "module fixed",
        "use iso_c_binding",
        "include 'dlbf.h'",
        "include 'dlbf_talp.h'",
        "end",
    ]
    (lab.folder / "fixed.f").write_text("".join(f"      {line}\n" for line in lines))
    fortran = output(
        *("gfortran", "-std=f2003", "-fc-prototypes", "-fsyntax-only", f"-I{talp}"),
        *("fixed.f", include / "popmeter.f90"),
        cwd=lab.folder,
    )
    header = (include / "popmeter.h").read_text()
    metrics = members(header, "popmeter_metrics_t")
    assert members(fortran, "popmeter_metrics_t") == metrics
    for name in ("dlb_monitor_t", "dlb_pop_metrics_t"):
        assert members(fortran, name) == members((talp / "dlb_talp.h").read_text(), name)

    code = r"POPMETER_(OK|OFF|ERR_\w+) = (-?\d+)"
    codes = re.findall(code, header)
    assert re.findall(code, (include / "popmeter.f90").read_text()) == codes
    script = """
import popmeter
print([(status.name, str(status.value)) for status in popmeter.Status])
print([name for name, _ in popmeter.RawMetrics._fields_])
print(["size", *popmeter.Metrics.__annotations__])
"""
    names = [name for _, name in metrics]
    assert lab.bare([PYTHON, "-c", script]).stdout == f"{codes}\n{names}\n{names}\n"


def test_python_types_reach_the_user(api, lab):
    (lab.folder / "user.py").write_text("""
import popmeter

@popmeter.region("double")
def double(number: int) -> int:
    return 2 * number

double("text")
popmeter.collect().parallel
""")
    run = lab.bare(["mypy", "--strict", "--cache-dir=/dev/null", "user.py"])
    errors = re.findall(r"user.py:(\d+): error.*\[(.*)\]$", run.stdout, re.M)
    assert errors == [("8", "arg-type"), ("9", "union-attr")], run.stdout + run.stderr


def test_every_call_has_a_manual_page(lab, prefix):
    header = (prefix / "include/popmeter.h").read_text()
    calls = set(re.findall(r"\b(popmeter_\w+)\(", header))
    assert len(calls) > 10
    for call in sorted(calls):
        run = lab.bare(["man", "--warnings", "-M", prefix / "share/man", "3", call])
        assert (run.status, run.stderr) == (0, "") and f"{call}(" in run.stdout, call


@pytest.mark.accuracy
@pytest.mark.parametrize("language", ["c", "cpp", "f90", "py"])
def test_the_examples_run_with_and_without_the_monitor(api, lab, examples, language):
    mpi = "openmpi" if language == "py" else "mpich"
    source = examples / f"regions.{language}"
    run = api.run(mpi, source)
    balance = run.region("solve")["efficiency"]["load_balance"]
    assert float(run.stdout.removeprefix("solve: load balance")) == pytest.approx(balance, abs=0.01)
    bare = lab.bare([*launcher(mpi), *api.program(mpi, source)])
    assert (bare.status, bare.stdout) == (0, "no metrics: this process is not monitored\n")


@pytest.mark.accuracy
def test_cmake_builds_the_rebalancing_example_from_a_moved_tree(lab, prefix, examples):
    moved = lab.folder / "moved tree"
    shutil.copytree(prefix / "include", moved / "include")
    shutil.copytree(prefix / "lib/cmake", moved / "lib/cmake")
    for library in prefix.glob("lib/libpopmeter.so*"):
        shutil.copy(library, moved / "lib", follow_symlinks=False)
    build = lab.folder / "build"
    options = [f"-DCMAKE_PREFIX_PATH={moved}", "-DMPI_C_COMPILER=mpicc.mpich"]
    output("cmake", "-S", examples, "-B", build, *options)
    output("cmake", "--build", build, "--target", "rebalance")
    assert str(moved) in output("ldd", build / "rebalance")

    run = lab.monitored([*launcher("mpich"), build / "rebalance"])
    balance = [float(figure) for figure in re.findall(r"load balance ([\d.]+)", run.stdout)]
    assert len(balance) == 6, run.stdout + run.stderr
    assert balance[0] < 0.75 and max(balance[1:]) > 0.88, run.stdout
