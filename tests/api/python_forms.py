"""The Python package's forms of use and of misuse, on one rank."""

import asyncio
import pickle
import time
import warnings

import popmeter
from mpi4py import MPI
from popmeter import Status


@popmeter.region("function")
def fail(reason):
    """Its own words."""
    raise KeyError(reason)


@popmeter.region("coroutine")
async def wait():
    await asyncio.sleep(0.02)
    return 7


@popmeter.region("generator")
def count():
    yield 1
    time.sleep(0.02)
    yield 2


assert (fail.__name__, fail.__doc__) == ("fail", "Its own words.")
try:
    fail(reason="why")
except KeyError as error:
    print("raised", error)
print(asyncio.run(wait()), list(count()))
copied = pickle.loads(pickle.dumps(popmeter.region("copied")))
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    for name in ("x" * 128, "a\0b", "\ud800"):
        with popmeter.region(name):
            pass
    codes = [copied.end(), copied.begin(), copied.reset(), copied.end()]
    MPI.Finalize()
    assert copied.collect(MPI.COMM_WORLD) is None
if popmeter.status() == Status.OFF:
    assert set(codes) == {Status.OFF} and not caught
else:
    assert codes == [Status.ERR_NOT_OPEN, Status.OK, Status.OK, Status.OK]
    words = [str(warning.message) for warning in caught]
    assert ["UTF-8" in text for text in words] == [True] * 3 + [False], words
    assert {warning.filename for warning in caught} == {__file__}
