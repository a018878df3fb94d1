"""popmeter compare: the scaling table and the gate."""

import json

import pytest
from judged import plain_report, saved
from lab import TESTS, launcher

pytestmark = pytest.mark.asan


def files(lab, *reports):
    return [saved(lab, report, f"{i}.json") for i, report in enumerate(reports)]


def compared(lab, reports, *options):
    done = lab.popmeter("compare", *files(lab, *reports), "--format", "json", *options)
    assert done.status == 0, done.stderr
    return json.loads(done.stdout)


def row(table, key, region=0):
    cells = table["regions"][region]["runs"]
    return [cell and (cell | cell["efficiency"])[key] for cell in cells]


def with_region(report, name, useful, elapsed):
    report["regions"].append(plain_report(useful, elapsed)["regions"][0] | {"name": name})
    return report


def test_strong_scaling_against_the_smallest_run(lab):
    runs = [
        plain_report([30.0] * 8, 40),
        plain_report([90.0] * 2),
        plain_report([50.0, 40.0] * 2, 60),
    ]
    table = compared(lab, runs)
    assert table["scaling"] == "strong"
    assert [run["name"] for run in table["runs"]] == ["1.json", "2.json", "0.json"]
    assert row(table, "parallel") == pytest.approx([0.9, 0.75, 0.75])
    assert row(table, "load_balance") == pytest.approx([1, 0.9, 1])
    assert row(table, "computation") == pytest.approx([1, 1, 0.75])
    assert row(table, "global") == pytest.approx([0.9, 0.75, 0.5625])
    assert row(table, "speedup") == pytest.approx([1, 100 / 60, 2.5])


def test_weak_scaling_is_told_or_given(lab):
    runs = [plain_report([90.0] * 2), plain_report([100.0] * 8, 125)]
    table = compared(lab, runs)
    assert table["scaling"] == "weak"
    assert row(table, "computation") == pytest.approx([1, 0.9])
    assert row(table, "speedup") == pytest.approx([1, 3.2])
    strong = compared(lab, runs, "--scaling", "strong")
    assert row(strong, "computation") == pytest.approx([1, 0.225])


def test_threads_count_as_cores(lab):
    hybrid = plain_report([40.0], 40)
    hybrid["regions"][0]["openmp"] = {"threads": 4, "useful_s": 25, "offered_s": 25}
    hybrid["regions"][0]["efficiency"] |= {"parallel": 0.625, "openmp_parallel": 0.625}
    table = compared(lab, [hybrid, plain_report([100.0])])
    assert [run["cores"] for run in table["runs"]] == [1, 4]
    assert row(table, "computation") == pytest.approx([1, 1])
    assert row(table, "global") == pytest.approx([1, 2.5 / 4])


def test_regions_are_matched_by_name(lab):
    old = with_region(with_region(plain_report([90.0]), "a", [10.0], 10), "b", [20.0], 20)
    new = with_region(with_region(plain_report([90.0]), "c\x1b[2J", [5.0], 5), "b", [40.0], 40)
    table = compared(lab, [old, new])
    assert [region["name"] for region in table["regions"]] == ["Global", "a", "b", "c\x1b[2J"]
    assert [row(table, "global", i) for i in (1, 2, 3)] == [[1, None], [1, 0.5], [None, None]]
    text = lab.popmeter("compare", "0.json", "1.json").stdout
    assert "\x1b" not in text and "not measured" in text
    assert "Global efficiency 1.00 good 0.50 poor" in " ".join(text.split())


def test_a_run_that_lacks_ranks_has_no_bands(lab):
    runs = [
        plain_report([90.0] * 2),
        plain_report([90.0] * 2) | {"ranks": 4, "coverage": {"ranks": 2}},
    ]
    cells = compared(lab, runs)["regions"][0]["runs"]
    assert [cell["bands"]["parallel"] for cell in cells] == ["good", None]


def test_many_runs_fit_the_terminal(lab):
    names = files(lab, *(plain_report([100 / 2**i] * 2**i, 100 / 2**i) for i in range(8)))
    text = lab.popmeter("compare", *names).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert text.count("Global efficiency") == 2


