"""The advice that needs nodes or an allocation, and the rank order, on a real Slurm."""

import json

import pytest
from cluster import MPI_OPTION, NULL_CALL, running_cluster
from judged import finding, rules

pytestmark = [pytest.mark.accuracy, pytest.mark.slow]


@pytest.fixture(scope="module")
def cluster(prefix):
    with running_cluster(prefix) as running:
        yield running


def srun(cluster, lab, options, *words, mpi="openmpi", source="faults", cores=None):
    """`cores` has a digit for each rank: which of this machine's cores it is bound to."""
    program = cluster.share(lab.build(f"mpicc.{mpi}", f"advice/{source}.c", NULL_CALL))
    path = cluster.home() / "report.json"
    path.unlink(missing_ok=True)
    bind = f'c={cores}; exec taskset -c ${{c:SLURM_PROCID:1}} "$@"'
    front = ["bash", "-c", bind, "bash"] if cores else []
    printed = cluster.output(
        "srun", MPI_OPTION[mpi], *options.split(), *front, program, *words, POPMETER_OUTPUT=path
    )
    return json.loads(path.read_text()) | {"printed": printed}


# The nodes share two cores, so ranks that wait must leave them to those that work.
# A slow rank is bound to a core, where it meets no other slow one.
YIELDING = "-N2 -n4 --ntasks-per-node=2 --export=ALL,OMPI_MCA_mpi_yield_when_idle=1"


def test_slow_first_node(cluster, lab):
    slow = srun(
        cluster, lab, f"{YIELDING} --distribution=cyclic", "slow_even_ranks", 0.05, cores="0110"
    )
    assert "2 ranks on n1" in finding(slow, "slow_node")["evidence"]


def test_slow_node(cluster, lab):
    slow = srun(cluster, lab, YIELDING, "slow_ranks", 2, cores="0101")
    assert "2 ranks on n2" in finding(slow, "slow_node")["evidence"]
    assert "--exclude=n2" in finding(slow, "slow_node")["next_step"]
    assert "overloaded_rank" not in rules(slow)
    here = [
        {key: row[key] for key in ("rank", "host", "threads", "cpus")}
        for row in slow["per_rank"][:2]
    ]
    assert slow["topology"]["ranks"] == here

    one_rank = srun(cluster, lab, YIELDING, "slow_ranks", 1, cores="0001")
    assert "slow_node" not in rules(one_rank)
    assert "Rank 3 on n2" in finding(one_rank, "overloaded_rank")["evidence"]
    assert "srun --popmeter-profile" in finding(one_rank, "overloaded_rank")["next_step"]


def test_worlds_of_size_one(cluster, lab):
    wrong = srun(cluster, lab, "-N2 -n2 --mpi=none", "uneven", 1, 0, mpi="mpich")
    assert rules(wrong) == ["single_rank_worlds"]
    assert "--mpi=pmi2" in wrong["advice"][0]["next_step"]
    assert rules(srun(cluster, lab, "-n1", "uneven", 1, 0, mpi="mpich")) == []


def test_idle_cores(cluster, lab):
    found = finding(srun(cluster, lab, "-n1 -c2", "uneven", 1, mpi="mpich"), "idle_cores")
    assert "1 of the 2 allocated cores" in found["evidence"]
    assert "--cpus-per-task=1" in found["next_step"]
    two_nodes = srun(cluster, lab, "-N2 -n2 -c2", "uneven", 1, mpi="mpich")
    assert two_nodes["verdict"].endswith("the main loss is idle cores.")
    assert finding(two_nodes, "idle_cores")["core_hours"] <= two_nodes["core_hours_lost"]
    assert rules(srun(cluster, lab, "-n1 -c1", "uneven", 1, mpi="mpich")) == []


def test_partners_on_different_nodes(cluster, lab):
    apart = srun(cluster, lab, "-N2 -n4 --ntasks-per-node=2", "partners", 3)
    assert "hostfile" in finding(apart, "rank_order")["next_step"]
    dealt = srun(cluster, lab, "-N2 -n4 --ntasks-per-node=2 -m cyclic", "partners", 1)
    assert "--distribution=block" in finding(dealt, "rank_order")["next_step"]
    together = srun(cluster, lab, "-N2 -n4 --ntasks-per-node=2", "partners", 1)
    assert "rank_order" not in rules(together)


def test_each_order_gives_the_predicted_bytes(cluster, lab):
    # Block cuts the heavy axis, and round-robin all of the light one.
    axes = ["2:10000", "4:3000"]
    first = srun(cluster, lab, "-N2 -n8", *axes, source="stencil")
    order = first["rank_order"]
    predicted = {row["name"]: f"{row['bytes']} {order['bytes']}" for row in order["orders"]}
    shares = {row["name"]: row["on_node"] for row in order["orders"]}
    assert order["grid"]["dimensions"] == [4, 2]
    assert shares["computed"] > shares["round_robin"] > shares["block"]
    assert first["printed"] == predicted["current"] == predicted["block"]

    (cluster.home() / "first.json").write_text(json.dumps(first))
    program = cluster.share(lab.build("mpicc.openmpi", "advice/stencil.c", NULL_CALL))
    command = f"--quiet {MPI_OPTION['openmpi']} -n8 {program} {' '.join(axes)}"
    job = cluster.submit(
        f"""srun --distribution=cyclic {command}
        popmeter report first.json --format hostfile --output hosts
        SLURM_HOSTFILE=hosts srun --distribution=arbitrary {command}""",
        *("-N2", "-n8"),
        POPMETER_BOX="off",
    )
    assert cluster.job_output(job).splitlines() == [predicted["round_robin"], predicted["computed"]]
