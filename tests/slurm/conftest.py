"""One cluster serves all of these tests, and each finds it idle and freshly configured."""

import shutil

import pytest
from cluster import NULL_CALL, running_cluster, stop
from endpoint import Endpoint
from lab import TESTS


@pytest.fixture(scope="package")
def shared_cluster(prefix):
    with running_cluster(prefix) as cluster:
        cluster.start_portal()
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    cluster = shared_cluster
    yield cluster
    for user in ("alice", "bob"):
        cluster.output("scancel", "--user", user, user="root")
    cluster.wait()
    cluster.configure()
    cluster.plug()
    for host in ("n1", "n2"):
        for name in ("spool", "run"):
            shutil.rmtree(cluster.local(host) / name, ignore_errors=True)
    assert cluster.output("sinfo", "-h", "--list-reasons") == "", "a node was drained"


@pytest.fixture
def endpoint(cluster):
    """Takes the portal's place."""
    endpoint = Endpoint(cluster.folder / "endpoint")
    (endpoint.folder / "port").unlink(missing_ok=True)
    server = cluster.start(*endpoint.command(), user="root")
    endpoint.section = {"url": f"http://127.0.0.1:{endpoint.port()}"}
    cluster.configure(portal=endpoint.section)
    yield endpoint
    stop(server)


@pytest.fixture
def app(cluster, lab):
    return cluster.share(lab.build("mpicc.mpich", "slurm/app.c"))


@pytest.fixture
def any_app(cluster, lab, mpi):
    return cluster.share(lab.build(f"mpicc.{mpi}", "slurm/app.c", NULL_CALL))


@pytest.fixture
def sample(cluster):
    """A report that claims to be of some other job."""
    return cluster.share(TESTS / "samples/complete.json")
