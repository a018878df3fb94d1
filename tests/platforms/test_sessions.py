"""Programs that start MPI with a session."""

from itertools import product

import pytest
from conda import OTHER_MPIS
from nodes import on_two_nodes

SOURCE = "platforms/sessions.c"
WITH_SESSIONS = ["mpich5", "openmpi5", "abi", "intel"]
CASES = ["one_session", "another_session_midway", "session_after_init"]


@pytest.fixture(params=WITH_SESSIONS)
def other(request):
    return OTHER_MPIS[request.param]


@pytest.mark.accuracy
@pytest.mark.parametrize(
    ("other", "case"),
    # Intel MPI refuses MPI_Init after a session.
    [*product(WITH_SESSIONS, CASES), *product(WITH_SESSIONS[:-1], ["session_before_init"])],
    indirect=["other"],
)
def test_the_report_is_whole_and_true(lab, other, case):
    run = lab.monitored([*other.launcher(), other.build(lab, SOURCE), case])
    assert (run.status, run.warnings(), run.report["status"]) == (0, [], "complete"), run.stderr
    assert (run.calls()["MPI_Barrier"], run.report["nodes"]) == (60, 1)
    assert sorted(run.report["peers"]["links"]) == [[0, 1, 120, 30], [1, 0, 120, 30]]
    assert {site["file"] for site in run.report["sites"]} == {"sessions.c"}
    run.assert_matches(run.truth())
    assert not list(lab.pages.iterdir())


def test_a_trace(lab, other):
    run = lab.monitored([*other.launcher(), other.build(lab, SOURCE)], "--trace", "trace")
    assert (run.warnings(), run.report["split"]["method"]) == ([], "replay")
    assert run.report["split"]["exact"]


def test_without_a_communicator_of_all_processes_there_is_one_line(lab, other):
    run = lab.bare([*other.launcher(), *lab.by_hand(), other.build(lab, SOURCE), "each_alone"])
    assert (run.status, run.stdout.count("alone"), run.report) == (0, 2, None)
    (line,) = run.warnings()
    assert "no communicator of its sessions" in line and not list(lab.pages.iterdir())


@pytest.mark.accuracy
def test_debians_mpich_on_two_nodes(lab):
    run = lab.monitored([*on_two_nodes("mpich"), "-n", 2, lab.build("mpicc.mpich", SOURCE)])
    assert (run.warnings(), run.report["status"], run.report["nodes"]) == ([], "complete", 2)
    run.assert_matches(run.truth(), 0.05)
