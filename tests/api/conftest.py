"""Builds programs against the installed API, and reads what they print."""

import os
import shlex
import subprocess

import pytest
from lab import PYTHON, TESTS, launcher

COMPILERS = {".c": "mpicc", ".cpp": "mpicxx", ".f90": "mpif90"}


class Api:
    def __init__(self, lab):
        self.lab = lab
        lab.env["PYTHONPATH"] = self.pkg_config("--variable=pythondir", "popmeter")[0]
        lab.env["PYTHONDONTWRITEBYTECODE"] = "1"

    def pkg_config(self, *words):
        env = os.environ | {"PKG_CONFIG_PATH": str(self.lab.prefix / "lib/pkgconfig")}
        return shlex.split(subprocess.check_output(["pkg-config", *words], env=env, text=True))

    def program(self, mpi, source, *flags):
        """The words that start a file of this folder, or one with an absolute path."""
        source = TESTS / "api" / source
        if source.suffix == ".py":
            return [PYTHON, source]
        linking = self.pkg_config("--cflags", "--libs", "popmeter-talp")
        # Debian's MPICH links with -flto, which only makes these builds slow.
        flags = ("-pthread", "-fno-lto", "-DOMPI_SKIP_MPICXX", *flags, *linking)
        return [self.lab.build(f"{COMPILERS[source.suffix]}.{mpi}", source, *flags)]

    def run(self, mpi, source, *flags, ranks=2):
        run = self.lab.monitored([*launcher(mpi, ranks), *self.program(mpi, source, *flags)])
        assert run.status == 0, run.stderr
        assert not run.warnings()
        return run

    @staticmethod
    def got(run, tag):
        """Each rank's figures from its line "got TAG RANK KEY=VALUE..."."""
        rows = [line.split() for line in run.stdout.splitlines() if line.startswith(f"got {tag} ")]
        assert rows, run.stdout + run.stderr
        return {
            int(row[2]): {key: float(value) for key, value in (w.split("=") for w in row[3:])}
            for row in rows
        }

    @staticmethod
    def times(run, tag):
        """Each rank's own account of its useful and elapsed time."""
        rows = [line.split() for line in run.stdout.splitlines() if line.startswith(tag + " ")]
        return {int(row[1]): (float(row[2]), float(row[3])) for row in rows}

    def assert_collected(self, run, tag):
        """All ranks got the same, and it is what they measured themselves. Returns it."""
        first, *others = (
            {key: value for key, value in figures.items() if key != "own_useful_s"}
            for figures in self.got(run, tag).values()
        )
        assert others and all(repr(figures) == repr(first) for figures in others)
        truth, times = run.truth(tag), self.times(run, tag)
        assert {key: first[key] for key in truth} == pytest.approx(truth, abs=0.02)
        assert first["elapsed_s"] == pytest.approx(max(t[1] for t in times.values()), rel=0.02)
        assert first["ranks"] == len(times)
        return first


@pytest.fixture
def api(lab):
    return Api(lab)
