"""Every way to launch a job gives its box and reaches the portal."""

import time

import pytest
from browser import FLAGS
from cluster import MPI_OPTION, PORTAL, is_known_crash, running_cluster
from jobs import box_of
from lab import Lab, wait_for

BOX = "Parallel efficiency"


def run_job(cluster, script, *options, **env):
    job = cluster.submit(script, *options, **env)
    return job, cluster.job_output(job), cluster.delivered(job)


def started(cluster, job, times=1):
    """Gives the job's output once its program has started, or Open MPI has crashed in starting."""

    def output():
        text = path.read_text() if path.exists() else ""
        return (text.count("ranks ") >= times or is_known_crash(text)) and text

    path = cluster.home() / f"slurm-{job}.out"
    return wait_for(output, 60)


@pytest.fixture(scope="module", autouse=True)
def overdue(prefix, programs):
    """Slurm looks at time limits every 30 s, so this job waits for that beside the other tests."""
    with running_cluster(prefix) as cluster:
        cluster.start_portal()
        app = cluster.share(Lab(prefix, programs, programs).build("mpicc.mpich", "slurm/app.c"))
        job = cluster.submit(f"srun {app} 0 stay", "-N2", "-n2", "-t", "10")
        started(cluster, job)
        cluster.output("scontrol", "update", f"jobid={job}", "endtime=now+1", user="root")
        yield cluster, job


def test_plain_srun_prints_the_box_and_reaches_the_portal(cluster, any_app, mpi):
    logged = len((cluster.folder / "log/n1.log").read_text())
    run = cluster.run("srun", "-N2", "-n4", "-A", "physics", MPI_OPTION[mpi], any_app, 50)
    job = cluster.last_job()
    assert (run.status, run.stdout, run.warnings()) == (0, "ranks 4\n", [])
    assert run.stderr.count(BOX) == 1
    assert f"{PORTAL}/?job={job}&cluster=lab" in "".join(run.stderr.splitlines()[-2:])
    (report,) = cluster.delivered(job)
    assert (report["status"], report["ranks"], report["nodes"]) == ("complete", 4, 2)
    wanted = {"cluster": "lab", "id": job, "step": "0", "user": "alice", "restart": 0}
    wanted |= {"account": "physics", "partition": "main", "cores": 4}
    assert wanted.items() <= report["job"].items()
    assert BOX in cluster.output("popmeter", "report", job)
    assert BOX not in cluster.run("popmeter", "report", job, user="bob").stdout
    assert cluster.leftovers() == []
    assert "popmeter:" not in (cluster.folder / "log/n1.log").read_text()[logged:]


def test_mpiexec_inside_sbatch(cluster, any_app, mpi):
    job, output, (report,) = run_job(cluster, f"mpiexec.{mpi} -n 4 {any_app}", "-N2", "-n4")
    assert output.count(BOX) == 1
    assert (report["status"], report["ranks"], report["nodes"]) == ("complete", 4, 2)
    assert (report["job"]["id"], report["job"]["cores"]) == (job, 4)
    assert cluster.leftovers() == []


def test_several_steps_and_several_runs_in_a_step(cluster, app):
    script = f"""srun -n2 {app}
        srun -N1 -n1 --mpi=none sh -c '{app}; {app}'
        srun -n2 --exact {app} 300 & srun -n2 --exact {app} & wait"""
    _, output, reports = run_job(cluster, script, "-N2", "-n4")
    assert output.count(BOX) == 3 and "sums up 2 short runs" in output
    found = sorted((report["job"]["step"], report["ranks"]) for report in reports)
    assert found == [("0", 2), ("1", 1), ("1", 1), ("2", 2), ("3", 2)]
    assert [report["job"]["cores"] for report in reports if report["job"]["step"] > "1"] == [2, 2]


def test_each_array_task_is_a_job(cluster, app):
    array = cluster.submit(f"srun {app}", "-n2", "--array=1-3", "-o", "array-%A-%a")
    cluster.wait()
    ids = cluster.output("squeue", "-h", "-tall", "-j", array, "-o", "%A").split()
    jobs = {r["job"]["id"]: r["job"] for job in ids for r in cluster.delivered(job)}
    assert sorted(jobs) == sorted(ids)
    assert sorted(str(job["array_task"]) for job in jobs.values()) == ["1", "2", "3"]


@pytest.mark.parametrize("restart", ["when it is due", "early"])
def test_a_requeued_job_keeps_both_runs(prefix, lab, restart):
    # Slurm holds a requeued job back until its credential has expired, by default for two minutes.
    # Started sooner, it gets no prolog on nodes that still remember it.
    short = "AuthInfo=socket={folder}/munge/socket,cred_expire=5\n"
    with running_cluster(prefix, slurm_conf="" if restart == "early" else short) as cluster:
        cluster.start_portal()
        app = cluster.share(lab.build("mpicc.mpich", "slurm/app.c"))
        script = f'srun {app} 0 $([ -n "$SLURM_RESTART_COUNT" ] || echo stay)'
        job = cluster.submit(script, "-N2", "-n2", "--requeue")
        started(cluster, job)
        cluster.output("scontrol", "requeue", job)
        if restart == "early":
            wait_for(lambda: cluster.output("squeue", "-h", "-o", "%T") == "PENDING")
            time.sleep(1.5)  # a credential of the same second would count as revoked
            cluster.output("scontrol", "update", f"jobid={job}", "starttime=now", user="root")
        found = [(report["job"]["restart"], report["status"]) for report in cluster.delivered(job)]
        assert found == [(0, "partial"), (1, "complete")], cluster.job_output(job)
        assert cluster.leftovers() == []
        for host in ("n1", "n2"):
            assert "error: popmeter" not in (cluster.folder / f"log/{host}.log").read_text()


