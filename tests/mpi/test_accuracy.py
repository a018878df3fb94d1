"""The metrics, against the times that the programs measured themselves."""

import json
import os
import re

import jsonschema
import pytest
from lab import PYTHON, TESTS, fewer, launcher

pytestmark = pytest.mark.accuracy

PATTERNS = ["balanced", "imbalanced", "alternating", "pipeline", "transfer", "polling", "overlap"]


@pytest.mark.parametrize("pattern", [*PATTERNS, "tail", "storms"])
def test_metrics_match_the_programs_own_times(lab, mpi, patterns, pattern):
    run = lab.monitored([*launcher(mpi), patterns, pattern, fewer(40)])
    assert (run.status, run.report["status"], run.report["ranks"]) == (0, "complete", 2)
    run.assert_matches(run.truth())
    if pattern == "storms":
        assert run.calls()["MPI_Iprobe"] == 2 * fewer(40) * 100000
        assert run.report["monitor"]["untimed_polls"] > 0
    if pattern == "polling":
        assert 0 < run.report["time"]["polling_s"] < run.report["time"]["mpi_s"]


@pytest.mark.parametrize("options", [(), ("--trace", "trace")], ids=["sampled", "each-timed"])
def test_a_spin_that_loses_its_core_is_still_waiting(lab, mpi, patterns, options):
    core = str(min(os.sched_getaffinity(0)))
    argv = [*launcher(mpi), "taskset", "-c", core, patterns, "polling", fewer(60)]
    run = lab.monitored(argv, *options)
    run.assert_matches(run.truth(), 0.04)  # taken for work, it adds 0.1
    # Nor is any of the waiting counted twice, which would come off the work.
    worked = float(re.search(r"^truth 0 (\S+)", run.stdout, re.M)[1])
    assert run.report["per_rank"][0]["useful_s"] > 0.995 * worked


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["lookalikes", "sleeps"])
def test_what_breaks_a_storm_of_polls_is_told_apart(lab, mpi, patterns, pattern):
    # Each kind of break is over an eighth of the run. The truth omits interrupts between polls.
    run = lab.monitored([*launcher(mpi, 1), patterns, pattern, fewer(100)])
    assert run.report["monitor"]["untimed_polls"] > 0
    run.assert_matches({"parallel": run.truth()["parallel"]}, 0.06)


@pytest.mark.asan
def test_the_report_fits_its_schema_and_adds_up(lab, mpi, patterns):
    run = lab.monitored([*launcher(mpi), patterns, "imbalanced", "20", "SECRET"], HIDDEN="SECRET")
    report, source = run.report, (TESTS / "mpi/patterns.c").read_text().splitlines()
    schema = json.loads((lab.prefix / "share/popmeter/report.schema.json").read_text())
    jsonschema.validate(report, schema)
    assert report["executable"] == "patterns" and "SECRET" not in lab.output.read_text()

    (call,), (site,) = report["calls"], report["sites"]
    assert (call["name"], call["count"], call["bytes"]) == ("MPI_Allreduce", 40, 160)
    assert call["time_s"] == pytest.approx(report["time"]["mpi_s"], abs=1e-4)
    assert call["mean_s"] == pytest.approx(call["time_s"] / 40) and call["max_s"] > call["mean_s"]
    assert call["wait_s"] + call["operation_s"] == pytest.approx(call["time_s"], abs=1e-4)
    assert (site["function"], site["file"], site["ranks"]) == ("sum_ranks", "patterns.c", 2)
    assert "/* the sum */" in source[site["line"] - 1]
    assert report["message_sizes"] == [
        {"kind": "collective", "min_bytes": 4, "max_bytes": 7, "count": 40}
    ]
    assert [report[end][0]["rank"] for end in ("slowest", "fastest")] == [1, 0]
    assert report["slowest"][0]["host"] == report["per_node"][0]["host"]
    assert 0 < report["monitor"]["overhead"] < 1 and not any(report["monitor"]["dropped"].values())
    assert sorted(path.name for path in lab.folder.rglob("*")) == ["pages", "report.json"]


