"""`popmeter top` on this node, for scripts and in a terminal."""

import json
import os
import random
import re
import signal
import subprocess
import time

import pytest
from lab import wait_for


def regions(run):
    return {region["name"]: region for region in run["regions"]}


def assert_valid_prometheus(text):
    done = subprocess.run(
        ["promtool", "check", "metrics"], input=text.encode(), capture_output=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.asan
def test_an_idle_node(watch):
    assert "no monitored MPI run" in watch.text()
    assert watch.runs() == []
    metrics = watch.text("--format", "prometheus")
    assert metrics.endswith("\npopmeter_runs 0\n")
    assert_valid_prometheus(metrics)
    assert list(watch.lab.pages.iterdir()) == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--interval", "0"], "seconds"),
        (["--format", "xml"], "choose from"),
        (["--job", "17; ls"], "not a job id"),
        (["17"], "--job 17"),
    ],
)
def test_mistakes(lab, words, cause):
    done = lab.popmeter("top", *words)
    assert (done.status, done.stdout) == (2, "")
    assert cause in done.stderr


@pytest.mark.accuracy
def test_interval_and_overall_follow_the_job(watch, mpi):
    watch.start(mpi=mpi)
    run = watch.until(lambda run: run["regions"][0]["elapsed_s"] > 0.3)
    assert (run["executable"], run["ranks"], run["stalled_s"]) == ("staged", 2, None)
    assert [row["call"] for row in run["per_rank"]] == [None, None]
    assert [row["interval_useful"] for row in run["per_rank"]] == [1, 1]

    watch.imbalance()
    (run,) = json.loads(watch.text("--once", "--format", "json", "--interval", "0.5"))["runs"]
    waiting, working = run["per_rank"]
    assert (waiting["call"], working["call"], run["stalled_s"]) == ("MPI_Recv", None, None)
    assert waiting["call_s"] == pytest.approx(waiting["mpi_s"], abs=0.01)
    for name in ("Global", "solve"):
        now = regions(run)[name]["interval"]["efficiency"]
        assert (now["load_balance"], now["communication"]) == pytest.approx((0.5, 1), abs=0.02)
    assert regions(run)["setup"]["interval"] is None
    whole = regions(run)["Global"]
    mean = (waiting["useful_s"] + working["useful_s"]) / 2
    assert whole["efficiency"]["parallel"] == pytest.approx(mean / whole["elapsed_s"])
    assert whole["efficiency"]["parallel"] > 0.52


@pytest.mark.accuracy
@pytest.mark.asan
def test_names_stay_text_in_every_format(watch):
    watch.start('a"b\\c\n\x1b[2Jé')
    watch.imbalance()
    metrics = watch.text("--once", "--format", "prometheus")
    assert_valid_prometheus(metrics)
    assert 'region="a\\"b\\\\c\\n' in metrics
    assert re.search(
        r'^popmeter_rank_call_seconds\{.*rank="0".*call="MPI_Recv"\} \d', metrics, re.M
    )
    found = re.search(r'interval_efficiency.*"solve",metric="load_balance"\} (.*)', metrics)
    assert float(found[1]) == pytest.approx(0.5, abs=0.02)
    assert 'a"b\\c??[2J' in watch.text()


@pytest.mark.accuracy
def test_json_without_once_is_a_line_for_each_update(watch):
    watch.start()
    with watch.lab.started([watch.lab.command, "top", "-f", "json", "-i", "0.02"]) as top:
        updates = [json.loads(top.stdout.readline())["runs"][0] for _ in range(4)]
    for before, after in zip(updates, updates[1:]):
        grown = after["per_rank"][0]["useful_s"] - before["per_rank"][0]["useful_s"]
        assert after["regions"][0]["interval"]["elapsed_s"] == pytest.approx(grown, abs=1e-6)


def test_a_writer_stopped_or_killed_at_any_point_leaves_a_whole_state(watch):
    lab, chooser = watch.lab, random.Random(1)
    # Without a launcher, nothing ends the job or removes the page when the rank dies.
    with lab.started([*lab.by_hand(), watch.program("mpich"), "churn"]):
        pid = watch.until(lambda run: len(run["regions"]) == 3)["per_rank"][0]["pid"]
        instances = 0
        for _ in range(25):
            time.sleep(chooser.uniform(0, 0.005))
            os.kill(pid, signal.SIGSTOP)
            (run,) = json.loads(watch.text("-1", "-f", "json", "-i", "0.01"))["runs"]
            os.kill(pid, signal.SIGCONT)
            whole, outer, inner = (regions(run)[name] for name in ("Global", "outer", "inner"))
            assert 0 < inner["elapsed_s"] <= outer["elapsed_s"] <= whole["elapsed_s"] < 600
            assert inner["useful_s"]["mean"] <= whole["useful_s"]["mean"] + 1e-3
            assert inner["instances"] >= instances
            instances = inner["instances"]
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: watch.runs() == [])


