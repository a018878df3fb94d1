"""Programs for glibc 2.28, as on RHEL 8."""

from conda import OTHER_MPIS, conda_package

MPI = OTHER_MPIS["mpich5"]  # conda-forge builds it for an older glibc still


def sysroot():
    return conda_package("sysroot_linux-64=2.28") / "x86_64-conda-linux-gnu/sysroot"


def linking():
    """Debian's GCC would take this machine's C library in spite of --sysroot."""
    root = sysroot()
    return [f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/usr/lib64", f"-L{root}/lib64"]


def on_this_node():
    """Makes a program run on that glibc's own loader and libraries."""
    libraries = sysroot() / "lib64"
    return [f"-Wl,-I,{libraries}/ld-linux-x86-64.so.2,-rpath,{libraries},--disable-new-dtags"]
