"""Packages from conda-forge, and programs built with the MPIs among them."""

import os
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lab import TOP


@cache
def conda_package(name):
    """Its prefix, which the cluster's users can reach too."""
    script = f'umask 022; . "{TOP}/contrib/packages.sh"; conda_package "{name}"'
    env = os.environ | {"XDG_CACHE_HOME": "/var/cache"}
    return Path(subprocess.check_output(["bash", "-c", script], env=env, text=True).strip())


@dataclass(frozen=True)
class Mpi:
    package: str
    version: str  # as a report's begins
    library: str = "mpi"
    fortran: str = "mpifort"
    headers: str = ""  # the package that has them, if this one has none
    flags: tuple = ()
    options: tuple = ()  # of its mpiexec
    env: tuple = ()

    @property
    def root(self):
        return conda_package(self.package)

    def build(self, lab, source, *flags):
        is_fortran = source.lower().endswith(".f90")
        include = conda_package(self.headers or self.package) / "include"
        folders = (f"-I{include}", f"-L{self.root}/lib", f"-Wl,-rpath,{self.root}/lib")
        libraries = (*[f"-l{self.fortran}"] * is_fortran, f"-l{self.library}")
        compiler = "gfortran" if is_fortran else "gcc"
        return lab.build(compiler, source, "-w", *self.flags, *folders, *flags, *libraries)

    def settings(self):
        return {name: value.format(root=self.root) for name, value in self.env}

    def launcher(self, ranks=2):
        settings = [f"{name}={value}" for name, value in self.settings().items()]
        return ["env", *settings, self.root / "bin/mpiexec", *self.options, "-n", ranks]


BOUND = ("-bind-to", "core")
INTEL_ENV = (("I_MPI_ROOT", "{root}"), ("I_MPI_FABRICS", "shm"), ("FI_PROVIDER_PATH", "{root}/lib"))
OTHER_MPIS = {
    "intel": Mpi("impi_rt", "Intel(R) MPI", headers="mvapich=4", env=INTEL_ENV),
    "mvapich": Mpi("mvapich=4", "MVAPICH", options=BOUND),
    "mpich5": Mpi("mpich=5", "MPICH Version: 5", options=BOUND),
    "openmpi5": Mpi(
        "openmpi=5",
        "Open MPI v5",
        fortran="mpi_mpifh",
        options=("--map-by", ":OVERSUBSCRIBE"),
        env=(("OMPI_MCA_btl", "self,sm"),),
    ),
    "abi": Mpi("mpich=5", "MPICH Version: 5", "mpi_abi", flags=("-DMPI_ABI",), options=BOUND),
    "intel-abi": Mpi(
        "impi_rt", "Intel(R) MPI", "mpi_abi", headers="mpich=5", flags=("-DMPI_ABI",), env=INTEL_ENV
    ),
}
