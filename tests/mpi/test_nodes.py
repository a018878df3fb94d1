"""The end of a run over two nodes: under `popmeter run`, and with the preload alone."""

import json
import shlex

import pytest
from nodes import on_two_nodes

BOX = "Parallel efficiency"
# A wait for this deadline would outlast the test's own.
NO_WAIT = ["POPMETER_DEADLINE=3000"]
# UCX warns of an abandoned request, by default on stdout: a limit in docs/monitor.md.
SHORT_WAIT = ["POPMETER_DEADLINE=0.5", "UCX_LOG_FILE=stderr"]
UNLOADED = ["env", "-u", "LD_PRELOAD"]


@pytest.fixture
def hardships(lab, mpi):
    return lab.build(f"mpicc.{mpi}", "harmless/hardships.c")


def launch(lab, mpi, supervised, programs, *options):
    """Runs one program on each of four ranks: two on each node."""
    front = ["env", *NO_WAIT] if supervised else [*lab.by_hand(), *NO_WAIT]
    front.append(f"POPMETER_PAGE_DIR={lab.pages}")
    argv = on_two_nodes(mpi, 2)
    for rank, program in enumerate(programs):
        argv += [*([":"] if rank else []), "-n", 1, *front, *program]
    return lab.monitored(argv, *options) if supervised else lab.bare(argv)


def assert_unharmed(run):
    wanted = [f"done {rank}" for rank in range(4)]
    assert (run.status, sorted(run.stdout.splitlines())) == (0, wanted), run.stderr


@pytest.mark.accuracy
@pytest.mark.asan
@pytest.mark.parametrize("supervised", [True, False])
def test_the_nodes_give_one_complete_report(lab, mpi, patterns, supervised):
    run = launch(lab, mpi, supervised, [[patterns, "imbalanced", 12]] * 4)
    assert (run.status, run.warnings()) == (0, []), run.stderr
    assert (run.report["status"], run.report["nodes"]) == ("complete", 2)
    assert [row["host"] for row in run.report["per_rank"]] == ["one", "one", "two", "two"]
    assert run.calls() == {"MPI_Allreduce": 48} and run.report["sites"][0]["ranks"] == 4
    assert run.report["sites"][0]["function"] and run.report["split"]["exact"]

    rows = sorted(line.split() for line in run.stdout.splitlines())
    useful = [float(row[2]) for row in rows]
    busier = max(sum(useful[:2]), sum(useful[2:])) / 2
    parts = {"in_node": busier / max(useful), "between_nodes": sum(useful) / 4 / busier}
    run.assert_matches({f"load_balance_{key}": value for key, value in parts.items()}, 0.05)
    assert run.stderr.count(BOX) == 1 and not list(lab.pages.iterdir())


@pytest.mark.untimed
@pytest.mark.parametrize("supervised", [True, False])
@pytest.mark.parametrize(
    ("odd", "setting", "ranges"),
    [
        ([0], "POPMETER=off", [[1, 3]]),
        ([3], "POPMETER_EXCLUDE=hard*", [[0, 2]]),
        ([0, 1], "POPMETER=off", [[2, 3]]),
        ([2, 3], "POPMETER_PAGE_DIR=/proc/none", [[0, 1]]),
        ([2], "POPMETER_PAGE_DIR=/proc/none", [[0, 1], [3, 3]]),
    ],
)
def test_ranks_that_do_not_measure_make_nobody_wait(
    lab, mpi, hardships, supervised, odd, setting, ranges
):
    programs = [["env", *([setting] if r in odd else []), hardships, "plain"] for r in range(4)]
    run = launch(lab, mpi, supervised, programs)
    assert_unharmed(run)
    assert (run.report["status"], run.report["coverage"]["ranges"]) == ("partial", ranges)
    assert run.stderr.count(BOX) == 1 and "Good" not in run.stderr
    assert len(run.warnings()) == (supervised and len(odd) == 2)
    assert not list(lab.pages.iterdir())


@pytest.mark.untimed
@pytest.mark.parametrize(("odd", "ranges"), [([1], [[0, 0], [2, 3]]), ([0, 1], [[2, 3]])])
def test_supervised_ranks_do_not_wait_for_ranks_without_the_preload(
    lab, mpi, hardships, odd, ranges
):
    programs = [[*(UNLOADED if rank in odd else []), hardships, "plain"] for rank in range(4)]
    run = launch(lab, mpi, True, programs)
    assert_unharmed(run)
    assert (run.report["coverage"]["ranges"], run.stderr.count(BOX)) == (ranges, 1)


@pytest.mark.parametrize("supervised", [True, False])
@pytest.mark.parametrize("case", ["has_no_descriptor", "loses_its_pages", "closes_stderr"])
def test_ranks_in_trouble_make_nobody_wait(lab, mpi, hardships, supervised, case):
    # Open MPI itself needs descriptors to finalize over TCP.
    odd = [0, 2] if mpi == "mpich" or case != "has_no_descriptor" else []
    cases = [case if case == "loses_its_pages" or rank in odd else "plain" for rank in range(4)]
    # Without descriptors UCX complains, monitored or not, and by default on stdout.
    front = ["env", "UCX_LOG_FILE=stderr"] if case == "has_no_descriptor" else []
    run = launch(lab, mpi, supervised, [[*front, hardships, name] for name in cases])
    assert_unharmed(run)
    assert (run.report["status"], run.stderr.count(BOX), run.warnings()) == ("complete", 1, [])


