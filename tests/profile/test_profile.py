"""`--profile` on real programs."""

import json
import os
import platform
import subprocess

import pytest
from cluster import MPI_OPTION, NULL_CALL, running_cluster
from lab import TESTS, launcher

SPLIT = ("sixty", "thirty", "ten")


def split(lab, mpi="mpich", *flags):
    return lab.build(f"mpicc.{mpi}", "profile/split.c", "-fomit-frame-pointer", "-pthread", *flags)


def functions(report):
    """By name, with the names of each one's callers and callees."""
    rows = report["profile"]["functions"]
    return {
        row["name"]: row
        | {key: [rows[index]["name"] for index, _ in row[key]] for key in ("callers", "callees")}
        for row in rows
    }


def assert_shares(run, tolerance=0.03):
    truth = [sum(float(line.split()[i]) for line in run.stdout.splitlines()) for i in (1, 2, 3)]
    found = functions(run.report)
    for name, seconds in zip(SPLIT, truth):
        share = found.get(name, {"self_s": 0})["self_s"] / run.report["profile"]["useful_s"]
        assert share == pytest.approx(seconds / sum(truth), abs=tolerance), name
    assert run.report["profile"]["useful_s"] == pytest.approx(sum(truth), rel=0.15)


@pytest.mark.accuracy
@pytest.mark.parametrize(("mpi", "flags"), [("mpich", ["-cc=clang"]), ("openmpi", ["-no-pie"])])
def test_a_known_split_is_found_with_its_stacks_and_lines(lab, mpi, flags):
    run = lab.monitored([*launcher(mpi), split(lab, mpi, *flags), "40"], "--profile")
    assert_shares(run)
    profile, found = run.report["profile"], functions(run.report)
    assert (profile["reason"], profile["ranks"]) == (None, 2)
    assert profile["truncated_samples"] <= 0.01 * profile["samples"]
    assert found["sixty"]["callers"] == found["ten"]["callers"] == ["step"]
    assert found["main"]["callers"] == [] and "step" in found["main"]["callees"]
    assert found["step"]["total_s"] > 0.97 * profile["useful_s"] > 30 * found["step"]["self_s"]
    source = (TESTS / "profile/split.c").read_text().splitlines()
    assert profile["lines"][0]["file"] == "split.c"
    assert "the hottest line" in source[profile["lines"][0]["line"] - 1]


@pytest.mark.accuracy
@pytest.mark.asan
@pytest.mark.tsan
def test_the_cause_of_imbalance_is_named_and_mpi_is_kept_apart(lab):
    run = lab.monitored([*launcher("mpich"), split(lab), "20", "uneven"], "--profile")
    assert_shares(run, 0.06)
    imbalance, found = run.report["profile"]["imbalance"], functions(run.report)
    cause = imbalance["functions"][0]
    assert (imbalance["rank"], cause["name"], cause["file"]) == (1, "thirty", "split.c")
    assert cause["path"][:2] == ["main", "step"] and cause["share"] > 0.6
    assert found["thirty"]["self"]["max_rank"] == 1
    barrier = found["MPI_Barrier"]
    assert (barrier["kind"], barrier["callers"], barrier["callees"]) == ("mpi", ["main"], [])
    assert barrier["self_s"] > 0.9 * run.report["profile"]["mpi_s"]
    text = lab.popmeter("report", "--full", lab.output).stdout
    assert "Rank 1 computes for" in text and "split.c:" in text


@pytest.mark.accuracy
@pytest.mark.tsan
def test_a_thread_that_starts_later_is_sampled(lab):
    run = lab.monitored([split(lab), "40", "threads"], "--profile")
    assert_shares(run)
    assert run.report["profile"]["threads"] == 2


def test_fortran_cxx_and_openmp_are_readable(lab, mpi):
    plugin = lab.build("g++", "profile/plugin.cpp", "-shared", "-fPIC")
    program = lab.build(f"mpif90.{mpi}", "profile/names.f90", "-fopenmp", plugin)
    # With a core for each thread, libgomp spins at a barrier.
    unbound = ["taskset", "-c", ",".join(map(str, os.sched_getaffinity(0)))]
    run = lab.monitored([*launcher(mpi), *unbound, program], "--profile", OMP_WAIT_POLICY="active")
    found = functions(run.report)
    assert found["heat::diffuse"]["callers"] == ["MAIN [OpenMP 1]"]
    relax = found["physics::Grid<long>::relax"]
    assert (relax["module"], relax["callers"]) == ("plugin", ["in_plugin"])
    assert found["MPI_Bcast"]["callers"] in (["MAIN"], ["names"])
    assert found["[OpenMP runtime]"]["kind"] == "openmp"
    assert [row["kind"] for name, row in found.items() if "omp_get_wtime" in name][0] == "useful"


@pytest.mark.accuracy
def test_stripped_functions_are_told_apart(lab):
    run = lab.monitored([split(lab, "mpich", "-s"), "15"], "--profile")
    hottest = run.report["profile"]["functions"][0]
    assert hottest["name"].startswith("[split+0x")
    assert 0.4 < hottest["self_s"] / run.report["profile"]["useful_s"] < 0.8
    assert "compile it with -g" in lab.popmeter("report", "--full", lab.output).stdout


