"""The record of a job through its life: running, requeued, cancelled, in an array, and by mail."""

import json
import re
import time

import pytest
from cluster import running_cluster
from jobs import JOB_BOX, Jobs, assert_adds_up, box_of
from lab import wait_for

pytestmark = pytest.mark.untimed


def wait_for_output(cluster, job, text):
    path = cluster.home() / f"slurm-{job}.out"
    wait_for(lambda: path.exists() and text in path.read_text())


@pytest.mark.accuracy
def test_a_running_job_and_its_cancellation(jobs):
    cluster = jobs.cluster
    step = f"srun -N1 -n1 {jobs.phases} 0"
    job = cluster.submit(f"{step} 2000; (sleep 4; echo going) & {step} 99000", "-N2", "-n2")
    wait_for_output(cluster, job, "going")
    account = jobs.account(job)
    assert_adds_up(account)
    assert (account["status"], account["run_count"], account["cores"]) == ("running", 2, 2)
    assert account["analysed_share"] == pytest.approx(0.45, abs=0.1)
    assert 3600 * account["core_hours_not_analysed"] < 0.6 and account["sbatch"] == []
    assert "so far" in jobs.show(job)

    cluster.output("scancel", job)
    cluster.settle()
    wait_for_output(cluster, job, JOB_BOX)
    account = jobs.account(job)
    assert (account["slurm"]["state"], account["steps"], account["run_count"]) == (
        "CANCELLED",
        2,
        2,
    )
    assert "State: cancelled" in cluster.job_output(job)


@pytest.mark.accuracy
def test_each_start_of_a_requeued_job_has_its_own_hours(jobs):
    cluster = jobs.cluster
    script = f'[ "$SLURM_RESTART_COUNT" ] && exec {jobs.plain} 300; sleep 2; echo first; sleep 99'
    job = cluster.submit(script, "-n2", "-N1", "--requeue")
    wait_for_output(cluster, job, "first")
    cluster.output("scontrol", "requeue", job)
    wait_for(lambda: cluster.output("squeue", "-h", "-o%T", "-j", job) == "PENDING")
    time.sleep(1.5)  # a credential of the same second would count as revoked
    cluster.output("scontrol", "update", f"job={job}", "StartTime=now", user="root")
    cluster.settle()
    last, first = jobs.account(job), jobs.account(job, "--restart", "0")
    assert [(a["job"]["restart"], a["slurm"]["state"], a["cores"]) for a in (first, last)] == [
        (0, "REQUEUED", 2),
        (1, "COMPLETED", 2),
    ]
    used = float(cluster.job_output(job).split("cpu ")[1].split()[0])
    assert first["elapsed_s"] > 2 and first["cpu_s"] < 0.2
    assert used - 0.02 < last["cpu_s"] < used + 0.2
    assert (last["other_starts"], last["other_core_hours"]) == (1, first["core_hours"])


@pytest.mark.accuracy
def test_suspended_time_is_left_out(jobs):
    cluster = jobs.cluster
    wait = "while [ ! -e go-$SLURM_JOB_ID ]; do sleep 0.1; done"
    job = cluster.submit(f"date +began=%s.%N; {wait}; sleep 2; date +ended=%s.%N")
    wait_for_output(cluster, job, "began")
    now = "date +%s.%N"
    script = f"scontrol suspend {job}; {now}; sleep 5; scontrol resume {job}; {now}"
    stopped, resumed = map(float, cluster.output("sh", "-c", script, user="root").split())
    (cluster.home() / f"go-{job}").touch()
    done = jobs.finished(job)
    began, ended = map(float, re.findall(r"^(?:began|ended)=(.*)$", done.output, re.M))
    # Slurm keeps the suspension, and the job's start, in whole seconds.
    assert done.account["slurm"]["suspended_s"] == pytest.approx(5, abs=1)
    assert done.account["elapsed_s"] == pytest.approx(ended - began - (resumed - stopped), abs=2)


def test_an_arrays_id_gives_all_its_tasks(jobs):
    cluster = jobs.cluster
    script = f"srun {jobs.phases} 0 100; sleep $((SLURM_ARRAY_TASK_ID == 2 ? 3 : 0))"
    array = cluster.submit(script + "; [ $SLURM_ARRAY_TASK_ID != 3 ]", "--array=1-3", "-n1")
    cluster.settle()
    whole, tasks = jobs.account(array), [jobs.account(f"{array}_{i}") for i in (1, 2, 3)]
    assert whole["core_hours"] == pytest.approx(sum(task["core_hours"] for task in tasks))
    assert whole["tasks"]["states"] == {"COMPLETED": 2, "FAILED": 1}
    assert whole["tasks"]["worst"][0]["job"]["array_task"] == "2"
    assert whole["tasks"]["elapsed_s"]["max"] == pytest.approx(tasks[1]["elapsed_s"])
    assert whole["advice"][0]["rule"] == "outside_runs"
    text = jobs.show(array)
    assert f"popmeter: array {array}" in text and re.search(rf"^ +{array}_2 +COMPLETED", text, re.M)
    assert cluster.output("popmeter", "report", array).count("Parallel efficiency") == 3