@pytest.mark.asan
def test_preloading_by_hand_gives_box_and_file(lab, mpi, patterns):
    run = lab.bare([*launcher(mpi), *lab.by_hand(), patterns, "imbalanced"])
    assert run.status == 0 and run.report["status"] == "complete" and not run.warnings()
    assert run.stderr.count("Parallel efficiency") == 1 and "\x1b" not in run.stderr
    assert all(line.startswith("truth") for line in run.stdout.splitlines())
    assert not list(lab.pages.iterdir())


def test_the_timeline_shows_two_phases(lab, mpi, patterns):
    bins = lab.monitored([*launcher(mpi), patterns, "phases", "40"]).report["timeline"]["bins"]

    def balance(part):
        return sum(row["useful_mean_s"] for row in part) / sum(row["useful_max_s"] for row in part)

    assert len(bins) == 64 and balance(bins[4:24]) > 0.85 and balance(bins[42:62]) < 0.7


@pytest.mark.parametrize(
    ("pattern", "steps", "loss"),
    [
        ("alternating", "30", "serialization"),
        ("alternating_often", "6000", "serialization"),
        ("transfer", "20", "transfer"),
    ],
)
def test_serialization_and_transfer_are_told_apart(lab, mpi, patterns, pattern, steps, loss):
    run = lab.monitored([*launcher(mpi), patterns, pattern, steps])
    communication = run.truth()["communication"]
    # On an instant network, a run of turns would last as long as both ranks' long turns together.
    transfer = 2 * run.truth("led")["parallel"] if loss == "serialization" else communication
    wanted = {"serialization": communication / transfer, "transfer": transfer}
    run.assert_matches(wanted, 0.04 if steps != "6000" else 0.08)
    split = run.report["split"]
    assert split["collectives"] == int(steps)
    assert split["exact"] == (split["sampled"] == int(steps)) == (steps != "6000")


def test_without_global_collectives_the_split_is_null(lab, mpi, patterns):
    run = lab.monitored([*launcher(mpi), patterns, "pipeline", "5"])
    assert run.report["split"] is None and run.region()["efficiency"]["transfer"] is None


def test_a_pause_is_cut_out(lab, mpi, patterns):
    run = lab.monitored([*launcher(mpi), patterns, "paused"])
    run.assert_matches(run.truth() | {"serialization": 1})
    assert run.calls() == {"MPI_Allreduce": 40}


def test_without_a_cycle_counter(lab, mpi, patterns):
    run = lab.monitored([*launcher(mpi), patterns, "polling"], POPMETER_CLOCK="monotonic")
    assert run.report["monitor"]["clock"] == "clock_gettime"
    run.assert_matches(run.truth())


def test_mpi4py_with_multiprocessing(lab):
    run = lab.monitored([*launcher("openmpi"), PYTHON, TESTS / "mpi/loaded.py"])
    assert run.report["status"] == "complete" and run.calls()["MPI_Barrier"] == 50
    run.assert_matches(run.truth())


@pytest.mark.parametrize("mpi", ["mpich"])
def test_resources_and_counters(lab, mpi, patterns):
    run = lab.monitored([*launcher(mpi), patterns, "balanced"], POPMETER_COUNTERS="software")
    resources = run.report["resources"]
    busy = resources["user_s"]["total"] + resources["system_s"]["total"]
    assert resources["counters"] == {"scope": "whole_run", "events": "software", "reason": None}
    # The software event in the place of instructions counts nanoseconds on a CPU.
    assert resources["instructions"]["total"] * 1e-9 == pytest.approx(busy, rel=0.25)
    assert resources["peak_memory_bytes"]["min"] > 1 << 20
    assert all(row["cpus"] for row in run.report["per_rank"])

    run = lab.monitored([*launcher(mpi), patterns, "balanced", "1"], POPMETER_COUNTERS="off")
    resources = run.report["resources"]
    assert resources["cycles"] is None and "off" in resources["counters"]["reason"]
