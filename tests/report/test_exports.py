"""CSV, and the formats of TALP and mpiP."""

import csv
import io
import json
from datetime import datetime

import pytest


def table(reporter, *words):
    return list(csv.DictReader(io.StringIO(reporter.text("--format", "csv", *words), newline="")))


def test_csv_has_a_row_for_each_region_of_each_run(reporter):
    rows = table(reporter, reporter.sample("complete"), reporter.sample("minimal"))
    assert [row["region"] for row in rows] == ["Global", "solve", "halo exchange", "Global"]
    assert float(rows[1]["load_balance"]) == pytest.approx(170.25 / 335)
    assert (rows[3]["job"], rows[3]["parallel"], rows[3]["transfer"]) == ("17", "0.6", "")


@pytest.mark.parametrize(
    ("name", "count", "column", "first"),
    [
        ("ranks", 8, "useful_s", "212.0"),
        ("nodes", 2, "host", "n1"),
        ("calls", 5, "bytes", "320000"),
        ("sites", 5, "function", "residual_norm"),
        ("sizes", 3, "min_bytes", "32768"),
        ("timeline", 64, "end_s", "6.75"),
        ("peers", 16, "to", "1"),
        ("resources", 7, "resource", "peak_memory_bytes"),
        ("advice", 1, "rule", "overloaded_rank"),
    ],
)
def test_csv_tables(reporter, name, count, column, first):
    rows = table(reporter, "--table", name, reporter.sample("complete") | {"verdict": "."})
    assert (len(rows), rows[0][column]) == (count, first)


@pytest.mark.asan
def test_csv_cells_stay_text(reporter):
    names = {'a,"b"\nc': 'a,"b"\nc', "=1+1": "'=1+1", " @x": "' @x", "-2": "'-2", "\x1b[m": "?[m"}
    report = reporter.sample("minimal")
    report["regions"] += [report["regions"][0] | {"name": name} for name in names]
    assert [row["region"] for row in table(reporter, report)[1:]] == list(names.values())


def test_talp_times_give_the_efficiencies_by_talps_formulas(reporter):
    report = reporter.sample("complete")
    report["regions"][2]["name"] = 'halo "x"'
    talp = json.loads(reporter.text("--format", "talp", report))
    assert talp["dlbVersion"].startswith("3.5")
    assert datetime.fromisoformat(talp["timestamp"]) == datetime(2026, 12, 25, 17, 7, 12)
    assert (talp["resources"]["numCpus"], talp["resources"]["numMpiRanks"]) == (8, 8)
    assert list(talp["Application"]) == ["Global", "solve", 'halo "x"']
    assert talp["Application"]["Global"]["numMpiCalls"] == 240080
    for region in talp["Application"].values():
        assert all(isinstance(value, (int, float)) for value in region.values())
        elapsed = region["elapsedTime"]
        mean = elapsed - region["mpiTime"] / region["numCpus"]
        rank, node = elapsed - region["minMpiNormdProc"], elapsed - region["minMpiNormdNode"]
        wanted = {
            "parallelEfficiency": region["usefulTime"] / (region["usefulTime"] + region["mpiTime"]),
            "mpiCommunicationEfficiency": rank / elapsed,
            "mpiLoadBalance": mean / rank,
            "mpiLoadBalanceIn": node / rank,
            "mpiLoadBalanceOut": mean / node,
            "ompParallelEfficiency": 1,
        }
        assert {key: region[key] for key in wanted} == pytest.approx(wanted)


def test_talp_times_of_threads_fill_all_cpus(reporter):
    report = reporter.sample("complete")
    report["regions"][0]["openmp"] = {"threads": 4, "useful_s": 150, "offered_s": 200}
    region = json.loads(reporter.text("--format", "talp", report))["Application"]["Global"]
    parts = ("usefulTime", "mpiTime", "ompLoadImbalanceTime", "ompSerializationTime")
    assert region["numCpus"] == 32
    assert region["usefulTime"] == 32 * 150e9
    assert sum(region[key] for key in parts) == 32 * region["elapsedTime"]


def test_a_format_of_one_run_asks_which(reporter):
    both = reporter.sample("complete"), reporter.sample("minimal")
    assert "--run from: 9f3c2a7b11d04e55 minimal" in reporter.refusal("--format", "talp", *both)
    talp = json.loads(reporter.text("--format", "talp", "--run", "minimal", *both))
    assert talp["Application"]["Global"]["mpiLoadBalance"] == 0.6
    assert len(reporter.text("--format", "json", *both).splitlines()) == 2


@pytest.mark.asan
def test_mpip_sections(reporter):
    report = reporter.sample("complete")
    report["sites"][0]["function"] = "norm(int, int)"
    head, *rest = reporter.text("--format", "mpip", report).split("@--- ")
    sections = {
        part.split(" -")[0]: [line.split() for line in part.splitlines()[2:-1]] for part in rest
    }
    assert "@ MPI Task Assignment      : 4 n2\n" in head
    assert sections["MPI Time (seconds)"][3] == ["2", "432", "37", "8.56"]
    assert sections["MPI Time (seconds)"][-1] == ["*", "3.46e+03", "1.61e+03", "46.70"]
    assert sections["Callsites: 5"][1] == [
        "1",
        "0",
        "solver.c",
        "133",
        "norm(int,_int)",
        "Allreduce",
    ]
    times = sections["Aggregate Time (top twenty, descending, milliseconds)"]
    assert times[1] == ["Allreduce", "1", "1.32e+06", "38.30", "82.00", "40000"]
    sent = sections["Aggregate Sent Message Size (top twenty, descending, bytes)"]
    assert [row[0] for row in sent] == ["Call", "Isend", "Allreduce"]
    assert sections["Aggregate I/O Size (top twenty, descending, bytes)"][1][0] == "File_write_all"
    assert "End of Report" in sections


def test_html_holds_the_report(reporter):
    page = reporter.text("--format", "html", reporter.sample("complete"))
    assert page.lower().startswith("<!doctype html>") and "residual_norm" in page
