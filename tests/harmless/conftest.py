import shutil

import pytest
from lab import Lab


@pytest.fixture
def manners(lab, mpi):
    return lab.build(f"mpicc.{mpi}", "harmless/manners.c", "-lm")


@pytest.fixture
def copy(lab):
    """A copy of the installation that a test may damage, which also shows that it can be moved."""
    for folder in ("bin", "lib"):
        shutil.copytree(lab.prefix / folder, lab.folder / "copy" / folder, symlinks=True)
    return Lab(lab.folder / "copy", lab.programs, lab.folder)
