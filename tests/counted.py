"""Checks that an MPI's calls are counted exactly once, with the right bytes and lines."""

import re
import subprocess
from collections import Counter
from fnmatch import fnmatchcase

import pytest
from lab import TESTS, TOP

BINDING_CALLS = {"Barrier": 10, "Allreduce": 10, "Irecv": 10, "Send": 10, "Wait": 10, "Iprobe": 10}


def exports(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return set(re.findall(r" [TWi] (\w+)$", listing, re.M))


def assert_all_timed_or_local(lab, library):
    lines = (TOP / "lib/monitor/local.txt").read_text().splitlines()
    local = [word for line in lines if not line.startswith("#") for word in line.split()]
    functions = {name for name in exports(library) if re.fullmatch(r"MPIX?_[A-Z][a-z_]\w*", name)}
    assert len(functions) > 400
    left = {
        name
        for name in functions - exports(lab.preload)
        if not any(fnmatchcase(re.sub("^MPI_|_c$", "", name), pattern) for pattern in local)
    }
    assert left == set()


def assert_counts_equal_the_tally(lab, argv):
    before, after = lab.bare(argv), lab.monitored(argv)
    assert (before.status, after.status) == (0, 0), before.stderr + after.stderr
    assert sorted(after.stdout.splitlines()) == sorted(before.stdout.splitlines())
    counts, moved = Counter(), Counter()
    for tally in lab.folder.glob("tally-*"):
        for name, count, size in map(str.split, tally.read_text().splitlines()):
            counts[name] += int(count)
            moved[name] += int(size)
    assert len(counts) > 25 and after.calls() == counts and after.calls("bytes") == dict(moved)
    assert sum(site["count"] for site in after.report["sites"]) == counts.total()
    io = sum(row["time_s"] for row in after.report["calls"] if "File" in row["name"])
    assert after.report["time"]["io_s"] == pytest.approx(io, abs=1e-6) and io > 0
    assert not any(after.report["monitor"]["dropped"].values())


def assert_fortran_is_counted(lab, argv, binding):
    with_a_line = {"MPI_Comm_dup", "MPI_Allreduce", "MPI_Irecv", "MPI_Send"}
    run = lab.monitored(argv)
    wanted = BINDING_CALLS | {"Comm_dup": 2, "Comm_free": 2}
    assert run.status == 0 and run.calls() == {f"MPI_{name}": n for name, n in wanted.items()}
    assert (run.calls("bytes")["MPI_Allreduce"], run.calls("bytes")["MPI_Send"]) == (120, 80)
    source = (TESTS / "mpi/bindings.F90").read_text().splitlines()
    code = lab.bare(["objdump", "-d", "--no-show-raw-insn", argv[-1]]).stdout
    callees = {
        int(to, 16): name for name, to in re.findall(r"\t(?:call|bl)\s.*<(.*)>\n *(\w+):", code)
    }
    assert sorted(site["call"] for site in run.report["sites"]) == sorted(run.calls())
    for site in run.report["sites"]:
        assert callees[site["offset"]].startswith(site["call"].lower() + "_")
        filed = lab.bare(["addr2line", "-e", argv[-1], hex(site["offset"] - 1)]).stdout
        assert f"/{site['file']}:{site['line']}" == re.search(r"/bindings.F90:\d+", filed)[0]
        # Through a module, gfortran 12 gives the other calls no line of their own.
        if binding == "MPIF_H" or site["call"] in with_a_line:
            assert site["call"] in source[site["line"] - 1]