def test_without_an_id_a_user_gets_their_own_recent_jobs(jobs):
    own = jobs.run("true", "-J", "mine\x1b[31m").id
    other = jobs.cluster.submit("true", user="bob")
    jobs.cluster.settle()
    lines = jobs.show().splitlines()
    assert lines[0].split()[:2] == ["Job", "Name"] and re.match(rf" +{own} +mine\?\[31m ", lines[1])
    assert other not in [row["job"]["id"] for row in json.loads(jobs.show("-f", "json"))["jobs"]]
    refused = jobs.cluster.run("popmeter", "job", other)
    assert (refused.status, refused.stdout) == (1, "") and "that you may see" in refused.stderr


def test_the_facts_do_not_come_from_the_jobs_environment(jobs):
    lies = "SLURM_JOB_USER=bob SLURM_JOB_CPUS_PER_NODE=99 SLURM_JOB_NAME=fake SLURM_RESTART_COUNT=7"
    job = jobs.run(f"{lies} srun true", "-n1", "-J", "real")
    assert [job["job"][key] for key in ("user", "name", "restart")] == ["alice", "real", 0]
    assert job["cores"] == 1


def test_a_job_costs_the_controller_one_question(jobs):
    def questions():
        found = re.search(
            r"REQUEST_JOB_INFO_SINGLE .*?count:(\d+)", jobs.cluster.output("sdiag", user="root")
        )
        return int(found[1]) if found else 0

    before = questions()
    jobs.cluster.submit(f"mpiexec.mpich -launcher fork -n 1 {jobs.phases}", "-N2", "-n2")
    jobs.cluster.output("srun", "-N2", jobs.plain, 10)
    jobs.cluster.settle()
    assert questions() - before == 2


@pytest.mark.parametrize(
    "setting", [{"POPMETER_BOX": "off"}, {"POPMETER": "off"}, {"POPMETER_MIN_SECONDS": 60}]
)
def test_a_job_without_a_box_still_has_a_record(jobs, setting):
    job = jobs.cluster.submit("echo only this", **setting)
    jobs.cluster.settle()
    assert jobs.cluster.job_output(job) == "only this\n"
    assert jobs.account(job)["slurm"]["state"] == "COMPLETED"


def test_where_the_default_is_off_only_a_whole_job_gets_an_account(jobs):
    cluster = jobs.cluster
    cluster.configure(slurm={"default": "off"})
    script = f"srun --popmeter=on {jobs.phases} 0 100"
    assert not jobs.run(script, "--popmeter=on")["runs_only"]
    partly, plain = cluster.submit(script), cluster.submit("true")
    cluster.settle()
    assert jobs.account(partly)["runs_only"] and JOB_BOX not in cluster.job_output(partly)
    assert cluster.get(f"/api/v1/jobs?job={plain}")["jobs"] == []


def test_a_node_that_cannot_reach_the_gatherer_is_not_called_idle(jobs):
    job = jobs.cluster.submit(f"POPMETER_SUPERVISOR=job srun {jobs.plain} 2000", "-N2", "-n2")
    jobs.cluster.settle()
    wait_for_output(jobs.cluster, job, JOB_BOX)
    output = jobs.cluster.job_output(job)
    assert "No verdict: some nodes have not reported" in output and "#SBATCH" not in output
    assert jobs.account(job)["status"] == "complete"


def test_the_mail_at_the_end_carries_the_box(jobs):
    folder = jobs.cluster.folder
    (folder / "keep-mail").write_text(
        f'#!/bin/sh\n(echo "$@"; cat) >{folder}/draft\nmv {folder}/draft {folder}/letter\n'
    )
    (folder / "mail").write_text(
        f"#!/bin/sh\nexport POPMETER_MAIL_COMMAND={folder}/keep-mail\n"
        f'exec {folder}/prefix/share/popmeter/popmeter-mail "$@"\n'
    )
    for name in ("mail", "keep-mail"):
        (folder / name).chmod(0o755)
    jobs.cluster.output("scontrol", "reconfigure", user="root")
    job = jobs.run("sleep 0.2", "--mail-type=END", "--mail-user=alice")
    letter = wait_for(lambda: (folder / "letter").exists() and (folder / "letter").read_text(), 60)
    assert f"Job_id={job.id}" in letter.splitlines()[0]
    assert job["verdict"] in " ".join(line[2:-2].strip() for line in box_of(letter))


def test_a_site_without_a_portal_still_gets_the_box(prefix, lab):
    with running_cluster(prefix) as cluster:
        cluster.configure(portal={"url": None})
        jobs = Jobs(cluster, lab)
        job = cluster.submit(f"srun {jobs.plain} 300", "-N2", "-n2")
        assert "2 cores on 2 nodes" in box_of(cluster.job_output(job))[0]
        assert cluster.leftovers() == [] and not list(cluster.folder.glob("nodes/*/spool/*/*"))
