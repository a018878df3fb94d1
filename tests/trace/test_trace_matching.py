"""Each message is matched with the receive that MPI really gave it to, in every format."""

import re
import subprocess
from collections import Counter

import pytest
from lab import launcher
from traces import (
    FILES,
    delivered,
    open_all,
    otf2_events,
    otf2_messages,
    paraver,
    paraver_messages,
    patterns,
    timeline,
    traced,
)

quick = [pytest.mark.asan]


@pytest.mark.parametrize(
    ("pattern", "ranks"),
    [
        pytest.param("wildcards", 2, marks=quick),
        pytest.param("persistent", 2, marks=quick),
        ("communicators", 4),
        pytest.param("threads", 2, marks=quick),
    ],
)
def test_messages_are_those_delivered(lab, mpi, pattern, ranks):
    run = traced(lab, mpi, pattern, ranks=ranks)
    folder, trace, truth = lab.folder / "trace", run.report["trace"], delivered(run)
    assert run.status == 0 and not run.warnings()
    assert (trace["status"], trace["files"], trace["unmatched"]) == ("complete", FILES, 0)
    assert trace["calls"] == sum(run.calls().values())
    assert trace["messages"] == truth.total() == open_all(folder) > 0
    assert paraver_messages(folder) == truth
    assert otf2_messages(folder) == (truth, truth)
    assert trace["replay"]["exact"] == (pattern != "threads")
    assert timeline(folder)[0]["run_id"] == run.report["run_id"]

    # Sizes tell the messages apart, so their order shows which receive got which.
    if pattern != "threads":
        seen = [line.split()[3] for line in run.stdout.splitlines() if line.startswith("got 1 0")]
        events = otf2_events(folder)
        own = (rest for _, location, _, rest in events if location == 0 and "Sender: 1" in rest)
        assert [re.search(r"Length: (\d+)", rest)[1] for rest in own] == seen


def test_the_program_sees_no_difference(lab, mpi):
    argv = [*launcher(mpi), patterns(lab, mpi), "wildcards"]
    assert traced(lab, mpi, "wildcards").stdout == lab.bare(argv).stdout != ""


def test_fortran(lab, mpi):
    program = lab.build(f"mpifort.{mpi}", "trace/ring.f90")
    run = lab.monitored([*launcher(mpi), program], "--trace", "trace")
    assert run.status == 0
    assert paraver_messages(lab.folder / "trace") == Counter({(0, 1, 12): 3, (1, 0, 12): 3})


def test_paraver_has_extraes_numbers(lab):
    traced(lab, "mpich", "persistent")
    states, events, _ = paraver(lab.folder / "trace")
    labels = (lab.folder / "trace/trace.pcf").read_text()
    assert {(50000001, 6), (50000001, 41), (50000002, 155), (50000003, 124), (50000001, 0)} <= {
        (event[5], event[6]) for event in events
    }
    assert {1, 8, 13, 16} <= {state[6] for state in states}
    assert "41    MPI_Sendrecv\n" in labels and "8    Wait/WaitAll\n" in labels
    assert "LEVEL THREAD SIZE 2\n" in (lab.folder / "trace/trace.row").read_text()


def test_vite_draws_a_line_for_each_message(lab):
    run = traced(lab, "mpich", "communicators", ranks=4)
    argv = ["vite", "-f", lab.folder / "trace/trace.otf2", "-e", lab.folder / "drawn.svg"]
    env = {"QT_QPA_PLATFORM": "offscreen", "HOME": str(lab.folder), "PATH": "/usr/bin"}
    done = subprocess.run(argv, env=env, capture_output=True, text=True, timeout=60)
    assert "0 errors" in done.stdout + done.stderr
    assert (lab.folder / "drawn.svg").read_text().count("<line") == run.report["trace"]["messages"]


@pytest.mark.asan
def test_regions_nest_and_names_stay_text(lab, prefix):
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lpopmeter"]
    program = lab.build("mpicc.mpich", "trace/regions.c", "-pthread", *flags)
    run = lab.monitored([*launcher("mpich", 1), program], "--trace", "trace")
    assert run.status == 0 and open_all(lab.folder / "trace") == 0
    calls = timeline(lab.folder / "trace")[1][0]
    odd = 'a "b"?EVENT_TYPE é'
    # The inner region is split where the outer one ends. The paused call is shown too.
    assert [name for _, _, name in calls] == [
        *("MPI_Barrier", odd, "outer", "MPI_Barrier", odd),
        *("closed elsewhere", "MPI_Barrier"),
    ]
    assert calls[2][1] >= 5e6
    assert f"    {odd}\n" in (lab.folder / "trace/trace.pcf").read_text()
