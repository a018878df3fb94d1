"""rpmbuild makes the packages from the tarball, and they hold what `make install` installs."""

import os
import subprocess
from pathlib import Path

import pytest
from lab import PYTHON, TOP, Lab, launcher

# What Fedora's and RHEL's own macros say, and where Debian keeps its MPIs.
MACROS = {
    "_libdir": "/usr/lib64",
    "_docdir": "/usr/share/doc",
    "_unitdir": "/usr/lib/systemd/system",
    "_sysusersdir": "/usr/lib/sysusers.d",
    "optflags": "-O1 -Wall -Werror=format-security -D_FORTIFY_SOURCE=2 -fstack-protector-strong",
    "mpicc_mpich": "mpicc.mpich",
    "mpicc_openmpi": "mpicc.openmpi",
}
OWNERS = {
    "/usr/bin/popmeter": "popmeter",
    "/etc/popmeter.conf": "popmeter",
    "/usr/lib64/libpopmeter-preload.so": "popmeter",
    "/usr/lib64/popmeter/container.sh": "popmeter",
    "/usr/lib64/popmeter/monitor-openmpi.so": "popmeter",
    "/usr/lib64/popmeter/popmeter-portal": "popmeter-portal",
    "/usr/lib/systemd/system/popmeter-portal.service": "popmeter-portal",
    "/usr/lib64/popmeter/popmeter-collect": "popmeter-slurm",
    "/usr/lib64/slurm/spank_popmeter.so": "popmeter-slurm",
    "/etc/slurm/plugstack.conf.d/popmeter.conf": "popmeter-slurm",
}


def output(*argv, **keywords):
    done = subprocess.run(argv, capture_output=True, text=True, **keywords)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    top, build = tmp_path_factory.mktemp("rpm"), Path(os.environ["POPMETER_TEST_BUILD"])
    (top / "SOURCES").mkdir()
    output("make", "-C", build, "dist")
    for tarball in build.glob("popmeter-*.tar.gz"):
        (top / "SOURCES" / tarball.name).write_bytes(tarball.read_bytes())
        tarball.unlink()
    macros = MACROS | {"_topdir": top, "_buildrootdir": top / "staged"}
    defines = [word for name, value in macros.items() for word in ("-D", f"{name} {value}")]
    # The packages that it needs to build are Debian's here, of which RPM knows nothing.
    options = ["-bb", "--nodeps", "--noclean", *defines, TOP / "contrib/rpm/popmeter.spec"]
    output("rpmbuild", *options, env=os.environ | {"PYTHON": PYTHON})
    return top


def packages(top):
    return {output("rpm", "-qp", "--qf", "%{name}", rpm): rpm for rpm in top.glob("RPMS/*/*.rpm")}


def test_each_installed_file_is_in_one_package(top):
    owners = {}
    for name, rpm in packages(top).items():
        for line in output(
            "rpm", "-qp", "--qf", "[%{filemodes:perms} %{filenames}\n]", rpm
        ).splitlines():
            if not line.startswith("d"):
                assert owners.setdefault(line.split()[1], name) == name, line
    (staged,) = (top / "staged").iterdir()
    files = [path for path in staged.rglob("*") if path.is_symlink() or not path.is_dir()]
    assert set(owners) == {f"/{path.relative_to(staged)}" for path in files}
    assert {path: owners[path] for path in OWNERS} == OWNERS


def test_the_packages_need_no_mpi_and_only_the_plugins_needs_slurm(top):
    for name, rpm in packages(top).items():
        needs = output("rpm", "-qpR", rpm)
        assert "libmpi" not in needs and ("libslurm" in needs) == (name == "popmeter-slurm")
        assert ("libsqlite" in needs) == (name == "popmeter-portal")


def test_the_main_package_measures_a_run(top, lab):
    with packages(top)["popmeter"].open("rb") as rpm:
        archive = subprocess.check_output(["rpm2archive", "-"], stdin=rpm)
    subprocess.run(["tar", "xz", "-C", lab.folder], input=archive, check=True)
    installed = Lab(lab.folder / "usr", lab.programs, lab.folder)
    program = installed.build("mpicc.mpich", "mpi/patterns.c")
    run = installed.monitored([*launcher("mpich"), program, "imbalanced", 5])
    assert run.calls() == {"MPI_Allreduce": 10} and not run.warnings()
