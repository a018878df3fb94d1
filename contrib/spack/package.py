"""Spack recipe. Put it in a repository as packages/popmeter/package.py, and build from a checkout:

spack dev-build popmeter@0.1.0 +slurm ^slurm@YOUR_RELEASE
"""

from spack.package import depends_on, variant, version
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage


class Popmeter(AutotoolsPackage):  # type: ignore[misc]
    """Always-on efficiency monitor for MPI jobs, with a Slurm plugin and a portal."""

    version("0.1.0")

    variant("mpich", default=True, description="Monitor MPICH and the MPIs with its ABI")
    variant("openmpi", default=False, description="Monitor Open MPI")
    variant("slurm", default=False, description="Build the Slurm plugin")
    variant("portal", default=True, description="Build the portal")
    variant("otf2", default=True, description="Write traces as OTF2")
    variant("nvml", default=False, description="Read NVIDIA's GPUs")

    for tool in ("c", "fortran", "autoconf", "automake", "libtool", "pkgconfig", "python@3.9:"):
        depends_on(tool, type="build")
    for library in ("jansson@2.11:", "libinih", "elfutils", "hwloc@2:", "metis", "curl@7.56:"):
        depends_on(library)
    for library in ("sqlite", "libmicrohttpd", "munge"):
        depends_on(library, when="+portal")
    depends_on("otf2@3:", when="+otf2")
    depends_on("cuda@11.6:", type="build", when="+nvml")
    # Only their headers are used: the monitor links no MPI, and the plugin no Slurm.
    for name in ("mpich", "openmpi", "slurm"):
        depends_on(name, type="build", when=f"+{name}")

    def configure_args(self) -> list[str]:
        spec = self.spec
        return [
            *self.with_or_without("mpich", lambda _: spec["mpich"].prefix.bin.mpicc),
            *self.with_or_without("openmpi", lambda _: spec["openmpi"].prefix.bin.mpicc),
            *self.with_or_without("slurm", "prefix"),
            *self.with_or_without("portal"),
            *self.with_or_without("otf2"),
            *self.with_or_without("nvml", lambda _: spec["cuda"].prefix.include),
        ]
