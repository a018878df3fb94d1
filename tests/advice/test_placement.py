"""Placement on hwloc's synthetic topologies, as a real run reports them."""

import os

import pytest
from judged import finding, judged, plain_report, rules, saved

# CPU n and CPU n + 8 are one core, as Linux numbers them.
TWO_SOCKETS = "pack:2 [numa] [numa] core:4 pu:2(indexes=2*8:1*2)"
topologies = {}


def run_on(lab, machine, ranks):
    program = lab.build("mpicc.mpich", "advice/faults.c")
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    front = ["mpiexec.mpich", "-n", ranks, "taskset", "-c", cpus, *lab.by_hand()]
    return lab.bare([*front, f"HWLOC_SYNTHETIC={machine}", program, "none"]).report


def placed(lab, cpus, threads=1, allowed="0-15", useful=95.0, **more):
    if not topologies:
        topologies[TWO_SOCKETS] = run_on(lab, TWO_SOCKETS, 1)["topology"]
    report = plain_report([useful] * len(cpus), topology=topologies[TWO_SOCKETS], **more)
    for row, mask in zip(report["per_rank"], cpus):
        row |= {"cpus": mask, "threads": threads}
    for row in report["per_node"]:
        row["allowed_cpus"] = allowed
    if threads > 1:
        report["regions"][0]["openmp"] = dict(threads=threads, useful_s=useful, offered_s=useful)
    return judged(lab, report)


def kinds(report):
    return {found["kind"]: found["count"] for found in report["placement"]["findings"]}


def test_the_machine_and_each_rank_are_described(lab):
    placement = placed(lab, ["0-1,8-9", "3-4"], threads=2)["placement"]
    shape = [placement[key] for key in ("cores_per_node", "cpus_per_node", "numa_domains")]
    assert shape == [8, 16, 2]
    assert [(row["cores"], row["numa"], row["findings"]) for row in placement["rows"]] == [
        ("0-1", "0", []),
        ("3-4", "0-1", ["across_numa"]),
    ]


EIGHT = [str(cpu) for cpu in range(8)]


@pytest.mark.parametrize(
    "cpus, threads, wanted, advised",
    [
        (EIGHT, 1, {}, None),
        (["0-3", "4-7"], 4, {}, None),
        (["0-3"] * 4 + ["4-7"] * 4, 1, {}, None),
        (["0", "0-1"], 1, {}, None),
        (["0", "0", "1"], 1, {"shared_core": 2}, "--bind-to core"),
        (["0", "8"], 1, {"shared_core": 2}, "--bind-to core"),
        (["0-1", "1-2", "0,2", "0-1"], 1, {"shared_core": 4}, "--bind-to core"),
        ([str(cpu) for cpu in range(16)], 1, {"shared_core": 16}, None),
        (EIGHT * 2, 1, {"shared_core": 16}, "no more ranks"),
        (["0", "1"], 4, {"too_many_threads": 2}, "core:4"),
        (["0-3", "4-7"], 16, {"too_many_threads": 2}, "OMP_NUM_THREADS=4"),
        (["0-15"] * 2, 1, {"unbound": 2, "across_numa": 2}, None),
    ],
)
def test_findings(lab, cpus, threads, wanted, advised):
    report = placed(lab, cpus, threads)
    assert kinds(report) == wanted
    assert rules(report) == (["bad_binding"] if advised else [])
    if advised:
        assert advised in report["advice"][0]["next_step"]


def test_ranks_of_different_nodes_share_nothing(lab):
    assert kinds(placed(lab, ["0", "0"], per_node=1)) == {}


def test_numa_is_advice_only_for_a_run_that_loses_time(lab):
    report = placed(lab, ["0-15"] * 2, useful=50.0, job={"id": "1"})
    assert rules(report) == ["communication", "bad_binding"]
    assert finding(report, "bad_binding")["core_hours"] is None
    assert "--cpu-bind=cores" in finding(report, "bad_binding")["next_step"]


@pytest.mark.parametrize(
    "allowed, more, idle",
    [
        ("0-15", {"job": {"id": "1", "cores": 16}}, 6),
        ("0-15", {"job": {"id": "1"}, "allocation": {"node_cpus": 8, "node_tasks": 2}}, 2),
        (None, {"job": {"id": "1", "cores": 4}}, None),
        ("0-3,8-11", {"job": {"id": "1"}}, 2),
        ("0-1,8-9", {"job": {"id": "1", "cores": 4}}, None),
        ("0-15", {"job": {"id": "1"}}, None),
        ("0-15", {"job": {"id": "1", "cores": 16}, "resources": {"user_s": {"total": 790}}}, None),
    ],
    ids=[
        "allocated",
        "srun",
        "hardware threads",
        "cpuset",
        "hardware threads in a cpuset",
        "no allocation known",
        "other threads",
    ],
)
def test_idle_cores(lab, allowed, more, idle):
    report = placed(lab, ["0", "1"], allowed=allowed, **more)
    assert kinds(report).get("idle_cores") == idle
    assert rules(report) == (["idle_cores"] if idle else [])


def test_a_run_with_only_groups_of_ranks_is_judged_by_one_node(lab):
    local = [{"rank": rank, "host": "n1", "threads": 1, "cpus": "0"} for rank in range(2)]
    report = plain_report([95.0] * 2048, per_node=2, topology={"ranks": local})
    report["per_rank"] = [{"rank": rank, "count": 2} for rank in range(0, 2048, 2)]
    report = judged(lab, report | {"per_node": None})
    assert kinds(report) == {"shared_core": 2}
    assert rules(report) == ["bad_binding"]


def test_real_masks_on_a_synthetic_machine(lab):
    numbers = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    assert "across_numa" in kinds(run_on(lab, f"numa:2 core:1 pu:1(indexes={numbers})", 2))
    report = run_on(lab, f"core:1 pu:2(indexes={numbers})", 2)
    assert kinds(report)["shared_core"] == 2
    assert "2 ranks share 1 core" in lab.popmeter("report", "--full", saved(lab, report)).stdout


@pytest.mark.asan
@pytest.mark.parametrize("cpus", ["", "x", "3-1", "0-", "1,,2", "0-99999999999999999999", "4096"])
def test_a_bad_cpu_list_is_passed_over(lab, cpus):
    report = plain_report([95.0, 95.0], topology={"cores": [cpus], "numa": [cpus]})
    report["per_rank"][0]["cpus"], report["per_rank"][1]["cpus"] = cpus, "4095"
    assert [row["rank"] for row in judged(lab, report)["placement"]["rows"]] == [1]
