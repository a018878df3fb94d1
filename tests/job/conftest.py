"""One cluster serves these tests. Its nodes have 4 CPUs each, and share the machine's few."""

import pytest
from cluster import running_cluster
from jobs import Jobs


@pytest.fixture(scope="package")
def shared_cluster(prefix):
    with running_cluster(prefix, slurm_conf="MailProg={folder}/mail\n") as cluster:
        cluster.start_portal()
        yield cluster


@pytest.fixture
def jobs(shared_cluster, lab):
    yield Jobs(shared_cluster, lab)
    shared_cluster.output("scancel", "--user", "alice", user="root")
    shared_cluster.settle()
    shared_cluster.configure()
    assert shared_cluster.output("sinfo", "-h", "--list-reasons") == "", "a node was drained"
    assert shared_cluster.leftovers() == []