def test_a_killed_run_has_one_box_for_all_nodes(lab, mpi, hardships):
    run = launch(lab, mpi, True, [[hardships, "is_killed"]] * 4)
    assert run.status != 0 and (run.report["status"], run.report["nodes"]) == ("partial", 2)
    assert (run.report["coverage"]["ranks"], run.stderr.count(BOX)) == (4, 1)
    assert not list(lab.pages.iterdir())


def test_a_supervised_profile_covers_all_nodes(lab, mpi, patterns):
    run = launch(lab, mpi, True, [[patterns, "imbalanced", 12]] * 4, "--profile")
    assert (run.report["profile"]["ranks"], run.warnings()) == (4, [])


def test_a_supervised_trace_joins_the_nodes_clocks(lab, mpi, patterns):
    run = launch(lab, mpi, True, [[patterns, "imbalanced", 3]] * 4, "--trace", "trace")
    assert (run.report["split"]["method"], run.warnings()) == ("replay", [])
    assert run.report["trace"]["clock"]["method"] == "barriers" and run.stderr.count(BOX) == 1


@pytest.mark.slow
@pytest.mark.parametrize("mpi", ["mpich"])
def test_a_rank_later_than_any_deadline_is_in_the_supervised_report(lab, mpi, patterns):
    run = lab.monitored([*on_two_nodes(mpi), "-n", 2, "env", *SHORT_WAIT, patterns, "tail", 700])
    assert run.report["status"] == "complete" and run.report["time"]["finalize_wait_s"] > 10
    assert (run.stderr.count(BOX), run.warnings()) == (1, [])
    run.assert_matches(run.truth())


@pytest.mark.slow
@pytest.mark.parametrize("mpi", ["mpich"])
def test_a_node_that_reports_late_completes_the_report(lab, mpi, patterns):
    """Its ranks never leave MPI_Finalize, and are killed after the others have given up."""
    stall = lab.build("mpicc.mpich", "mpi/stalls_after_finalize.c", "-shared", "-fPIC")
    late = ["sh", "-c", f'LD_PRELOAD=$LD_PRELOAD:{stall} timeout 7 "$@" || true', "sh"]
    program = [patterns, "balanced", 2]
    run = lab.monitored([*on_two_nodes(mpi), "-n", 1, *program, ":", "-n", 1, *late, *program])
    assert (run.report["status"], run.stderr.count(BOX), run.warnings()) == ("complete", 1, [])
    assert not (lab.folder / "report.2.json").exists()


@pytest.mark.parametrize("mpi", ["mpich"])
def test_runs_one_after_the_other_stay_apart(lab, mpi, patterns):
    one = shlex.join(map(str, [*on_two_nodes(mpi), "-n", 2, patterns, "balanced"]))
    run = lab.monitored(["sh", "-ec", f"for i in 1 2 3; do {one} $i; done"])
    names = ["report.json", "report.2.json", "report.3.json"]
    reports = [json.loads((lab.folder / name).read_text()) for name in names]
    assert [report["calls"][0]["count"] for report in reports] == [2, 4, 6]
    assert run.stderr.count(BOX) == 3


@pytest.mark.accuracy
def test_a_late_rank_is_waited_for(lab, mpi, patterns):
    run = lab.bare([*on_two_nodes(mpi), "-n", 2, *lab.by_hand(), patterns, "tail", 60])
    assert run.report["status"] == "complete" and run.report["time"]["finalize_wait_s"] > 0.5
    run.assert_matches(run.truth())


def test_a_node_without_the_monitor_costs_the_preload_alone_its_deadline(lab, mpi, patterns):
    program = [patterns, "balanced", 3]
    first = [*lab.by_hand(), *SHORT_WAIT, *program]
    run = lab.bare([*on_two_nodes(mpi), "-n", 1, *first, ":", "-n", 1, *program])
    assert run.status == 0 and run.stdout.count("truth") == 2
    assert (run.report["status"], run.report["coverage"]["part"]) == ("partial", "one")
    (warning,) = run.warnings()
    assert "POPMETER_DEADLINE" in warning


def test_a_deadline_of_zero_sends_no_message(lab, mpi, patterns):
    program = [patterns, "balanced", 3]
    first = [*lab.by_hand(), "POPMETER_DEADLINE=0", *program]
    run = lab.bare([*on_two_nodes(mpi), "-n", 1, *first, ":", "-n", 1, *program])
    assert (run.status, len(run.stdout.splitlines()), run.warnings()) == (0, 2, [])
    assert run.report["coverage"]["part"] == "one"


def test_a_rank_later_than_the_deadline_is_unharmed_and_gets_no_verdict(lab, mpi, patterns):
    argv = [*on_two_nodes(mpi), "-n", 2, *lab.by_hand(), *SHORT_WAIT]
    run = lab.bare([*argv, patterns, "tail", 80])
    assert run.status == 0 and run.stdout.count("truth") == 2
    assert run.report["status"] == "partial" and "1 of 2 ranks" in run.report["verdict"]


def test_collectives_inside_finalize_come_before_ours(lab, mpi):
    program = [lab.build(f"mpicc.{mpi}", "harmless/manners.c", "-lm"), "sums_in_finalize"]
    first = [*lab.by_hand(), *SHORT_WAIT, *program]
    argv = [*on_two_nodes(mpi), "-n", 1, *first, ":", "-n", 1, *program]
    run = lab.bare(argv, UCX_LOG_FILE="stderr")
    assert (run.status, run.stdout) == (0, "sum 3\n" * 2)
