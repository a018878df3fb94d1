"""Fixtures for the tests of an installed tree, which POPMETER_TEST_PREFIX names."""

import os
from pathlib import Path

import pytest
from lab import MPIS, Lab

pytest_plugins = ["repeats"]
pytest.register_assert_rewrite("counted")


@pytest.fixture(scope="session")
def prefix():
    if "POPMETER_TEST_PREFIX" not in os.environ:
        pytest.exit("set POPMETER_TEST_PREFIX, or run contrib/quickstart check", 2)
    return Path(os.environ["POPMETER_TEST_PREFIX"]).resolve()


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """Where built test programs are kept, so that each is compiled once."""
    return tmp_path_factory.mktemp("programs")


@pytest.fixture
def lab(prefix, programs, tmp_path):
    return Lab(prefix, programs, tmp_path)


@pytest.fixture(params=MPIS)
def mpi(request):
    return request.param


@pytest.fixture
def patterns(lab, mpi):
    return lab.build(f"mpicc.{mpi}", "mpi/patterns.c")