@pytest.mark.asan
def test_the_program_notices_nothing(lab):
    plugin = lab.build("g++", "profile/plugin.cpp", "-shared", "-fPIC")
    argv = [lab.build("mpicc.mpich", "profile/manners.c"), plugin]
    plain = lab.monitored(argv)
    run = lab.monitored(argv, POPMETER_PROFILE="2000")
    assert "profile" not in plain.report
    assert (run.status, run.stdout) == (0, plain.stdout)
    assert run.stdout.endswith("interrupted 0\ntimer 10000\nfailed 0\n")
    assert run.report["profile"]["sample_s"] == 0.0005
    stacks = lab.popmeter("report", "--format", "folded", lab.output).stdout.splitlines()
    # On AArch64 the kernel has no unwind table for the return from a signal handler.
    callers = "[unknown callers];" if platform.machine() == "aarch64" else "main;own_timer;"
    assert any(line.startswith(callers) and ";tick;spin " in line for line in stacks), stacks
    assert any(line.startswith("main;large_frame;spin ") for line in stacks)


@pytest.mark.asan
@pytest.mark.parametrize("section", [".eh_frame", ".eh_frame_hdr"])
def test_damaged_unwind_tables_do_not_end_the_job(lab, section):
    program, table = lab.folder / "damaged", lab.folder / "table"
    subprocess.run(
        ["objcopy", f"--dump-section={section}={table}", split(lab), program], check=True
    )
    # The index keeps its heading, so that its rows are believed.
    kept = table.read_bytes()[: 12 if section.endswith("hdr") else 0]
    table.write_bytes(kept.ljust(table.stat().st_size, b"\x90"))
    subprocess.run(["objcopy", f"--update-section={section}={table}", program], check=True)
    run = lab.monitored([program, "3"], "--profile")
    assert (run.status, run.report["status"]) == (0, "complete")
    assert functions(run.report)["sixty"]["callers"] == ["[unknown callers]"]


def test_where_sampling_is_forbidden_the_report_says_why(lab):
    forbid = lab.build("gcc", "profile/forbid.c")
    run = lab.monitored([forbid, *launcher("mpich"), split(lab), "1"], "--profile")
    assert run.status == 0 and run.calls()["MPI_Barrier"] == 2
    (warning,) = run.warnings()
    assert "seccomp" in warning
    assert list(run.report["profile"]) == ["reason"]
    assert "Not measured on rank 0" in lab.popmeter("report", "--full", lab.output).stdout
    folded = lab.popmeter("report", "--format", "folded", lab.output)
    assert folded.status != 0 and "seccomp" in folded.stderr


def test_a_bad_rate_costs_one_warning(lab):
    run = lab.monitored([split(lab), "3"], POPMETER_PROFILE="fast")
    (warning,) = run.warnings()
    assert "POPMETER_PROFILE" in warning and run.report["profile"]["samples"] > 0


@pytest.mark.parametrize(("value", "rate"), [("Yes", 382), (" 1000 \r", 1000), ("off", 0), ("", 0)])
def test_the_variable_as_people_type_it(lab, value, rate):
    run = lab.bare([*lab.by_hand(), split(lab), "1"], POPMETER_PROFILE=value)
    assert not run.warnings()
    assert (round(1 / run.report["profile"]["sample_s"]) if "profile" in run.report else 0) == rate


@pytest.mark.accuracy
def test_a_crashed_run_has_its_profile(lab):
    run = lab.monitored([split(lab), "25", "killed"], "--profile")
    assert run.report["status"] == "partial"
    assert_shares(run, 0.08)


@pytest.mark.accuracy
def test_lammps(lab):
    script = "/usr/share/lammps/examples/melt/in.melt"
    run = lab.monitored([*launcher("openmpi"), "lmp", "-in", script, "-log", "none"], "--profile")
    profile, found = run.report["profile"], functions(run.report)
    pair = found["LAMMPS_NS::PairLJCut::compute"]
    assert "LAMMPS_NS::Verlet::run" in pair["callers"]
    assert pair["self_s"] > 0.5 * profile["useful_s"]
    assert profile["truncated_samples"] <= 0.02 * profile["samples"]


@pytest.mark.accuracy
def test_two_slurm_nodes_and_an_ordinary_user(lab, prefix, mpi):
    with running_cluster(prefix) as cluster:
        program = cluster.share(split(lab, mpi, NULL_CALL))
        srun = ["srun", "-N2", "-n2", MPI_OPTION[mpi], "--popmeter-profile"]
        run = cluster.run(*srun, program, "15", "uneven", POPMETER_OUTPUT=cluster.home() / "r.json")
        run.report = json.loads((cluster.home() / "r.json").read_text())
    profile = run.report["profile"]
    assert (run.report["nodes"], [row["rank"] for row in profile["per_rank"]]) == (2, [0, 1])
    assert profile["imbalance"]["functions"][0]["name"] == "thirty"
    assert_shares(run, 0.06)