def test_a_dead_rank_is_shown_while_the_others_live(watch):
    watch.start("churn")
    alive, dead = (row["pid"] for row in watch.runs()[0]["per_rank"])
    with open(f"/proc/{alive}/stat") as stat:
        launcher = int(stat.read().split()[3])
    os.kill(launcher, signal.SIGSTOP)  # or it would end the other rank at once
    try:
        os.kill(dead, signal.SIGKILL)
        watch.until(lambda run: run["per_rank"][1]["state"] == "ended")
        (run,) = watch.runs()
        assert [row["state"] for row in run["per_rank"]] == ["running", "ended"]
        assert run["per_rank"][1]["interval_useful"] == 0
        assert regions(run)["inner"]["elapsed_s"] <= regions(run)["Global"]["elapsed_s"]
        assert "ended: rank 1 " in watch.text()
    finally:
        os.kill(launcher, signal.SIGCONT)


@pytest.mark.accuracy
def test_a_rank_that_makes_no_call_is_seen_to_sleep(watch):
    watch.start()
    run = watch.until(lambda run: run["regions"][0]["elapsed_s"] > 0.5)
    for row in run["per_rank"]:
        assert row["outside_mpi"]["blocked_s"] == pytest.approx(row["useful_s"], rel=0.1)
    assert regions(run)["setup"]["efficiency"]["computing"] < 0.1
    assert "popmeter_rank_blocked_seconds_total{" in watch.text("--once", "--format", "prometheus")


def test_a_deadlock_is_plain_at_any_size(watch, terminal):
    terminal.open(80, 24, watch.lab.command, "top", "--interval", "0.1")
    terminal.showing("no monitored MPI run")
    watch.start()
    terminal.showing("staged", "setup", " poor", "1.00 / 1.00", "sleeping")
    watch.imbalance()
    lines = terminal.showing("solve", "0.50 / 0.5", "MPI_Recv")
    assert not any("DEADLOCK" in line for line in lines)

    (watch.lab.folder / "deadlock").touch()
    terminal.showing("DEADLOCK?", "rank 0 in MPI_Recv for", "rank 1 in MPI_Barrier for")
    assert watch.runs()[0]["stalled_s"] >= 2
    terminal.resize(30, 8)
    terminal.showing("DEADLOCK? Every rank has been\nwaiting in MPI for", " 1 stalled ")
    for size in [(1, 1), (2, 50), (400, 2), (120, 30)]:
        terminal.resize(*size)
    terminal.showing("DEADLOCK?", "Balance now/all", "q quit")

    terminal.press("q")
    terminal.showing("status 0\nrestored")


@pytest.mark.accuracy
def test_a_rank_that_spins_on_a_poll_is_waiting(watch):
    watch.start("poll", ranks=1)
    run = watch.until(lambda run: run["per_rank"][0]["polling"])
    assert run["per_rank"][0]["call"] == "MPI_Iprobe"
    wait_for(lambda: "MPI_Iprobe loop" in watch.text("--interval", "0.05"))


@pytest.mark.parametrize("way", ["key", "signal"])
def test_the_terminal_is_restored_after_an_interrupt(lab, terminal, way):
    note = lab.folder / "pid"
    terminal.open(60, 10, "sh", "-c", f'echo $$ >{note}; exec "$0" top', lab.command)
    terminal.showing("q quit")
    if way == "key":
        terminal.press("C-c")
    else:
        os.kill(int(note.read_text()), signal.SIGTERM)
    terminal.showing("earlier text", "restored")


@pytest.mark.asan
def test_hundreds_of_ranks(watch, terminal):
    watch.start()
    watch.crowd(400, 400)
    run = watch.until(lambda run: run["ranks"] == 400)
    assert [row["rank"] for row in run["per_rank"]] == list(range(400))
    assert regions(run)["setup"]["elapsed_s"] < regions(run)["Global"]["elapsed_s"]
    assert regions(run)["solve"]["interval"]["efficiency"]["communication"] == pytest.approx(1)
    assert_valid_prometheus(watch.text("--format", "prometheus"))

    terminal.open(80, 40, watch.lab.command, "top")
    terminal.showing(
        "400 ranks", "ranks 0-6,8-399 in MPI_Recv", "rank 7 outside MPI", "▁" * 7 + "█▁"
    )
    terminal.press("End")
    terminal.showing(" 399   0% ")
    terminal.press("Home", "s")
    lines = terminal.showing("400 ranks", "sort: busiest")
    assert lines.index(next(line for line in lines if line.startswith("   7 100% "))) < 39


def test_one_node_of_a_large_run(watch):
    watch.start()
    watch.crowd(20, 5000)
    text = watch.text()
    assert "20 ranks on 1 node, of 5,000 ranks in all" in text and "rank 7 outside MPI" in text

    lab, parts = watch.lab, watch.lab.folder / "parts"
    parts.mkdir()
    lab.bare(
        [lab.prefix / "lib/popmeter/popmeter-finish", "--job=17", "--snapshot", "--into", parts]
    )
    box = lab.popmeter("report", *parts.iterdir()).stdout
    assert "still running; this report covers ranks 0-19 of 5,000" in box
    assert "ranks 0-6,8-19 in MPI_Recv" in box and "rank 7 outside MPI" in box
