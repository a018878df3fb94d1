"""The ways to build and install. Each build is unoptimized, which is several times quicker."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from lab import PYTHON, TOP, Lab, launcher

QUICK = ["CFLAGS=-O0", f"PYTHON={PYTHON}"]
MAKE = ["make", "-s", f"-j{os.cpu_count()}"]


def run(folder, *argv):
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """This tree as a git URL gives it, whether or not it is committed, after autoreconf."""
    folder = tmp_path_factory.mktemp("git")
    git = ["git", "-c", "user.name=test", "-c", "user.email=", "--git-dir=origin"]
    run(folder, "git", "init", "-q", "--bare", "origin")
    run(folder, *git, f"--work-tree={TOP}", "add", "--all")
    run(folder, *git, f"--work-tree={TOP}", "commit", "-qm", "all")
    run(folder, "git", "clone", "-q", (folder / "origin").as_uri(), "clone")
    run(folder / "clone", "autoreconf", "-fi")
    return folder / "clone"


@pytest.fixture(scope="module")
def tarball(clone, tmp_path_factory):
    build = tmp_path_factory.mktemp("dist")
    run(build, clone / "configure", *QUICK)
    run(build, *MAKE, "distcheck", f"DISTCHECK_CONFIGURE_FLAGS={' '.join(QUICK)}")
    (made,) = build.glob("popmeter-*.tar.gz")
    return made


def without_all_but(source, *kept):
    options = re.findall(r"--without-([a-z0-9]+) ", run(source, "./configure", "--help"))
    return [f"--without-{name}" for name in options if name not in kept]


def assert_it_measures(lab, prefix, mpi):
    installed = Lab(prefix, lab.programs, lab.folder)
    program = installed.build(f"mpicc.{mpi}", "mpi/patterns.c")
    done = installed.monitored([*launcher(mpi), program, "imbalanced", 5])
    assert done.calls() == {"MPI_Allreduce": 10} and not done.warnings()
    assert "<html" in installed.popmeter("report", installed.output, "--format", "html").stdout
    return done


def test_an_install_from_the_tarball_with_every_option_off(lab, tarball):
    run(lab.folder, "tar", "xf", tarball)
    (source,) = lab.folder.glob("popmeter-*")
    off = without_all_but(source, "mpich")
    table = run(source, "./configure", f"--prefix={lab.folder}/usr", *QUICK, "FC=no", *off)
    assert len(off) > 7 and not re.search(r"^  .*\) +yes$", table, re.M)
    run(source, *MAKE, "install")
    shutil.rmtree(source)
    assert_it_measures(lab, lab.folder / "usr", "mpich")
    missing = lab.bare([lab.folder / "usr/bin/popmeter", "portal"])
    assert missing.status != 0 and "portal" in missing.stderr


def test_a_staged_install_from_git_runs_wherever_it_is_put(lab, clone):
    source = shutil.copytree(clone, lab.folder / "source", symlinks=True)
    off = without_all_but(source, "openmpi", "libdw")
    # Libraries outside the system's folders: one that -L names, and one in LIBRARY_PATH.
    own = {"jansson": lab.folder / "jansson", "inih": lab.folder / "inih"}
    for name, folder in own.items():
        folder.mkdir()
        libdir = run(source, "pkg-config", "--variable=libdir", name).strip()
        for library in Path(libdir).glob(f"lib{name}.so*"):
            shutil.copy(library, folder)
    unused = lab.folder / "stubs"
    unused.mkdir()
    found = [f"JANSSON_LIBS=-L{own['jansson']} -ljansson", f"LIBRARY_PATH={unused}:{own['inih']}"]
    run(source, "./configure", "--prefix=/opt/popmeter", *QUICK, *off, *found)
    run(source, *MAKE, "install", f"DESTDIR={lab.folder}/stage")
    assert run(source, "git", "status", "--short") == ""
    shutil.rmtree(source)
    done = assert_it_measures(lab, lab.folder / "stage/opt/popmeter", "openmpi")
    assert done.report["sites"][0]["file"] == "patterns.c"
    command = "stage/opt/popmeter/lib/popmeter/popmeter-run"
    assert f"[{own['jansson']}:{own['inih']}]" in run(lab.folder, "readelf", "-d", command)
    assert f"=> {own['jansson']}/libjansson" in run(lab.folder, "ldd", command)
