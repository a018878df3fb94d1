"""Under the plugin no rank waits for another, and a run has one box however it was started."""

import json

import pytest
from cluster import MPI_OPTION
from lab import wait_for

BOX = "Parallel efficiency"
# A wait for this deadline would outlast the test's own.
NO_WAIT = {"POPMETER_DEADLINE": 3000}


def on_ranks(pattern, front, app):
    """A command that puts `front` before the program on the ranks that match."""
    return ["sh", "-c", f"case $SLURM_PROCID in {pattern}) exec {front} {app};; esac; exec {app}"]


@pytest.mark.parametrize(
    ("pattern", "front", "ranges"),
    [
        ("0", "env POPMETER=off", [[1, 3]]),
        ("3", "env POPMETER_EXCLUDE=app", [[0, 2]]),
        ("2", "env -u LD_PRELOAD", [[0, 1], [3, 3]]),
        ("0|1", "env -u LD_PRELOAD", [[2, 3]]),
    ],
)
def test_the_report_covers_the_measured_ranks(cluster, any_app, mpi, pattern, front, ranges):
    argv = ["srun", "-N2", "-n4", MPI_OPTION[mpi], *on_ranks(pattern, front, any_app)]
    run = cluster.run(*argv, **NO_WAIT)
    assert (run.status, run.stdout, run.stderr.count(BOX)) == (0, "ranks 4\n", 1), run.stderr
    (report,) = cluster.delivered(cluster.last_job())
    assert (report["status"], report["coverage"]["ranges"]) == ("partial", ranges)
    assert cluster.leftovers() == []


def test_ranks_that_lose_their_pages_are_reported(cluster, lab):
    program = cluster.share(lab.build("mpicc.mpich", "harmless/hardships.c"))
    run = cluster.run("srun", "-N2", "-n4", program, "loses_its_pages", **NO_WAIT)
    assert (run.status, run.stderr.count(BOX), run.warnings()) == (0, 1, []), run.stderr
    (report,) = cluster.delivered(cluster.last_job())
    assert (report["status"], report["ranks"]) == ("complete", 4)


def test_a_firewall_costs_no_report_in_the_portal(cluster, app):
    rule = ["ipproto", "tcp", "blackhole", "dport"]
    cluster.output("mkfifo", "gate")
    script = f"echo $POPMETER_SUPERVISOR >supervisor; : <gate; rm gate; srun {app} 20"
    job = cluster.submit(script, "-N2", "-n4")
    address = cluster.home() / "supervisor"
    port = int(wait_for(lambda: address.exists() and address.read_text()).split(",")[6], 16)
    address.unlink()
    # Before the rule for local addresses, which all of this cluster's are.
    cluster.output("ip", "rule", "add", "priority", 0, *rule, port, user="root")
    cluster.output("sh", "-c", "ip rule add priority 1 lookup local", user="root")
    cluster.output("ip", "rule", "del", "priority", 0, "lookup", "local", user="root")
    try:
        cluster.output("sh", "-c", ": >gate")
        (report,) = cluster.delivered(job)
    finally:
        cluster.output("ip", "rule", "del", "priority", 0, *rule, port, user="root")
    assert (report["status"], report["ranks"], report["nodes"]) == ("complete", 4, 2)
    output = cluster.job_output(job)
    assert output.count(BOX) == 1 and "this report covers one node" in output, output


def test_popmeter_run_around_three_steps_gives_three_boxes_and_files(cluster, app):
    steps = f"for n in 2 3 4; do srun -N2 -n$n {app}; done"
    job = cluster.submit(f"popmeter run -o three.json sh -c '{steps}'", "-N2", "-n4")
    assert cluster.job_output(job).count(BOX) == 3
    names = ("three.json", "three.2.json", "three.3.json")
    files = [json.loads((cluster.home() / name).read_text()) for name in names]
    assert [(report["status"], report["ranks"]) for report in files] == [
        ("complete", ranks) for ranks in (2, 3, 4)
    ]
    assert [report["ranks"] for report in cluster.delivered(job)] == [2, 3, 4]


def test_salloc_prints_the_box_of_each_run(cluster, app):
    script = f"srun {app}; mpiexec.mpich -n 4 {app}; srun --wait=1 {app} 0 crash"
    run = cluster.run("salloc", "-N2", "-n4", "sh", "-c", script)
    job = cluster.last_job()
    assert run.stderr.count("4 ranks on 2 nodes") == run.stderr.count(BOX) >= 2, run.stderr
    assert "did not finish" in run.stderr
    assert [report["status"] for report in cluster.delivered(job)][-1] == "partial"


def test_a_site_without_a_portal_still_shows_killed_runs(cluster, app):
    cluster.configure(portal={"url": None})
    run = cluster.run("srun", "-N2", "-n4", "--wait=1", app, 0, "crash")
    assert run.stderr.count(BOX) == 1 and "4 ranks on 2 nodes" in run.stderr, run.stderr
    cluster.wait()
    assert cluster.leftovers() == []


def test_a_job_that_loads_the_preload_itself_has_one_box(cluster, any_app, mpi):
    """mpiexec starts its daemons with srun, so the plugin is on for only some of the ranks."""
    cluster.configure(slurm={"default": "off"})
    preload = cluster.prefix / "lib/libpopmeter-preload.so"
    script = f"export LD_PRELOAD={preload}; mpiexec.{mpi} -n 4 {any_app}"
    output = cluster.job_output(cluster.submit(script, "-N2", "-n4", **NO_WAIT))
    assert output.count(BOX) == 1 and "4 ranks on 2 nodes" in output, output


def test_steps_leave_no_files_for_the_epilog(cluster, app):
    def files_after(steps):
        for _ in range(steps):
            cluster.output("srun", f"--jobid={job}", app)
        for name in ("step", "suspensions"):
            wait_for(lambda name=name: not list(cluster.local("n1").glob(f"run/*/n1/{name}.*")))
        return sorted(cluster.local("n1").glob("run/**/*"))

    cluster.output("salloc", "--no-shell", "-wn1", "-n3")
    job = cluster.last_job()
    assert files_after(1) == files_after(4)


def test_another_user_cannot_take_the_page_folder(cluster, app):
    taken = f"/dev/shm/popmeter-{cluster.output('id', '-u')}"
    cluster.output("mkdir", "-m", "777", taken, user="bob", host="n1")
    try:
        run = cluster.run("srun", "-N2", "-n4", app)
        assert (run.stderr.count(BOX), run.warnings()) == (1, []), run.stderr
        cluster.run("srun", "-N2", "-n4", "--wait=1", app, 0, "crash")
        (report,) = cluster.delivered(cluster.last_job())
        assert report["coverage"]["ranks"] == 4
        assert cluster.output("ls", "-A", taken, user="bob", host="n1") == ""
    finally:
        cluster.output("rmdir", taken, user="bob", host="n1")
