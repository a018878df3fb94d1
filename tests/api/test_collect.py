"""Metrics on demand."""

import pytest
from cluster import MPI_OPTION, NULL_CALL, running_cluster
from lab import launcher

OK, OFF, ABSENT = 0, 1, -7


@pytest.fixture(scope="module")
def cluster(prefix):
    with running_cluster(prefix, plugin=False) as started:
        yield started


def on_two_nodes(cluster, mpi, ranks, *words, **env):
    preload = cluster.prefix / "lib/libpopmeter-preload.so"
    run = cluster.run(
        *("srun", "-N2", f"--ntasks-per-node={ranks // 2}", MPI_OPTION[mpi], *words),
        LD_PRELOAD=preload,
        LD_LIBRARY_PATH=preload.parent,
        **env,
    )
    assert run.status == 0, run.stderr
    return run


def codes(run):
    """For each rank: of two collects over the world, and of one over itself."""
    lines = sorted(line for line in run.stdout.splitlines() if line.startswith("rank "))
    return [[int(word) for word in line.split()[2:]] for line in lines]


@pytest.mark.asan
def test_its_traffic_never_meets_the_programs(api, mpi):
    run = api.run(mpi, "traffic.c")
    assert "leak" not in run.stderr
    own = ("Irecv", "Iallreduce", "Wait", "Test", "Barrier", "Send", "Comm_dup", "Comm_free")
    assert set(run.calls()) == {f"MPI_{name}" for name in own}


@pytest.mark.accuracy
def test_over_nodes_and_communicators(api, cluster, mpi):
    run = on_two_nodes(cluster, mpi, 4, cluster.share(*api.program(mpi, "groups.c", NULL_CALL)))
    useful = [api.times(run, "solve")[rank][0] for rank in range(4)]
    node_means = [sum(useful[:2]) / 2, sum(useful[2:]) / 2]

    world = api.assert_collected(run, "solve")
    assert (world["nodes"], world["threads"]) == (2, 4)
    assert world["busiest_rank"] == useful.index(max(useful))
    assert world["in_node"] == pytest.approx(max(node_means) / max(useful), abs=0.02)
    assert world["between_nodes"] == pytest.approx(sum(useful) / 4 / max(node_means), abs=0.02)
    assert world["useful_min_s"] == pytest.approx(min(useful), abs=0.02 * max(useful))
    for tag in ("even", "odd"):
        group = api.assert_collected(run, tag)
        assert (group["nodes"], group["in_node"]) == (2, 1)
    for rank, node in api.got(run, "node").items():
        assert (node["ranks"], node["nodes"]) == (2, 1)
        assert node["useful_mean_s"] == pytest.approx(node_means[rank // 2], abs=0.02 * max(useful))


def test_an_unmonitored_rank_on_the_node_costs_no_wait(api, lab, mpi):
    program = api.program(mpi, "absent.c")
    run = lab.bare([*launcher(mpi, 1), *lab.by_hand(), *program, ":", "-n", "1", *program], 60)
    assert run.status == 0, run.stderr
    assert codes(run) == [[ABSENT, ABSENT, OK], [OFF] * 3]
    assert len(run.warnings()) == 1


def test_an_unmonitored_node_costs_one_deadline(api, cluster, mpi):
    program = cluster.share(*api.program(mpi, "absent.c", NULL_CALL))
    script = f'[ "$SLURM_PROCID" = 0 ] || export POPMETER=off; exec {program}'
    run = on_two_nodes(cluster, mpi, 2, "sh", "-c", script, POPMETER_DEADLINE="0.3")
    assert codes(run) == [[ABSENT, ABSENT, OK], [OFF] * 3]


def test_a_node_that_comes_after_the_deadline_gives_up_too(api, cluster, mpi):
    program = cluster.share(*api.program(mpi, "absent.c", NULL_CALL))
    run = on_two_nodes(cluster, mpi, 2, program, "1.5", POPMETER_DEADLINE="0.2")
    assert codes(run) == [[ABSENT, ABSENT, OK]] * 2


@pytest.mark.accuracy
def test_one_thread_polls_while_all_ranks_are_stuck(api, mpi):
    run = api.run(mpi, "lone_poll.c")
    stuck = api.got(run, "stuck")[0]
    assert stuck["ranks"] == 2 and stuck["mpi_mean_s"] >= 0.1
    assert run.calls() == {"MPI_Send": 2, "MPI_Recv": 2}


@pytest.mark.accuracy
def test_openmp_figures_are_those_of_the_report(api):
    run = api.run("mpich", "hybrid.c", "-fopenmp")
    collected = api.got(run, "solve")[0]
    assert collected["threads"] == 5 and collected["openmp_parallel"] < 1
    keys = ("parallel", "openmp_parallel")
    run.assert_matches({key: collected[key] for key in keys}, 1e-3, region="solve")
