"""libpopmeter.so, as ctypes sees it."""

import ctypes
from pathlib import Path

SONAME = "libpopmeter.so.0"
INTERVAL, FORTRAN_COMM = 1, 4

_REALS = (
    "parallel",
    "mpi_parallel",
    "load_balance",
    "load_balance_in_node",
    "load_balance_between_nodes",
    "communication",
    "openmp_parallel",
    "openmp_serial",
    "openmp_load_balance",
    "elapsed_s",
    "useful_mean_s",
    "useful_min_s",
    "useful_max_s",
    "mpi_mean_s",
    "own_useful_s",
)
_OUTSIDE_MPI = (
    "computing",
    "computing_mean_s",
    "blocked_mean_s",
    "runnable_mean_s",
    "kernel_mean_s",
    "file_io_mean_s",
    "file_bytes",
    "file_calls",
)


class RawMetrics(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        *((name, ctypes.c_double) for name in _REALS),
        ("instances", ctypes.c_int64),
        *((name, ctypes.c_int32) for name in ("ranks", "nodes", "threads", "busiest_rank")),
        *((name, ctypes.c_double) for name in _OUTSIDE_MPI),
    )


# The package is installed in LIBDIR/popmeter/python. A copy elsewhere leaves it to the loader.
_installed = (Path(__file__).parent / "../../.." / SONAME).resolve()
_path = str(_installed) if _installed.exists() else SONAME

# A collect waits for other ranks, so it lets go of the interpreter's lock. The rest keep it:
# getting it back from a busy thread takes milliseconds, which would count in the region.
waiting = ctypes.CDLL(_path)
quick = ctypes.PyDLL(_path)

_handle, _metrics = ctypes.c_void_p, ctypes.POINTER(RawMetrics)
waiting.popmeter_collect_with.argtypes = (_handle, ctypes.c_ssize_t, ctypes.c_int, _metrics)
quick.popmeter_region_get.argtypes = (ctypes.c_char_p, ctypes.c_size_t, ctypes.POINTER(_handle))
quick.popmeter_region_begin.argtypes = (_handle,)
quick.popmeter_region_end.argtypes = (_handle,)
quick.popmeter_region_reset.argtypes = (_handle,)
quick.popmeter_poll.argtypes = (_handle, _metrics)
quick.popmeter_poll_node.argtypes = (_handle, _metrics)
quick.popmeter_strerror.restype = ctypes.c_char_p
