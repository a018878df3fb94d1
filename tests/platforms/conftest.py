"""Other MPIs, launchers, containers and C libraries, from the packages that sites use."""

import pytest
from cluster import running_cluster
from jobs import Jobs


@pytest.fixture(scope="package")
def shared_cluster(prefix):
    with running_cluster(prefix) as cluster:
        cluster.start_portal()
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    yield shared_cluster
    shared_cluster.output("scancel", "--user", "alice", user="root")
    shared_cluster.settle()
    assert shared_cluster.output("sinfo", "-h", "--list-reasons") == "", "a node was drained"
    assert shared_cluster.leftovers() == []


@pytest.fixture
def jobs(cluster, lab):
    return Jobs(cluster, lab)
