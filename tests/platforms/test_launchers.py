"""A run is one run on its own nodes, whatever has started it."""

import json
import shlex

import pytest
from lab import PYTHON, TESTS

LAUNCHER = TESTS / "platforms/pmi_launcher.py"
SCRIPT = """sh -c '"$@"; exit $?' sh"""  # stays between the launcher and the rank
BOX = "Parallel efficiency"


@pytest.fixture
def program(lab):
    lab.env["UCX_TLS"] = "self,sysv"
    return lab.build("mpicc.mpich", "mpi/patterns.c")


def shape(report):
    return report["status"], report["ranks"], report["nodes"], report["calls"][0]["count"]


def launch(hosts, program, steps, launcher=LAUNCHER):
    return f"{PYTHON} {launcher} {hosts} {SCRIPT} {program} imbalanced {steps}"


@pytest.mark.parametrize("supervised", [True, False])
@pytest.mark.parametrize(("hosts", "nodes"), [("-,-,-", 1), ("one,one,two", 2)])
def test_an_unknown_launcher(lab, program, supervised, hosts, nodes):
    argv = shlex.split(launch(hosts, program, 3))
    run = lab.monitored(argv) if supervised else lab.bare([*lab.by_hand(), *argv])
    assert (run.status, run.warnings(), run.stderr.count(BOX)) == (0, [], 1), run.stderr
    assert shape(run.report) == ("complete", 3, nodes, 9) and not list(lab.pages.iterdir())


@pytest.mark.parametrize("joint", [";", "&"])
def test_its_runs_stay_apart(lab, program, joint):
    runs = [("one,two", 2), ("two,three", 15), ("one,two", 30), ("-,-", 45), ("-,-", 60)]
    script = joint.join(launch(hosts, program, steps) for hosts, steps in runs) + "; wait"
    run = lab.monitored(["sh", "-c", script])
    reports = [json.loads(path.read_text()) for path in lab.folder.glob("report*.json")]
    wanted = [("complete", 2, len(set(hosts.split(","))), 2 * steps) for hosts, steps in runs]
    assert (sorted(map(shape, reports)), run.warnings()) == (sorted(wanted), [])
    assert len({report["run_id"] for report in reports}) == len(runs)


def test_an_unknown_launcher_inside_a_step(jobs, program):
    launcher, shared = jobs.cluster.share(LAUNCHER), jobs.cluster.share(program)
    script = "\n".join(f"srun -n1 {launch('-,-,-', shared, n, launcher)}" for n in (1, 2))
    job = jobs.run(script, "-N1", "-n3")
    reports = jobs.cluster.reports(job.id)
    assert list(map(shape, reports)) == [("complete", 3, 1, 3), ("complete", 3, 1, 6)], job.output


def test_its_runs_side_by_side_inside_a_step_with_pmix(jobs, program):
    launcher, shared = jobs.cluster.share(LAUNCHER), jobs.cluster.share(program)
    runs = " & ".join(launch("-,-", shared, n, launcher) for n in (1, 2, 3))
    job = jobs.run(f"srun -n1 --mpi=pmix sh -c {shlex.quote(runs + '; wait')}", "-N1", "-n4")
    shapes = sorted(map(shape, jobs.cluster.reports(job.id)))
    assert shapes == [("complete", 2, 1, 2 * n) for n in (1, 2, 3)], job.output


def test_steps_that_share_pmi_jobid_are_runs_of_their_own(jobs, program):
    """As under --mpi=cray_shasta, which needs Cray's MPI. PMI-2 starts the ranks here."""
    cluster = jobs.cluster
    shared = cluster.share(program)
    steps = [("-N2 -n4", 4, 2), ("-N1 -n2", 2, 1), ("-N2 -n2", 2, 2), ("-N2 -n4", 4, 2)]
    start = f"env PMI_JOBID=$SLURM_JOB_ID {shared} imbalanced 1"
    job = jobs.run("\n".join(f"srun {size} {start}" for size, *_ in steps), "-N2", "-n4")
    wanted = [("complete", ranks, nodes, ranks) for _, ranks, nodes in steps]
    assert list(map(shape, cluster.reports(job.id))) == wanted, job.output
    assert job.output.count("popmeter: ") == job.output.count("─ popmeter: ")
