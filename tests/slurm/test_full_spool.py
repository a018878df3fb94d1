"""With the spool's disk full, reports still reach the portal, and those that cannot are counted."""

from contextlib import ExitStack

import pytest
from lab import wait_for


class Node:
    """n1, as root sees it."""

    def __init__(self, cluster, stack):
        self.cluster, self.stack = cluster, stack
        self.spool, self.run_dir = cluster.folder / "local/spool", cluster.folder / "local/run"

    def root(self, *argv):
        return self.cluster.output(*argv, user="root", host="n1")

    def mount(self, folder, options):
        self.root("mkdir", "-p", folder)
        self.root("mount", "-t", "tmpfs", "-o", f"mode=711,{options}", "none", folder)
        self.stack.callback(self.root, "umount", "--lazy", folder)

    def fill_spool(self):
        self.mount(self.spool, "size=4k")
        self.root("fallocate", "-l", "4096", self.spool / "filler")

    def status(self):
        return self.root("popmeter", "send", "--status")

    def job(self, sample, then="true"):
        script = f"cp {sample} $POPMETER_HANDOVER/a.json; {then}"
        self.cluster.output("srun", "-wn1", "sh", "-c", script)
        self.cluster.wait()


@pytest.fixture
def node(cluster):
    with ExitStack() as stack:
        yield Node(cluster, stack)


@pytest.mark.parametrize("fault", ["size", "nr_inodes=1", "ro"])
def test_the_report_arrives(cluster, node, sample, fault):
    if fault == "size":
        node.fill_spool()
    else:
        node.mount(node.spool, fault)
    node.job(sample)
    (report,) = wait_for(lambda: cluster.reports(cluster.last_job()))
    assert report["job"]["user"] == "alice" and "Dropped: 0" in node.status()


def test_it_arrives_even_if_the_job_has_filled_run_dir(node, endpoint, sample):
    node.fill_spool()
    node.mount(node.run_dir, "size=1m")
    node.job(sample, "cat /dev/zero >$POPMETER_HANDOVER/filler; true")
    assert len(wait_for(endpoint.accepted)) == 1


def test_it_outlasts_a_portal_that_is_down(cluster, node, endpoint, sample):
    node.fill_spool()
    endpoint.answer("503 900")
    node.job(sample)
    wait_for(lambda: "answered 503" in node.status())
    # The report, and the record of its job.
    assert "Waiting: 2" in node.status() and "a reboot loses them" in node.status()
    doctor = cluster.run("popmeter", "doctor", "--site", "--no-job", user="root", host="n1")
    assert f"the disk of {node.spool} is full" in doctor.stdout and "Waiting: 2" in doctor.stdout
    endpoint.answer("201")
    node.root("popmeter", "send", "--force")
    assert len(endpoint.accepted()) == 1 and endpoint.requests(of_jobs=True)[-1]["answer"] == "201"


def test_a_report_that_fits_nowhere_is_counted(cluster, node, sample):
    node.fill_spool()
    node.mount(node.run_dir / "spool/queue", "nr_inodes=1")
    node.job(sample)
    assert "Dropped: 1" in node.status() and "No space left" in node.status()
    doctor = cluster.run("popmeter", "doctor", "--site", "--no-job", user="root", host="n1")
    assert "Dropped: 1" in doctor.stdout
