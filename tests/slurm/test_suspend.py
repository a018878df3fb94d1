"""Time under `scontrol suspend` is in no figure. sleeper.c measures what they should be."""

import json
import time

import pytest
from lab import wait_for

# For each suspension. The plugin notices each edge within 25 ms, and the shortest stop lasts 2 s.
TOLERANCE_S = 0.15


class Sleeper:
    """A job that runs sleeper.c on two ranks."""

    def __init__(self, cluster, program, phases, nodes=1, launcher="srun"):
        self.cluster = cluster
        for rank in (0, 1):
            (cluster.home() / f"awake.{rank}").unlink(missing_ok=True)
        script = f"LD_LIBRARY_PATH={cluster.prefix}/lib {launcher} {program} {phases}"
        self.job = cluster.submit(script, "-n2", "-w", "n1" if nodes == 1 else "n1,n2")

    def output(self):
        path = self.cluster.home() / f"slurm-{self.job}.out"
        return path.read_text() if path.exists() else ""

    def awake(self):
        return [float((self.cluster.home() / f"awake.{rank}").read_text()) for rank in (0, 1)]

    def stands_still(self):
        before = self.awake()
        time.sleep(1)
        return self.awake() == before

    def stop_in(self, phase, *command):
        wait_for(lambda: f"in {phase}\n" in self.output(), 60)
        self.cluster.output(*(command or ("scontrol", "suspend")), self.job, user="root")
        wait_for(self.stands_still)

    def suspend_in(self, *phases):
        for phase in phases:
            self.stop_in(phase)
            self.cluster.output("scontrol", "resume", self.job, user="root")

    def report(self):
        (report,) = self.cluster.delivered(self.job)
        assert self.cluster.leftovers() == []
        return report

    def truth(self, phase):
        """The ranks' elapsed times, their useful times, and those of their second threads."""
        rows = sorted(line.split() for line in self.output().splitlines() if line[:6] == "truth ")
        return list(zip(*(map(float, row[3:]) for row in rows if row[2] == phase), strict=True))


@pytest.fixture
def program(cluster, lab, mpi_name):
    flags = [f"-I{lab.prefix}/include", f"-L{lab.prefix}/lib", "-lpopmeter", "-fopenmp"]
    return cluster.share(lab.build(f"mpicc.{mpi_name}", "slurm/sleeper.c", *flags))


@pytest.fixture
def mpi_name():
    return "mpich"


def near(value, suspensions=1):
    return pytest.approx(value, abs=TOLERANCE_S * suspensions)


def named(rows, name):
    return next(row for row in rows if row["name"] == name)


def assert_region(sleeper, report, phase):
    elapsed, useful, _ = sleeper.truth(phase)
    region = named(report["regions"], phase)
    assert region["elapsed_s"] == near(max(elapsed)), phase
    assert [region["useful_s"][key] for key in ("min", "max")] == near(sorted(useful)), phase


@pytest.mark.accuracy
def test_suspensions_inside_and_outside_mpi(cluster, program):
    phases = ["wait", "poll", "chat"]
    sleeper = Sleeper(cluster, program, " ".join(phases))
    sleeper.suspend_in(*phases)
    report = sleeper.report()
    for phase in phases:
        assert_region(sleeper, report, phase)

    elapsed = max(sleeper.awake())
    useful = [sum(sleeper.truth(phase)[1][rank] for phase in phases) for rank in (0, 1)]
    assert report["regions"][0]["elapsed_s"] == near(elapsed, 3)
    assert report["core_hours"] * 3600 / 2 == near(elapsed, 3)
    assert [row["useful_s"] for row in report["per_rank"]] == near(useful, 3)
    assert sum(call["time_s"] for call in report["calls"]) == near(report["time"]["mpi_s"])
    assert report["time"]["work_between_polls_s"] == near(0)

    (first_elapsed, _), (first_useful, _), _ = sleeper.truth("wait")
    receive = named(report["calls"], "MPI_Recv")
    assert [receive["time_s"], receive["max_s"]] == near([first_elapsed - first_useful] * 2)

    # In the first two phases one rank or the other always works.
    chart = report["timeline"]
    assert chart["bin_s"] * len(chart["bins"]) == near(elapsed, 3)
    busy_s = sleeper.truth("wait")[0][1] + sleeper.truth("poll")[0][1]
    busy = chart["bins"][: int(busy_s / chart["bin_s"])]
    assert sum(part["useful_max_s"] for part in busy) == near(len(busy) * chart["bin_s"], 2)


@pytest.mark.accuracy
def test_ranks_that_ignore_sigtstp_run_until_they_are_stopped(cluster, program):
    sleeper = Sleeper(cluster, program, "deaf wait")
    sleeper.suspend_in("wait")
    report = sleeper.report()
    assert min(sleeper.truth("wait")[0]) > 2, "the ranks did not run in Slurm's time of grace"
    assert_region(sleeper, report, "wait")


@pytest.mark.accuracy
def test_a_thread_that_has_not_initialized_mpi(cluster, program):
    sleeper = Sleeper(cluster, program, "aside chat wait")
    sleeper.suspend_in("chat", "wait")
    report = sleeper.report()
    assert report["regions"][0]["elapsed_s"] == near(max(sleeper.awake()), 2)
    assert_region(sleeper, report, "wait")


@pytest.mark.accuracy
@pytest.mark.parametrize("mpi_name", ["openmpi"])
def test_mpiexec_on_two_nodes(cluster, program):
    sleeper = Sleeper(cluster, program, "wait", nodes=2, launcher="mpiexec.openmpi -N 1")
    sleeper.suspend_in("wait")
    report = sleeper.report()
    assert report["nodes"] == 2
    assert_region(sleeper, report, "wait")


@pytest.mark.accuracy
@pytest.mark.parametrize("clock", ["", "monotonic"])
def test_a_suspension_in_a_parallel_region(cluster, program, clock):
    sleeper = Sleeper(cluster, program, "threads", launcher=f"POPMETER_CLOCK={clock} srun")
    sleeper.suspend_in("threads")
    report = sleeper.report()
    assert_region(sleeper, report, "threads")
    _, first, second = sleeper.truth("threads")
    found = named(report["regions"], "threads")["efficiency"]["openmp_parallel"]
    assert found == pytest.approx((sum(first) + sum(second)) / (2 * sum(first)), abs=0.05)


@pytest.mark.accuracy
def test_a_suspended_job_stands_still_in_top_and_when_cancelled(cluster, program):
    sleeper = Sleeper(cluster, program, "wait")
    sleeper.stop_in("wait")
    shown = json.loads(cluster.output("popmeter", "top", "--once", "--format", "json", host="n1"))
    cluster.output("scancel", sleeper.job)
    report = sleeper.report()
    assert report["status"] == "partial"
    for waiting, working in (shown["runs"][0]["per_rank"], report["per_rank"]):
        assert [row["useful_s"] + row["mpi_s"] for row in (waiting, working)] == near(
            sleeper.awake()
        )
        assert (waiting["call"], working["call"]) == ("MPI_Recv", None)
        assert waiting["useful_s"] == near(0.4)
        assert waiting["call_s"] == near(waiting["mpi_s"])


def test_a_stop_that_is_not_a_suspension_is_run_time(cluster, program):
    sleeper = Sleeper(cluster, program, "wait")
    sleeper.stop_in("wait", "scancel", "--signal=STOP")
    cluster.output("scancel", "--signal=CONT", sleeper.job)
    report = sleeper.report()
    assert report["regions"][0]["elapsed_s"] > max(sleeper.awake()) + 0.9
