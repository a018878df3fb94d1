"""The fuzzers of tests/portal/fuzz, built in the tree that POPMETER_TEST_BUILD names.

For a longer run, set POPMETER_FUZZ_FACTOR; POPMETER_FUZZ_FIRST chooses other cases.
"""

import json
import os
import subprocess
from functools import cache
from pathlib import Path

from lab import TESTS
from made_reports import grid_report

FIRST = int(os.environ.get("POPMETER_FUZZ_FIRST", 0))
FACTOR = int(os.environ.get("POPMETER_FUZZ_FACTOR", 1))


@cache
def built(name):
    """The path of a program that the makefiles build only on demand."""
    build, target = Path(os.environ["POPMETER_TEST_BUILD"]), f"tests/{name}"
    done = subprocess.run(["make", "-s", target], cwd=build, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return build.resolve() / target


def fuzz(name, *words):
    """What a fuzzer prints. If it fails, the message starts with the number of the case."""
    argv = [built(f"portal/fuzz/{name}"), *map(str, words)]
    done = subprocess.run(argv, capture_output=True, errors="replace")
    assert done.returncode == 0, "case " + done.stderr.rpartition("case ")[2]
    return done.stdout


def samples(folder):
    (folder / "grid.json").write_text(json.dumps(grid_report()))
    return [*sorted((TESTS / "samples").glob("*.json")), folder / "grid.json"]


def odd_reports(folder, count):
    """Reports that the schema allows, but that no monitor would write."""
    lines = fuzz("reports", "print", FIRST, count * FACTOR, *samples(folder)).split("\n")[:-1]
    return [json.loads(line) for line in lines]
