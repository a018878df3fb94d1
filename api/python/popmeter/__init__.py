"""Regions from code, and efficiency metrics while an MPI job runs.

    with popmeter.region("solve"):
        ...
    metrics = popmeter.region("solve").collect()

A program behaves the same with and without the monitor, so misuse raises nothing. Calls return a
Status, or None in place of metrics; where that hides an error, there is a RuntimeWarning.
"""

from __future__ import annotations

import ctypes
import dataclasses
import enum
import functools
import inspect
import math
import warnings
from typing import Any, Callable, Protocol, TypeVar, cast

from ._library import FORTRAN_COMM, INTERVAL, RawMetrics, quick, waiting

__all__ = ["Communicator", "Metrics", "Region", "Status", "collect", "poll", "region", "status"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Status(enum.IntEnum):
    """The codes of popmeter(3). Errors are negative; being off is none."""

    OK = 0
    OFF = 1
    ERR_ARGUMENT = -1
    ERR_NAME = -2
    ERR_LIMIT = -3
    ERR_NOT_OPEN = -4
    ERR_TOO_EARLY = -5
    ERR_FINALIZED = -6
    ERR_ABSENT = -7
    ERR_MISMATCH = -8
    ERR_MPI = -9


class Communicator(Protocol):
    """An intracommunicator of mpi4py, which this package does not import."""

    def py2f(self) -> int: ...


@dataclasses.dataclass(frozen=True)
class Metrics:
    """A region's figures, as in popmeter_collect(3). What was not measured is None."""

    parallel: float | None
    mpi_parallel: float | None
    load_balance: float | None
    load_balance_in_node: float | None
    load_balance_between_nodes: float | None
    communication: float | None
    openmp_parallel: float | None
    openmp_serial: float | None
    openmp_load_balance: float | None
    elapsed_s: float
    useful_mean_s: float
    useful_min_s: float
    useful_max_s: float
    mpi_mean_s: float
    own_useful_s: float
    instances: int
    ranks: int
    nodes: int
    threads: int
    busiest_rank: int
    computing: float | None = None
    computing_mean_s: float | None = None
    blocked_mean_s: float | None = None
    runnable_mean_s: float | None = None
    kernel_mean_s: float | None = None
    file_io_mean_s: float | None = None
    file_bytes: float | None = None
    file_calls: float | None = None


class Region:
    """A part of the run: a context manager and a decorator. Same name, same region."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._handle = ctypes.c_void_p()
        # A lone surrogate gets through, for the library to refuse and the report to mention.
        text = name.encode(errors="surrogatepass")
        code = quick.popmeter_region_get(text, len(text), self._handle)
        if status() != Status.OFF:
            self._warn_of(code)

    def __repr__(self) -> str:
        return f"popmeter.region({self.name!r})"

    def __reduce__(self) -> tuple[type[Region], tuple[str]]:
        return Region, (self.name,)

    def begin(self) -> Status:
        return Status(quick.popmeter_region_begin(self._handle))

    def end(self) -> Status:
        return Status(quick.popmeter_region_end(self._handle))

    def reset(self) -> Status:
        """Forgets what this rank has measured in the region. If it is open, it stays so."""
        return Status(quick.popmeter_region_reset(self._handle))

    def __enter__(self) -> Region:
        quick.popmeter_region_begin(self._handle)
        return self

    def __exit__(self, *exception: object) -> None:
        quick.popmeter_region_end(self._handle)

    def __call__(self, function: _Function) -> _Function:
        """Keeps the region open during each call; for a coroutine or a generator, from its first
        step to its last."""

        def call(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        async def wait(*args: Any, **kwargs: Any) -> Any:
            with self:
                return await function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Any:
            with self:
                return (yield from function(*args, **kwargs))

        wrapper: Callable[..., Any] = call
        if inspect.iscoroutinefunction(function):
            wrapper = wait
        elif inspect.isgeneratorfunction(function):
            wrapper = generate
        return cast(_Function, functools.wraps(function)(wrapper))

    def collect(
        self, comm: Communicator | None = None, *, interval: bool = False
    ) -> Metrics | None:
        """Collective over `comm`, or all ranks: the metrics so far, or with `interval` those since
        the previous collect of this region."""
        raw = RawMetrics(ctypes.sizeof(RawMetrics))
        handle, flags = 0, INTERVAL if interval else 0
        # py2f() is an MPI call, which may end the job before MPI_Init and after MPI_Finalize.
        if comm is not None and status() == Status.OK:
            handle, flags = comm.py2f(), flags | FORTRAN_COMM
        return self._result(waiting.popmeter_collect_with(self._handle, handle, flags, raw), raw)

    def poll(self, *, node: bool = False) -> Metrics | None:
        """The figures of this rank, or of the ranks on this node. Never waits and calls no MPI."""
        raw = RawMetrics(ctypes.sizeof(RawMetrics))
        read = quick.popmeter_poll_node if node else quick.popmeter_poll
        return self._result(read(self._handle, raw), raw)

    def _result(self, code: int, raw: RawMetrics) -> Metrics | None:
        if code != Status.OK:
            self._warn_of(code)
            return None
        values: list[Any] = [getattr(raw, field.name) for field in dataclasses.fields(Metrics)]
        values = [None if math.isnan(value) else value for value in values]
        return Metrics(*values)

    def _warn_of(self, code: int) -> None:
        if code < 0:
            reason = quick.popmeter_strerror(code).decode()
            warnings.warn(f"{self!r}: {reason}", RuntimeWarning, stacklevel=4)


def region(name: str) -> Region:
    """The region of that name. "Global" is the whole run."""
    return Region(name)


def collect(
    name: str = "Global", comm: Communicator | None = None, *, interval: bool = False
) -> Metrics | None:
    """Short for region(name).collect(...)."""
    return Region(name).collect(comm, interval=interval)


def poll(name: str = "Global", *, node: bool = False) -> Metrics | None:
    """Short for region(name).poll(...)."""
    return Region(name).poll(node=node)


def status() -> Status:
    """OK while this process is being measured, else OFF, ERR_TOO_EARLY or ERR_FINALIZED."""
    return Status(quick.popmeter_status())
