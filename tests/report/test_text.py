"""The box and the full text report."""

import os
import pty
import re
import unicodedata

import pytest

AWKWARD = [
    "求解器" * 14,
    "größe",
    "e\u0301" * 40,
    "\x1b[2J\x07\u009b31m\u202egnp\r\n",
    "%s%n",
    "x" * 127,
]


def width(line):
    def columns(character):
        if unicodedata.combining(character):
            return 0
        return 2 if unicodedata.east_asian_width(character) in "WF" else 1

    return sum(map(columns, line))


def first_box(text):
    return text[: text.index("┘")].splitlines()


def row(text, start):
    """The words of the first line that has `start`, without frames, branches and bars."""
    line = next(line for line in text.splitlines() if start in line)
    return re.sub("[│├└─█░]", " ", line).split()


def test_box_shows_verdict_tree_losses_and_calls(reporter):
    text = reporter.text(reporter.sample("complete"))
    assert "Poor: 53% of the time was useful work; the main loss is load imbalance." in text
    assert row(text, "Parallel efficiency")[2:] == ["0.53", "poor"]
    assert row(text, "Within nodes")[2:] == ["0.67", "fair"]
    assert row(text, "Between nodes")[2:] == ["0.87", "good"]
    assert row(text, "Serialization")[1:] == ["0.91", "to", "0.96", "good"]
    assert row(text, "Transfer")[1:] == ["0.95", "to", "1.00", "good"]
    assert "Core-hours lost: 0.45 of 0.96   MPI-IO: 2.3% of the time" in text
    assert row(text, "MPI_Allreduce")[1:] == ["38%", "22.1", "min", "40,000", "solver.c:133"]
    assert len(first_box(text)) <= 26
    assert {width(line) for line in text.splitlines()} == {80}


def test_what_was_not_measured_is_never_a_number(reporter):
    text = reporter.text("--full", reporter.sample("minimal"))
    for label in ("Serialization", "Transfer", "OpenMP", "Between nodes"):
        assert row(text, label)[-2:] == ["not", "measured"]
    assert not re.search(r"\b(nan|inf|null)\b", text)


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"parallel": 0.97}, "Good: 97% of the time was useful work."),
        ({"parallel": 0.797}, "Good: 80% of the time was useful work."),
        ({"parallel": 0.794}, "Fair: 79% of"),
        ({"load_balance_in_node": 1, "load_balance_between_nodes": 0.6}, "is node imbalance."),
        ({"communication": 0.5}, "is communication."),
        ({"communication": 0.5, "serialization": 0.55, "transfer": 0.9}, "is serialization."),
        ({"communication": 0.5, "serialization": 0.9, "transfer": 0.55}, "is communication."),
        ({"openmp_parallel": 0.5, "openmp_serial": 0.5, "openmp_load_balance": 1}, "serial code."),
        ({"openmp_parallel": 0.5, "openmp_serial": 1, "openmp_load_balance": 0.5}, "thread imbal"),
        ({"parallel": None}, "no verdict"),
    ],
)
def test_verdict_names_the_largest_loss_in_one_line(reporter, changes, verdict):
    report = reporter.sample("minimal")
    report["regions"][0]["efficiency"] |= changes
    concluded = reporter.json(report)
    assert verdict in concluded["verdict"]
    assert len(concluded["verdict"]) <= 76


def test_core_hours_count_threads_and_allocated_cores(reporter):
    report = reporter.sample("minimal")
    report["regions"][0] |= {"elapsed_s": 3600, "openmp": {"threads": 4}}
    assert reporter.json(report)["core_hours_lost"] == pytest.approx(8 * 0.4)
    report["job"]["cores"] = 32
    assert reporter.json(report)["core_hours"] == 32
    # Sixteen worlds of one rank share the allocation.
    assert reporter.json(report | {"ranks": 1, "launcher_tasks": 16})["core_hours"] == 2


def test_sites_bands_and_link(reporter):
    config = reporter.folder / "popmeter.conf"
    config.write_text("[bands]\ngood = 0.5\nfair = 0.3\n[portal]\nurl = https://portal.example\n")
    report = reporter.sample("complete")
    report["job"]["cluster"] = "a&b c"
    text = reporter.text("--config", config, report)
    assert row(text, "Parallel efficiency")[-1] == "good"
    assert text.splitlines()[-1] == "https://portal.example/?job=17&cluster=a%26b%20c"
    config.write_text("[bands]\ngood = much\n")
    assert "popmeter.conf:2" in reporter.refusal("--config", config, report)


@pytest.mark.asan
def test_box_stays_short_with_three_findings_and_threads(reporter):
    report = reporter.sample("complete") | {"verdict": "Poor."}
    report["regions"][0]["efficiency"] |= dict.fromkeys(
        ("openmp_parallel", "openmp_serial", "openmp_load_balance"), 0.9
    )
    report["advice"] = [
        {"title": f"Finding {n}", "evidence": "word " * 25, "next_step": f"Step {n}. " * 14}
        for n in "ABC"
    ]
    box = first_box(reporter.text(report))
    assert len(box) <= 27
    assert all(f"Finding {n}" in "".join(box) for n in "ABC")
    assert "Next: Step A." in "".join(box)
    assert "Next: Step C." in reporter.text("--full", report)


