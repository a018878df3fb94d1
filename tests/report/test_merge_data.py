"""Parts of a finished run merge with every figure.

The samples finished-* are three nodes of one real run.
"""

import json
import os

import pytest
from fuzzing import built
from lab import launcher
from made_reports import measured
from portal_lab import Portal, sample

pytestmark = pytest.mark.asan
KEY = "merge_data"


@pytest.fixture
def parts():
    return [sample(f"finished-n{node}") for node in range(3)]


def without(report, *keys):
    return {key: value for key, value in report.items() if key not in keys}


def assert_alike(merged, whole):
    """Only the timeline is resampled, from the length of each node's run to that of the longest."""
    got, wanted = (
        measured(without(each, "written_unix_s", "timeline")) for each in (merged, whole)
    )
    # A part has nine digits and whole nanoseconds, and some figures are differences of sums.
    rounding = 1e-8 * whole["ranks"] * max(1, whole["regions"][0]["elapsed_s"])
    assert got == pytest.approx(wanted, rel=1e-6, abs=rounding)
    assert merged["timeline"]["bin_s"] == pytest.approx(
        whole["timeline"]["bin_s"], rel=1e-8, abs=1.5e-9
    )
    got, wanted = (
        [row["useful_mean_s"] for row in each["timeline"]["bins"]] for each in (merged, whole)
    )
    assert sum(got) == pytest.approx(sum(wanted), rel=1e-5)
    for end in range(64):
        assert abs(sum(got[:end]) - sum(wanted[:end])) < whole["timeline"]["bin_s"] / 2


def split_run(lab, ranks, per_node):
    """A real run's own report, its parts as nodes would write them, and those nodes' report."""
    library, go = lab.prefix / "lib", lab.folder / "go"
    flags = [f"-I{lab.prefix}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lpopmeter"]
    program = lab.build("mpicc.mpich", "portal/fuzz/victim.c", *flags)
    with lab.started([*launcher("mpich", ranks), *lab.by_hand(), program, go]) as job:
        assert job.stdout.readline() == "ready\n"
        for page in lab.pages.glob("*/*/*.page"):
            os.link(page, lab.folder / page.name)  # which outlasts the run
        go.touch()
        run = lab.finish(job)
    done = lab.bare([built("report/split_run"), per_node, *lab.folder.glob("*.page")])
    assert done.status == 0, done.stderr
    *parts, whole = map(json.loads, done.stdout.splitlines())
    return run, parts, whole


def test_the_parts_of_a_real_run_merge_into_its_whole_report(lab, reporter, validator):
    run, parts, whole = split_run(lab, 4, 2)
    merged = reporter.json(*parts)
    for report in (*parts, merged):
        validator.validate(report)
    assert_alike(merged, whole)
    efficiency = merged["regions"][0]["efficiency"]
    keys = ("parallel", "load_balance", "serialization", "transfer")
    run.assert_matches({key: efficiency[key] for key in keys}, 1e-6)
    assert {site["function"] for site in merged["sites"]} == {"main"}
    assert KEY not in run.report and KEY not in merged


def test_stored_parts_merge_at_once_or_in_steps(reporter, parts):
    whole = sample("finished-whole")
    assert whole["regions"][0]["efficiency"]["serialization"] and whole["calls"][0]["wait_s"]
    conclusions = ("verdict", "advice", "placement", "rank_order")
    for merged in (reporter.json(*parts), reporter.json(parts[1], reporter.json(*parts[::2]))):
        stored = {key: merged[key] for key in whole}
        assert_alike(without(stored, *conclusions), without(whole, *conclusions))


def test_a_call_of_a_later_release_is_counted_as_dropped(reporter, parts):
    parts[1]["calls"].append({"name": "MPI_Of_the_future", "count": 1})
    merged = reporter.json(*parts)
    assert merged["calls"] == reporter.json(parts[0], sample("finished-n1"), parts[2])["calls"]
    assert merged["monitor"]["dropped"]["report_rows"] == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda collectives: None,
        lambda collectives: collectives | {"count": collectives["count"] + 1},
        lambda collectives: collectives | {"sample": collectives["sample"][1:]},
        lambda collectives: collectives | {"sample": [["MPI_Of_the_future", 1, 1, 1]] * 12},
    ],
    ids=["none", "another count", "cut", "unknown call"],
)
def test_one_unusable_sample_costs_only_the_split(reporter, parts, change):
    wanted = reporter.json(*(without(part, KEY) for part in parts))
    assert (wanted["status"], wanted["split"]) == ("complete", None)
    parts[1][KEY]["collectives"] = change(parts[1][KEY]["collectives"])
    assert reporter.json(*parts) == wanted


@pytest.mark.parametrize("key", ["time", "timeline"])
def test_what_one_part_lacks_is_not_measured(reporter, parts, key):
    assert reporter.json(parts[0], without(parts[1], key), parts[2])[key] is None


def test_views_and_exports_leave_the_data_out(reporter, parts):
    formats = (["--format", name] for name in ("html", "csv", "talp", "mpip"))
    for options in (["--full"], *formats):
        assert "tail_max_s" not in reporter.text(*options, parts[0])


def test_the_portal_merges_every_figure_and_serves_no_such_data(lab, parts):
    whole = sample("finished-whole")
    with Portal(lab) as portal:
        for part in parts:
            portal.post(part)
            served = portal.get(f"runs/{whole['run_id']}")
            assert KEY not in served
    assert (served["status"], served["split"]) == ("complete", whole["split"])
    assert measured(served["regions"]) == pytest.approx(measured(whole["regions"]))
