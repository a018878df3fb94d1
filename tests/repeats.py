"""Takes a measurement again if it misses, for tests marked `accuracy`.

Such a test holds a report to the clock, so another program or the hypervisor can spoil it by taking
a core. It gets the same tolerance each time, and each miss is printed as a warning. Only a failed
assertion is a miss: a time-out or any other exception ends the test at once.
"""

import time
import warnings

import pytest
from _pytest.runner import runtestprotocol

# Before each attempt, so that a short disturbance can pass.
PAUSES_S = (0, 2, 10)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call):
    report = (yield).get_result()
    missed = call.when == "call" and call.excinfo and call.excinfo.errisinstance(AssertionError)
    report.miss = str(call.excinfo.value) if missed else None


def pytest_runtest_protocol(item, nextitem):
    if not item.get_closest_marker("accuracy"):
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for attempt, pause in enumerate(PAUSES_S, 1):
        time.sleep(pause)
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        misses = [report.miss for report in reports if report.failed]
        if not misses or None in misses or attempt == len(PAUSES_S):
            break
        warnings.warn(f"measured again after: {misses[0][:600]}", stacklevel=1)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True
