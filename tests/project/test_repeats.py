"""What repeats.py repeats."""

import os
import subprocess

from lab import PYTHON, TESTS

SUITE = """
import collections, pytest, repeats
repeats.PAUSES_S = (0, 0, 0)
calls = collections.Counter()

def count(name):
    calls[name] += 1
    print("ran", name)
    return calls[name]

@pytest.mark.accuracy
def test_disturbed_once(tmp_path):
    (tmp_path / "fresh").mkdir()
    assert count("once") > 1

@pytest.mark.accuracy
def test_always_wrong():
    assert count("always") < 0

@pytest.mark.accuracy
def test_crashed():
    count("crashed")
    raise RuntimeError("no report")

def test_of_another_kind():
    assert count("plain") > 1
"""


def test_only_the_misses_of_accuracy_tests_are_repeated(tmp_path):
    (tmp_path / "test_suite.py").write_text(SUITE)
    (tmp_path / "pytest.ini").write_text("[pytest]\nmarkers = accuracy\n")
    argv = [PYTHON, "-m", "pytest", "-qs", "--tb=no", "-p", "repeats"]
    env = os.environ | {"PYTHONPATH": str(TESTS)}
    out = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True).stdout
    runs = {name: out.count(f"ran {name}\n") for name in ("once", "always", "crashed", "plain")}
    assert runs == {"once": 2, "always": 3, "crashed": 1, "plain": 1}
    assert "3 failed, 1 passed, 3 warnings" in out
