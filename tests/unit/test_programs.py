"""Runs the C unit tests, which `make check` builds."""

import os
import subprocess

import pytest
from lab import TESTS


@pytest.mark.asan
@pytest.mark.untimed
@pytest.mark.parametrize("name", sorted(path.stem for path in TESTS.glob("unit/*_test.c")))
def test_program(name):
    build, program = os.environ["POPMETER_TEST_BUILD"], f"tests/unit/{name}"
    subprocess.run(["make", "-s", "-C", build, program], check=True)
    done = subprocess.run([f"./{program}"], cwd=build, capture_output=True, text=True)
    assert done.returncode == 0 and "[  PASSED  ]" in done.stderr, done.stdout + done.stderr
