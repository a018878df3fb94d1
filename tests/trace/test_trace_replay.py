"""The replay's run time and late senders, against the times that the program measured."""

from pathlib import Path

import pytest
from traces import timeline, traced

pytestmark = [pytest.mark.accuracy, pytest.mark.slow]

SOURCE = (Path(__file__).parent / "patterns.c").read_text().splitlines()


def line_of(comment):
    return next(number for number, line in enumerate(SOURCE, 1) if f"/* {comment} */" in line)


def steps(run):
    return [float(line.split()[2]) for line in run.stdout.splitlines() if line.startswith("step")]


@pytest.mark.parametrize(
    ("mpi", "how"),
    [("mpich", how) for how in ("recv", "poll", "bcast", "ssend", "neighbors")]
    + [("openmpi", how) for how in ("recv", "large", "reduce", "fence")],
)
def test_ranks_that_work_in_turn_are_serialized(lab, mpi, how):
    run = traced(lab, mpi, how)
    whole = run.region()
    # On a loaded machine, time outside the steps is useful too, and may or may not be in the way.
    other = 2 * whole["useful_s"]["mean"] - sum(steps(run))
    assert run.report["split"] == {"method": "replay", "exact": True}
    assert 0.99 * sum(steps(run)) <= whole["ideal_s"] <= 1.01 * sum(steps(run)) + other
    efficiency = whole["efficiency"]
    assert efficiency["serialization"] * efficiency["transfer"] == pytest.approx(
        efficiency["communication"], abs=1e-3
    )


def test_ranks_that_do_not_wait_for_each_other_are_not(lab):
    run = traced(lab, "mpich", "stream")
    whole = run.region()
    # The two stages overlap: only the first step of one and the last of the other stand alone.
    other = 2 * whole["useful_s"]["mean"] - sum(steps(run))
    sender, receiver = (
        [float(line.split()[2]) for line in run.stdout.splitlines() if line.startswith(f"step {r}")]
        for r in (0, 1)
    )
    truth = max(sum(sender[: i + 1]) + sum(receiver[i:]) for i in range(len(sender)))
    assert 0.99 * truth <= whole["ideal_s"] <= 1.01 * truth + other


@pytest.mark.asan
def test_the_late_sender_is_named(lab):
    run = traced(lab, "mpich", "recv")
    (late,) = run.report["trace"]["late_senders"]
    assert (late["call"], late["file"], late["line"]) == (
        "MPI_Recv",
        "patterns.c",
        line_of("waits"),
    )
    assert (late["sender"]["call"], late["sender"]["line"]) == (
        "MPI_Send",
        line_of("the late sender"),
    )
    assert late["rank"] != late["sender"]["rank"]
    _, calls, messages = timeline(lab.folder / "trace")
    waited = 0
    for _, row, sent, flight, _ in messages:
        (entered,) = (start for start, length, _ in calls[row] if start + length == sent + flight)
        waited += max(0, sent - entered)
    assert late["time_s"] == pytest.approx(waited / 1e9)
    assert 0 < late["time_s"] <= run.calls("time_s")["MPI_Recv"]
    assert (
        f"MPI_Recv patterns.c:{late['line']}" in lab.popmeter("report", "--full", lab.output).stdout
    )


def test_a_run_of_polls_is_one_call(lab):
    run = traced(lab, "mpich", "poll")
    calls = timeline(lab.folder / "trace")[1]
    drawn = sum(name == "MPI_Test" for row in calls.values() for _, _, name in row)
    assert 10 <= drawn < run.calls()["MPI_Test"] / 10
    assert run.report["trace"]["calls"] == sum(run.calls().values())


def test_lammps(lab):
    (lab.folder / "in.melt").write_text(
        "units lj\nlattice fcc 0.8442\nregion box block 0 6 0 6 0 6\ncreate_box 1 box\n"
        "create_atoms 1 box\nmass 1 1.0\nvelocity all create 3.0 87287\npair_style lj/cut 2.5\n"
        "pair_coeff 1 1 1.0 1.0\nfix 1 all nve\nrun 20\n"
    )
    argv = ["mpiexec.openmpi", "--oversubscribe", "-n", "2", "lmp", "-in", "in.melt"]
    run = lab.monitored(argv, "--trace", "trace")
    trace, calls = run.report["trace"], run.calls()
    assert run.status == 0 and run.report["split"] == {"method": "replay", "exact": True}
    assert (trace["messages"], trace["unmatched"]) == (calls["MPI_Send"] + calls["MPI_Sendrecv"], 0)
    assert trace["late_senders"][0]["function"].startswith("LAMMPS_NS::Comm")