GOOD, UNEVEN = plain_report([90.0, 90.0]), plain_report([90.0, 50.0])
SLOWER = plain_report([180.0, 180.0], 200)


@pytest.mark.parametrize(
    "reports, options, failure",
    [
        ([GOOD], "--fail-below 0.9", None),
        ([GOOD, UNEVEN], "--fail-below 80%", "1.json, Global: parallel is 0.700, below 0.8."),
        ([UNEVEN], "--fail-below communication=0.8", None),
        ([UNEVEN], "--fail-below Load_Balance=0.8", "load_balance is 0.778"),
        ([GOOD], "--fail-below serialization=0.5", "serialization is not measured"),
        ([GOOD, UNEVEN], "--fail-on-drop 0.05", "parallel dropped from 0.900 to 0.700"),
        ([GOOD, UNEVEN], "--fail-on-drop 0.2", None),
        ([UNEVEN, GOOD], "--fail-on-drop 0.05", None),
        ([GOOD, SLOWER], "--fail-on-drop 0.05", "global dropped from 0.900 to 0.450"),
        ([GOOD, SLOWER], "--fail-on-drop parallel=0.05", None),
        ([plain_report([45.0] * 4, 50), UNEVEN], "--fail-on-drop 0.05", "1.json, Global"),
        ([GOOD, GOOD | {"status": "partial"}], "--fail-on-drop 0.05", "not complete"),
    ],
)
def test_gate(lab, reports, options, failure):
    done = lab.popmeter("compare", *files(lab, *reports), *options.split())
    assert done.status == (1 if failure else 0)
    assert (failure or "The gate passed.") in done.stdout


def test_the_gate_passes_over_short_regions_unless_they_are_named(lab):
    report = with_region(plain_report([90.0, 90.0]), "setup", [1.0, 0.0], 1)
    words = ["compare", saved(lab, report), "--fail-below", "0.8"]
    assert lab.popmeter(*words).status == 0
    done = lab.popmeter(*words, "--region", "set*", "--format", "html", "--output", "page.html")
    assert done.status == 1 and "setup: parallel is 0.500" in done.stderr
    assert "setup" in (lab.folder / "page.html").read_text()
    saved(lab, with_region(report, "solve", [50.0, 10.0], 50))
    assert lab.popmeter(*words).status == 1


@pytest.mark.parametrize(
    "words, cause",
    [
        ("", "name the reports"),
        ("0.json none.json", "none.json"),
        ("0.json --fail-below 80", "from 0 to 1"),
        ("0.json --fail-below 0,8", "from 0 to 1"),
        ("0.json --fail-below nan", "from 0 to 1"),
        ("0.json --fail-below speed=0.5", "load_balance"),
        ("0.json --fail-on-drop 0.1", "two runs"),
        ("0.json --region solve", 'no run has a region "solve"'),
        ("0.json --scaling linear", "strong, weak or auto"),
        ("0.json --format pdf", "text, json, html"),
        ("0.json " * 65, "at most 64"),
    ],
    ids=lambda words: words[:32],
)
def test_mistakes_are_not_taken_for_a_failed_gate(lab, words, cause):
    files(lab, GOOD)
    done = lab.popmeter("compare", *words.split())
    assert (done.status, done.stdout) == (2, "")
    assert cause in done.stderr


def test_stored_samples_can_be_compared(lab):
    done = lab.popmeter("compare", *sorted((TESTS / "samples").glob("*.json")))
    assert done.status == 0, done.stderr
    assert "Not all runs are complete" in done.stdout


@pytest.mark.accuracy
def test_real_runs(lab):
    program = lab.build("mpicc.mpich", "advice/faults.c")
    for name, amount in (("even.json", 1), ("uneven.json", 0)):
        lab.monitored([*launcher("mpich"), program, "uneven", amount, 0])
        lab.output.rename(lab.folder / name)
    gate = ["--fail-on-drop", "load_balance=0.2"]
    assert lab.popmeter("compare", "even.json", "uneven.json", *gate).status == 1
    assert lab.popmeter("compare", "uneven.json", "even.json", *gate).status == 0
