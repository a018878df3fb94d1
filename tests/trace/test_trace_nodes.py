"""Two Slurm nodes. They share this machine's clock, so wrong clocks are made in the raw headers."""

import json
import shutil
import struct

import pytest
from cluster import MPI_OPTION, NULL_CALL, running_cluster
from traces import delivered, open_all, paraver_messages, patterns, timeline

pytestmark = pytest.mark.slow

FIRST_NS, LAST_NS, ROUNDS = 64, 80, 88  # offsets in pm_trace_header


@pytest.fixture(scope="module")
def cluster(prefix):
    with running_cluster(prefix, plugin=True) as running:
        yield running


def srun(cluster, lab, mpi, ranks, *words):
    folder = cluster.home() / f"{mpi}-{words[0]}"
    options = [
        "-N2",
        "--kill-on-bad-exit",
        f"-n{ranks}",
        MPI_OPTION[mpi],
        f"--popmeter-trace={folder}",
    ]
    program = cluster.share(patterns(lab, mpi, NULL_CALL))
    run = cluster.run("srun", *options, program, *words, POPMETER_OUTPUT=f"{folder}.json")
    return run, folder


def test_across_nodes(cluster, lab, mpi):
    run, folder = srun(cluster, lab, mpi, 4, "communicators")
    report = json.loads(folder.with_suffix(".json").read_text())
    assert run.status == 0 and report["nodes"] == 2
    assert report["split"] == {"method": "replay", "exact": True}
    assert report["trace"]["clock"]["method"] == "barriers"
    assert paraver_messages(folder) == delivered(run) and open_all(folder) == 72


def test_killed_across_nodes(cluster, lab):
    run, folder = srun(cluster, lab, "mpich", 2, "killed")
    assert run.status != 0 and cluster.run("popmeter", "trace", folder).status == 0
    assert open_all(folder) == 10


@pytest.mark.accuracy
def test_wrong_clocks_are_aligned(cluster, lab):
    _, folder = srun(cluster, lab, "mpich", 2, "recv")

    def flights(offset_ns, drift, barriers):
        copy = lab.folder / "copy"
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(folder / "raw", copy / "raw")
        (path,) = copy.glob("raw/*/1.0")
        data = bytearray(path.read_bytes())
        first, last = (struct.unpack_from("q", data, at)[0] for at in (FIRST_NS, LAST_NS))
        struct.pack_into("q", data, FIRST_NS, first + offset_ns)
        struct.pack_into("q", data, LAST_NS, last + offset_ns + int((last - first) * drift))
        if not barriers:
            data[ROUNDS : ROUNDS + 192] = bytes(192)
        path.write_bytes(data)
        trace = json.loads(lab.popmeter("trace", "--json", copy).stdout.splitlines()[-1])
        assert open_all(copy) == 10 and trace["unmatched"] == 0
        return trace, [message[3] for message in sorted(timeline(copy)[2])]

    right, true_flights = flights(0, 0, True)
    for offset_ns, drift, barriers in [
        (3 * 10**9, 0, True),
        (-(10**12), 1e-3, True),
        (3 * 10**9, 0, False),
        (-3 * 10**9, 0, False),
    ]:
        trace, got = flights(offset_ns, drift, barriers)
        # Messages alone leave the offset open by the quickest round trip.
        open_by = 0 if barriers else min(true_flights[:5]) + min(true_flights[5:])
        allowed = 2000 + open_by + drift * right["duration_s"] * 1e9
        assert trace["clock"]["method"] == ("barriers" if barriers else "messages")
        assert got == pytest.approx(true_flights, abs=allowed), (offset_ns, drift, barriers)
        assert trace["replay"]["ideal_s"] == pytest.approx(right["replay"]["ideal_s"], rel=2e-3)
