"""`popmeter top --job` from the login node of a real two-node Slurm."""

import json
import shlex

import pytest
from cluster import MPI_OPTION, running_cluster
from lab import wait_for

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(prefix):
    with running_cluster(prefix) as started:
        yield started


@pytest.mark.accuracy
def test_a_job_on_all_its_nodes(watch, terminal, cluster):
    program = cluster.share(watch.program("openmpi"))
    run = ["srun", MPI_OPTION["openmpi"], "env", f"LD_LIBRARY_PATH={cluster.prefix}/lib"]
    run += [program, "setup"]
    (cluster.home() / "imbalance").touch()
    job = cluster.submit(shlex.join(run), "-N2", "-n4", "--ntasks-per-node=2", "--array=3")
    wait_for(lambda: cluster.output("squeue", "-h", "-s", "-j", job, "-o", "%j").count("env"))

    def snapshot(name=job):
        words = ("--once", "--format", "json", "--job", name)
        # As if typed inside another allocation.
        return json.loads(cluster.output("popmeter", "top", *words, SLURM_NTASKS="7"))

    def all_in_solve():
        runs = snapshot()["runs"]
        return runs and [row["call"] for row in runs[0]["per_rank"]].count("MPI_Recv") == 3

    wait_for(all_in_solve)
    (found,) = snapshot(f"{job}_3.0")["runs"]
    assert (found["job"]["id"], found["nodes"], found["coverage"]["ranks"]) == (job, 2, 4)
    assert [row["host"] for row in found["per_rank"]] == ["n1", "n1", "n2", "n2"]
    now = found["regions"][0]["interval"]["efficiency"]
    wanted = {"load_balance_in_node": 0.5, "load_balance_between_nodes": 0.5}
    assert all(abs(now[key] - value) < 0.02 for key, value in wanted.items()), now
    assert snapshot(f"{job}.99")["runs"] == []

    missing = cluster.run("popmeter", "top", "--job", "999")
    assert missing.status == 1 and "cannot find job 999" in missing.stderr
    refused = cluster.run("popmeter", "top", "--job", job, user="bob")
    assert (refused.status, refused.stdout) == (1, "")
    assert "cannot reach the job's nodes" in refused.stderr

    watching = (cluster.folder / "run", "alice", "login", "TERM=screen", "popmeter", "top")
    terminal.open(80, 24, *watching, "--job", job, "--interval", "0.2")
    terminal.showing("4 ranks on 2 nodes", " n2 ", "sleeping")
    (cluster.home() / "deadlock").touch()
    terminal.showing("DEADLOCK?", "ranks 0-2 in MPI_Recv", "rank 3 in MPI_Barrier")
    cluster.output("scancel", job)
    terminal.showing(f"Job {job} has ended", "status 0", "restored")


def test_any_name_of_a_heterogeneous_job_shows_all_of_it(lab, cluster):
    app = cluster.share(lab.build("mpicc.mpich", "slurm/app.c"))
    script = f"srun {app} 0 stay : {app} 0 stay"
    job = cluster.submit(script, "-n1", "-wn1", ":", "-n2", "-wn2")
    output = cluster.home() / f"slurm-{job}.out"
    wait_for(lambda: output.exists() and "ranks 3" in output.read_text())
    for name in (job, f"{job}+1", int(job) + 1, f"{job}.0+1"):
        shown = json.loads(cluster.output("popmeter", "top", "-1", "-f", "json", "--job", name))
        (run,) = shown["runs"]
        assert [row["host"] for row in run["per_rank"]] == ["n1", "n2", "n2"]
        assert (run["ranks"], run["nodes"], shown["silent_nodes"]) == (3, 2, 0)
    wait_for(lambda: "popmeter" not in cluster.output("squeue", "-hs", "-o", "%j"))
    cluster.output("scancel", job)


def test_a_job_that_cannot_be_watched_says_why(cluster):
    held = cluster.submit("true", "--hold")
    array = cluster.submit("sleep 600", "--array=1-2")
    wait_for(lambda: cluster.output("squeue", "-h", "-j", array, "-o", "%t").split() == ["R", "R"])
    for name, cause in ((held, "not running, but PENDING"), (array, f"as in {array}_")):
        run = cluster.run("popmeter", "top", "--job", name)
        assert run.status == 1 and cause in run.stderr
    cluster.output("scancel", held, array)