def test_partial_report_says_which_ranks_and_where_they_stood(reporter):
    text = reporter.text(reporter.sample("partial-n1"))
    assert "this partial report covers ranks 0-3 of 8." in text
    assert "ranks 0-1,3 in MPI_Allreduce for 61.5 s" in text
    assert "rank 2 outside MPI" in text


@pytest.mark.parametrize("stored", [{}, {"verdict": "Good: 100% of the time was useful work."}])
def test_some_ranks_give_no_verdict_on_the_run(reporter, stored):
    report = reporter.sample("partial-n1") | stored
    report["regions"][0]["efficiency"]["parallel"] = 1
    text = reporter.text(report)
    assert "No overall verdict: 4 of 8 ranks did useful work 100% of the time." in text
    assert not {"Good:", "good", "fair", "poor"} & set(text.split())


def test_each_region_has_its_box_and_flags(reporter):
    report = reporter.sample("complete")
    report["regions"][2] |= {"open": True, "misused": True, "ranks": 3}
    _, solve, halo = reporter.text(report).split("┌")[1:]
    assert "350 s, 4,000 instances on 8 of 8 ranks, 0.40 core-hours lost" in solve
    assert row(solve, "Load balance")[2:] == ["0.51", "poor"]
    assert "on 3 of 8 ranks" in halo
    assert "still open" in halo and "without a begin" in halo
    assert "still open" not in solve


@pytest.mark.asan
def test_full_report_has_every_table(reporter):
    report = reporter.sample("complete")
    report["monitor"]["dropped"]["call_sites"] = 1200
    text = reporter.text("--full", report)

    def section(title):
        return text.split(f"\n{title}", 1)[1]

    assert row(section("Ranks\n"), " 2  n1")[:6] == ["2", "n1", "395", "s", "37.0", "s"]
    assert row(section("Slowest ranks"), " s ")[:2] == ["2", "n1"]
    assert row(section("Fastest ranks"), " s ")[:2] == ["6", "n2"]
    assert row(section("MPI-IO calls"), "MPI_")[0] == "MPI_File_write_all"
    assert row(section("Collectives"), "MPI_")[3:] == ["21.6", "min", "26.5", "s"]
    assert row(section("Call sites"), "halo.c:58")[1:] == [
        "MPI_Waitall",
        "halo.c:58",
        "exchange_halo",
    ]
    assert row(section("Message sizes"), "Collective")[1:] == ["8", "B", "15", "B", "40,000"]
    assert row(section("Efficiency over time"), " 0 s")[2] == "0.86"
    assert row(section("Efficiency over time"), "405 s")[2] == "0.42"
    assert row(section("Resources"), "Peak memory")[-3:] == ["453", "MiB", "2"]
    assert "     1 ██· ██· · · · ·" in section("Who talks to whom")
    assert "not measured, since this machine has no" in text
    assert "625 of 5,000 collectives" in text
    assert "Estimated overhead: 900 us a rank" in text
    assert "dropped the call site of 1,200 calls" in "".join(first_box(text))


@pytest.mark.asan
@pytest.mark.parametrize("name", AWKWARD, ids=range(len(AWKWARD)))
def test_users_text_keeps_the_width_and_never_controls_the_terminal(reporter, name):
    report = reporter.sample("partial-n1") | {"executable": name, "verdict": name, "mpi": name}
    report["job"] |= {"name": name, "id": name}
    report["regions"][1]["name"] = report["calls"][0]["name"] = name
    report["sites"][0] |= {"function": name, "file": name, "call": name}
    report["per_rank"][0] |= {"host": name, "call": name, "cpus": name}
    report["advice"] = [dict.fromkeys(("title", "evidence", "next_step", "link"), name)]
    text = reporter.text("--full", report)
    for line in text.split("\n"):
        assert width(line) == 80 if line[:1] in set("┌│└") else width(line) <= 80, line
    for output in (text, reporter.text("--format", "mpip", report)):
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e]", output)


@pytest.mark.parametrize("locale", ["C", "POSIX", "xx_XX.missing"])
def test_without_utf8_the_drawing_is_ascii_and_names_stay_whole(reporter, locale):
    report = reporter.sample("complete")
    assert reporter.text("--full", report, LC_ALL=locale).isascii()
    report["regions"][1]["name"] = "größe"
    text = reporter.text(report, LC_ALL=locale)
    assert "+- Region größe -" in text
    assert {width(line) for line in text.splitlines()} == {80}


@pytest.mark.parametrize(
    ("env", "colored"),
    [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)],
)
def test_color_only_on_a_terminal_that_wants_it(reporter, env, colored):
    report, env = reporter.sample("minimal"), {"TERM": "xterm", "NO_COLOR": ""} | env
    screen, terminal = pty.openpty()
    assert reporter.run(report, stdout=terminal, **env).returncode == 0
    shown = b""
    while "┘".encode() not in shown:
        shown += os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    assert (b"\x1b[33m" in shown) == colored
    plain = re.sub(r"\x1b\[\d+m|\r", "", shown.decode())
    assert plain.rstrip() == reporter.text(report, **env).rstrip()


def test_a_long_function_name_keeps_its_end(reporter):
    report = reporter.sample("minimal")
    report["sites"][0] |= {"file": None, "function": "LAMMPS_NS::CommBrick::reverse_comm"}
    assert row(reporter.text(report), "MPI_Allreduce")[-1] == "CommBrick::reverse_comm"