def test_a_heterogeneous_job_is_one_run(cluster, app):
    script = f"srun {app} : {app}"
    job, output, (report,) = run_job(cluster, script, "-n1", "-wn1", ":", "-n2", "-wn2")
    assert output.count(BOX) == 1
    assert (report["job"]["id"], report["ranks"], report["cores"]) == (job, 3, 3)
    assert cluster.leftovers() == []


def test_multi_prog(cluster, app):
    (cluster.home() / "multi").write_text(f"0 {app} 10\n1-2 {app} 20\n")
    _, output, (report,) = run_job(cluster, "srun --multi-prog multi", "-N2", "-n3")
    assert output.count(BOX) == 1
    assert (report["status"], report["ranks"]) == ("complete", 3)


def test_export_none(cluster, app):
    script = f"srun --export=NONE {app}"
    _, output, (report,) = run_job(cluster, script, "-n2", "--export=NONE")
    assert output.count(BOX) == 1
    assert (report["ranks"], report["job"]["user"]) == (2, "alice")


def test_steps_without_mpi_leave_only_the_jobs_box(cluster):
    _, output, reports = run_job(cluster, "srun true; srun --overlap ls /dev/shm", "-N2")
    assert (reports, cluster.leftovers()) == ([], [])
    assert output.splitlines()[:-1] == box_of(output) and "Too short to judge" in output


def assert_one_partial_run(cluster, job, ranks):
    (report,) = cluster.delivered(job)
    assert (report["status"], report["nodes"]) == ("partial", 2)
    assert (report["coverage"]["ranks"], report["job"]["user"]) == (ranks, "alice")
    assert cluster.leftovers() == []
    return report


def assert_one_box(output, ranks):
    """The nodes of a killed job report as they are cleared, so its box can follow its end."""
    wait_for(lambda: BOX in output())
    assert output().count(BOX) == 1 and f"{ranks} ranks on 2 nodes" in output(), output()


@pytest.mark.parametrize("launch", ["srun", "mpiexec"])
def test_a_cancelled_job_is_one_partial_run(cluster, any_app, mpi, launch):
    launcher = f"srun {MPI_OPTION[mpi]}" if launch == "srun" else f"mpiexec.{mpi} -n 4"
    for _ in range(2):
        job = cluster.submit(f"{launcher} {any_app} 0 stay", "-N2", "-n4")
        output = started(cluster, job)
        cluster.output("scancel", job)
        if not is_known_crash(output):
            break
    assert_one_partial_run(cluster, job, 4)
    assert_one_box(lambda: cluster.job_output(job), 4)


@pytest.mark.accuracy
def test_a_crashed_job_is_one_partial_run(cluster, app):
    run = cluster.run("srun", "-N2", "-n4", "--wait=2", app, 0, "crash")
    assert_one_box(lambda: run.stderr, 4)
    report = assert_one_partial_run(cluster, cluster.last_job(), 4)
    # Slurm let the others live for two more seconds, which are not the dead rank's work.
    *_, survivor, crashed = report["per_rank"]
    assert crashed["useful_s"] < survivor["useful_s"] - 1


def test_snapshots_top_and_the_page_show_a_running_job(cluster, app):
    cluster.configure(slurm={"snapshot_seconds": 0.5})
    job = cluster.submit(f"srun {app} 0 stay", "-N2", "-n4")
    started(cluster, job)
    (live,) = wait_for(
        lambda: [run for run in cluster.reports(job) if run["coverage"]["ranks"] == 4]
    )
    assert (live["status"], live["nodes"], live["job"]["step"]) == ("running", 2, "0")

    shown = cluster.output("popmeter", "top", "--job", job, "--once", "--format=json")
    assert '"n1"' in shown and '"n2"' in shown

    # The cluster has a network of its own, so the browser runs on its login node.
    link = cluster.output("popmeter", "report", job, "--login").strip()
    once = ("--no-sandbox", "--dump-dom", "--virtual-time-budget=20000")
    page = cluster.output("chromium", *FLAGS, *once, link)
    assert all(
        text in page for text in ("Still running.", "Where the ranks are now", ">n1<", ">n2<")
    )

    cluster.output("scancel", job)
    assert_one_partial_run(cluster, job, 4)
    wait_for(lambda: "popmeter-collect" not in cluster.output("ps", "-eo", "args"))


def test_short_runs_and_excluded_programs_are_left_out(cluster, app):
    for monitor in ({"min_seconds": "5m"}, {"exclude": "x, ap?"}):
        cluster.configure(monitor=monitor)
        assert cluster.run("srun", "-n2", app).stderr == ""
        assert cluster.delivered(cluster.last_job()) == []


def test_a_users_exclusions_add_to_the_sites(cluster, app):
    cluster.configure(monitor={"exclude": "app"})
    for own in ("app_gam", "my_app", "x,apps"):
        assert cluster.run("srun", "-n2", app, POPMETER_EXCLUDE=own).stderr == ""
        cluster.wait()  # or the next srun may say that it is queued


def test_a_site_can_hide_the_box_and_set_the_bands(cluster, endpoint, app):
    cluster.configure(portal=endpoint.section, monitor={"box": "off"}, bands={"good": 0.9})
    assert cluster.run("srun", "-n2", app).stderr == ""
    cluster.settle()
    assert [report["bands"]["good"] for report in endpoint.accepted()] == [0.9]


def test_a_job_past_its_time_limit_is_one_partial_run(overdue):
    cluster, job = overdue
    assert "TIME LIMIT" in cluster.job_output(job)
    assert_one_partial_run(cluster, job, 2)
    assert_one_box(lambda: cluster.job_output(job), 2)
