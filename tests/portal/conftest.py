import pytest
from portal_lab import Portal, running_munge


@pytest.fixture
def portal(lab):
    with Portal(lab) as running:
        yield running


@pytest.fixture(scope="session")
def munge():
    with running_munge() as socket:
        yield socket
