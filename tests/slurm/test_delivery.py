"""Jobs go on whatever the portal does, and every report arrives once when it is back."""

import json
import random
import time

import pytest
from cluster import PORTAL
from lab import wait_for


def plant(sample):
    return f'sed -E \'s/("run_id": *")/\\1\'$$/ {sample} >$POPMETER_HANDOVER/a.json'


def senders(cluster):
    """The cluster has its own process ids, and in it only popmeter runs as this user."""
    return cluster.run("ps", "-u", "popmeter", "-o", "pid=", user="root").stdout.split()


@pytest.mark.parametrize("fault", ["stall", "500", "401"])
def test_no_step_waits_for_the_portal_and_senders_do_not_pile_up(cluster, endpoint, sample, fault):
    endpoint.answer(fault)
    cluster.configure(portal=endpoint.section | {"timeout_seconds": 1000})
    cluster.output("salloc", "--no-shell", "-wn1")
    job = cluster.last_job()
    for _ in range(4):
        cluster.output("srun", f"--jobid={job}", "sh", "-c", plant(sample))
    wait_for(lambda: not list(cluster.local("n1").glob("run/*/n1/step.*")))
    wait_for(lambda: endpoint.requests() and len(senders(cluster)) <= 2)

    # The node is free for the next job meanwhile.
    cluster.output("scancel", job)
    cluster.output("srun", "-wn1", "--exclusive", "true")
    assert endpoint.accepted() == []
    endpoint.answer("201")
    cluster.output("srun", "-wn1", "true")
    cluster.settle()
    assert sorted(report["job"]["step"] for report in endpoint.accepted()) == ["0", "1", "2", "3"]


def test_the_sender_is_not_root(cluster, endpoint, sample):
    endpoint.answer("stall")
    cluster.output("srun", "sh", "-c", plant(sample))
    wait_for(endpoint.requests)
    sender, *_ = senders(cluster)
    status = cluster.output("cat", f"/proc/{sender}/status")
    assert "Uid:\t61000\t61000\t61000\t61000" in status and "CapEff:\t0000000000000000" in status


def test_200_jobs_arrive_once_while_portal_and_senders_are_killed(cluster, app):
    chance = random.Random(6)
    array = cluster.submit(app, "--array=1-200", "-o", "/dev/null", POPMETER_BOX="off")
    kills = 0
    while cluster.output("squeue", "-h"):
        time.sleep(chance.uniform(0.3, 1))
        cluster.stop_portal()
        time.sleep(chance.uniform(0, 0.5))
        if victims := senders(cluster):
            cluster.run("kill", "-KILL", *victims, user="root")
            kills += 1
        cluster.start_portal()
    assert kills > 0
    for host in ("n1", "n2"):
        cluster.output("popmeter", "send", user="root", host=host)

    jobs = cluster.output("squeue", "-h", "-tall", "-j", array, "-o", "%A").split()
    assert len(jobs) == 200
    header = f"Authorization: Bearer {cluster.admin_token.read_text().strip()}"
    urls = [f"{PORTAL}/api/v1/runs?job={job}" for job in jobs]
    answers = cluster.output("curl", "-fsS", "-w", "\\n", "-H", header, *urls, user="root")
    assert [len(json.loads(line)["runs"]) for line in answers.split("\n") if line] == [1] * 200
    assert list(cluster.folder.glob("nodes/*/spool/*/[0-9]*")) == []
