"""Runs over two nodes, which here are two host names on one machine."""

import pytest
from lab import TESTS

SHELL = TESTS / "mpi/node_shell.sh"
# A wait for this deadline would outlast the test's own.
NO_WAIT = {"POPMETER_DEADLINE": "3000"}


def on_two_nodes(mpi, slots=1):
    hosts = f"one:{slots},two:{slots}"
    if mpi == "mpich":
        start = ["mpiexec.mpich", "-launcher", "ssh", "-launcher-exec", SHELL, "-hosts", hosts]
        # UCX warns of an abandoned request, by default on stdout: a limit in docs/monitor.md.
        ucx = ["-genv", "UCX_TLS", "sm,self", "-genv", "UCX_LOG_FILE", "stderr"]
        return [*start, "-localhost", "127.0.0.1", *ucx]
    settings = {
        "plm_rsh_agent": SHELL,
        "plm_rsh_no_tree_spawn": 1,
        "if_base_do_not_resolve": 1,
        "btl": "self,tcp",
        "btl_tcp_if_include": "lo",
        "oob_tcp_if_include": "lo",
    }
    words = [word for setting in settings.items() for word in ("--mca", *setting)]
    return ["mpiexec.openmpi", *words, "--bind-to", "none", "--host", hosts]


@pytest.mark.asan
def test_the_reduction_gives_one_complete_report(lab, mpi, patterns):
    run = lab.monitored([*on_two_nodes(mpi, 2), "-n", 4, patterns, "imbalanced", 12], **NO_WAIT)
    assert (run.status, run.warnings()) == (0, []), run.stderr
    assert (run.report["status"], run.report["nodes"]) == ("complete", 2)
    assert [row["host"] for row in run.report["per_rank"]] == ["one", "one", "two", "two"]
    assert run.calls() == {"MPI_Allreduce": 48} and run.report["sites"][0]["ranks"] == 4

    rows = sorted(line.split() for line in run.stdout.splitlines())
    useful = [float(row[2]) for row in rows]
    busier = max(sum(useful[:2]), sum(useful[2:])) / 2
    parts = {"in_node": busier / max(useful), "between_nodes": sum(useful) / 4 / busier}
    run.assert_matches({f"load_balance_{key}": value for key, value in parts.items()}, 0.05)
    assert run.stderr.count("Parallel efficiency") == 1 and not list(lab.pages.iterdir())


def test_a_late_rank_is_waited_for(lab, mpi, patterns):
    run = lab.bare([*on_two_nodes(mpi), "-n", 2, *lab.by_hand(), patterns, "tail", 60])
    assert run.report["status"] == "complete" and run.report["time"]["finalize_wait_s"] > 0.5
    run.assert_matches(run.truth())


def test_a_node_without_the_monitor_costs_the_deadline(lab, mpi, patterns):
    program = [patterns, "balanced", 3]
    first = [*lab.by_hand(), "POPMETER_DEADLINE=0.5", *program]
    run = lab.bare([*on_two_nodes(mpi), "-n", 1, *first, ":", "-n", 1, *program])
    assert run.status == 0 and run.stdout.count("truth") == 2
    assert (run.report["status"], run.report["coverage"]["part"]) == ("partial", "one")
    (warning,) = run.warnings()
    assert "POPMETER_DEADLINE" in warning


def test_a_rank_later_than_the_deadline_is_unharmed(lab, mpi, patterns):
    argv = [*on_two_nodes(mpi), "-n", 2, *lab.by_hand(), "POPMETER_DEADLINE=0.2"]
    run = lab.bare([*argv, patterns, "tail", 50])
    assert run.status == 0 and run.stdout.count("truth") == 2
    assert run.report["status"] == "partial"


def test_a_node_whose_setup_failed_costs_no_wait(lab, mpi, patterns):
    program = [patterns, "balanced", 3]
    broken = ["env", "POPMETER_PAGE_DIR=/proc/none", *program]
    argv = [*on_two_nodes(mpi), "-n", 1, *program, ":", "-n", 1, *broken]
    run = lab.monitored(argv, **NO_WAIT)
    assert run.status == 0 and run.report["coverage"]["ranges"] == [[0, 0]]


def test_collectives_inside_finalize_come_before_ours(lab, mpi):
    program = [lab.build(f"mpicc.{mpi}", "harmless/manners.c", "-lm"), "sums_in_finalize"]
    first = [*lab.by_hand(), "POPMETER_DEADLINE=0.5", *program]
    run = lab.bare([*on_two_nodes(mpi), "-n", 1, *first, ":", "-n", 1, *program])
    assert (run.status, run.stdout) == (0, "sum 3\n" * 2)
