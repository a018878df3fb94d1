"""One guest serves all of these tests. Each starts from a snapshot, so none can spoil another."""

import os
from contextlib import nullcontext
from pathlib import Path

import pytest
from guest import guide
from guest.deployment import Deployment
from guest.machine import BOOTED, booted, connected, is_running
from guest.slurm import Slurm


@pytest.fixture(scope="session")
def machine():
    if "POPMETER_TEST_GUEST" not in os.environ:
        pytest.exit("run these tests with tests/guest/run.sh", 2)
    image = Path(os.environ["POPMETER_TEST_GUEST"])
    with nullcontext() if is_running(image) else booted(image), connected(image) as machine:
        yield machine


@pytest.fixture(scope="session")
def unconnected_snapshot(machine):
    """Slurm and the portal run, and know nothing of each other."""
    machine.restore(BOOTED)
    Slurm(machine).install()
    guide.install(machine)
    guide.start_portal(machine)
    machine.save("unconnected")
    return "unconnected"


@pytest.fixture(scope="session")
def site_snapshot(machine, unconnected_snapshot):
    """The whole guide is done, and all jobs are monitored."""
    machine.restore(unconnected_snapshot)
    guide.connect_slurm(Slurm(machine))
    guide.monitor_by_default(machine)
    Slurm(machine).wait()
    # The doctor's test job is still being posted. A restore would make that post time out.
    machine.wait_for(Deployment(machine).is_at_rest, "the last post")
    machine.save("site")
    return "site"


@pytest.fixture
def slurm(machine):
    slurm = Slurm(machine)
    yield slurm
    # pytest shows this if the test has failed.
    print(slurm.logs())


@pytest.fixture
def unconnected_site(machine, unconnected_snapshot):
    machine.restore(unconnected_snapshot)
    return Deployment(machine)


@pytest.fixture
def site(machine, site_snapshot):
    machine.restore(site_snapshot)
    return Deployment(machine)
