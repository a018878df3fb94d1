"""The time outside MPI, held to what programs measure of themselves, and what is said of it."""

import csv
import io
import re

import pytest
from judged import assert_consistent, finding, judged, plain_report, rules
from lab import PYTHON, TESTS, launcher

pytestmark = pytest.mark.accuracy

SOURCE = (TESTS / "advice/stalls.c").read_text().splitlines()
KEYS = ("computing_s", "blocked_s", "runnable_s")


def line_of(text):
    (number,) = (i + 1 for i, line in enumerate(SOURCE) if text in line)
    return f"stalls.c:{number}"


def run_case(lab, case, *options, mpi="mpich", front=(), **env):
    include, lib = lab.prefix / "include", lab.prefix / "lib"
    flags = (f"-I{include}", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lpopmeter", "-pthread", "-fno-lto")
    program = lab.build(f"mpicc.{mpi}", "advice/stalls.c", *flags)
    run = lab.monitored([*launcher(mpi), *front, program, case], *options, **env)
    run.require(run.report, "report")
    return run


def printed(run, tag):
    rows = [line.split() for line in run.stdout.splitlines() if line.startswith(tag + " ")]
    return {int(row[1]): [float(word) for word in row[2:]] for row in rows}


def box_text(text):
    return " ".join(re.sub("[│|]", " ", text).split())


def assert_as_measured(run):
    """In the report and from the API, to within 0.03 of the run."""
    own, api, elapsed = printed(run, "own"), printed(run, "api"), run.region()["elapsed_s"]
    assert len(own) == 2
    for row in run.report["per_rank"]:
        *times, written = own[row["rank"]]
        outside = row["outside_mpi"]
        assert sum(outside[key] for key in KEYS) == pytest.approx(row["useful_s"], abs=1e-6)
        for got in ([outside[key] for key in (*KEYS, "file_bytes")], api[row["rank"]]):
            assert got[:3] == pytest.approx(times, abs=0.03 * elapsed)
            # The program also reads its own schedstat.
            assert got[3] == pytest.approx(written, rel=0.01, abs=200_000)


# The case, its first finding, and a part of that finding's evidence.
PLANTED = [
    ("healthy", None, ""),
    ("one_helper", None, ""),
    ("page_faults", None, ""),
    ("sleeps", "blocked", "mostly in region licence"),
    ("naps", "blocked", "The average rank slept"),
    ("one_sleeps_and_logs", "blocked", "Rank 1 slept"),
    ("all_sync", "file_io", "iB a call, mostly in region output"),
    ("all_write_to_cache", "file_io", "wrote"),
    ("root_syncs", "serial_io", "Rank 0 spent"),
    ("root_prints", "serial_io", "Rank 0 spent"),
    ("write_in_turns", "serial_io", "The average rank spent"),
    ("sync_in_mpi", "io", "MPI_File_sync"),
    ("neighbours", "shared_cpu", "The average rank was ready"),
    ("one_neighbour", "shared_cpu", "Rank 1 was ready"),
    ("four_threads", "bad_binding", "threads share 1 core"),
    ("pool", "bad_binding", "threads fill 2 cores"),
    ("serial_start", "serial_phase", "Rank 0 worked alone from"),
    ("serial_middle", "serial_phase", "Rank 1 worked alone from"),
    ("master_answers", "idle_master", "Rank 0 worked"),
    ("master_scatters", "idle_master", "Rank 0 worked"),
]
# A rank that waits for its own threads is computing, which the program's thread cannot tell.
THREADED = {"one_helper", "four_threads", "pool"}


@pytest.mark.parametrize("mpi", ["mpich", pytest.param("openmpi", marks=pytest.mark.slow)])
@pytest.mark.parametrize("case, rule, evidence", PLANTED, ids=[row[0] for row in PLANTED])
def test_the_cause_is_measured_and_named_first(lab, mpi, case, rule, evidence):
    run = run_case(lab, case, mpi=mpi)
    assert rules(run.report)[:1] == [rule] * bool(rule), run.stderr
    assert run.report["verdict"].startswith("Good") == (rule is None)
    assert_consistent(run.report, run.stderr)
    if rule:
        assert evidence in run.report["advice"][0]["evidence"]
    if case not in THREADED:
        assert_as_measured(run)
    if case == "page_faults":
        outside = run.region()["outside_mpi"]
        assert outside["kernel_s"] > 0.1 * outside["computing_s"] > 5 * outside["file_kernel_s"]
    if case == "four_threads":
        assert [row["threads"] > 2 for row in run.report["per_rank"]] == [True, True]


def test_a_serial_phase_is_placed_in_time(lab):
    run = run_case(lab, "serial_middle")
    evidence = finding(run.report, "serial_phase")["evidence"]
    times = re.findall(r"([\d.]+) (m?)s", evidence)
    start, end = (float(number) / (1000 if milli else 1) for number, milli in times)
    elapsed = run.region()["elapsed_s"]
    assert (start / elapsed, end / elapsed) == pytest.approx((0.12 / 0.9, 0.82 / 0.9), abs=0.05)


def test_regions_the_chart_the_profile_and_every_format_have_the_sleep(lab):
    run = run_case(lab, "sleeps", "--profile")
    whole, licence = run.region(), run.region("licence")
    slept = whole["outside_mpi"]["blocked_s"]
    assert licence["outside_mpi"]["blocked_s"] == pytest.approx(slept, rel=0.03)
    assert licence["efficiency"]["computing"] < 0.05 and whole["efficiency"]["parallel"] > 0.9
    lost = run.report["core_hours"] * (1 - run.report["work_share"])
    assert run.report["core_hours_lost"] == pytest.approx(lost) and run.report["work_share"] < 0.2
    stalled = [row["stalled_mean_s"] for row in run.report["timeline"]["bins"]]
    assert (sum(stalled[:32]), sum(stalled[32:])) == pytest.approx((slept / 2,) * 2, rel=0.15)

    place = run.report["profile"]["blocked"][0]
    assert (place["function"], place["call"]) == ("wait_for_licence", "usleep")
    assert f"{place['file']}:{place['line']}" == line_of("/* the sleep */")
    assert place["time_s"] == pytest.approx(2 * slept, rel=0.25)
    assert (
        f"wait_for_licence at {line_of('/* the sleep */')}" in run.report["advice"][0]["next_step"]
    )
    assert run.report["profile"]["useful_s"] < slept

    full = lab.popmeter("report", "--full", lab.output).stdout
    assert all(words in full for words in ("other sleep", "Ranks outside MPI", "were blocked"))
    for table in ("regions", "ranks", "nodes"):
        text = lab.popmeter("report", "--format", "csv", "--table", table, lab.output).stdout
        row = next(csv.DictReader(io.StringIO(text)))
        assert float(row["blocked_s"]) == pytest.approx(slept, rel=0.05)


def test_a_killed_run_keeps_its_sleep(lab):
    report = run_case(lab, "killed").report
    assert rules(report) == ["blocked"]
    assert report["verdict"].startswith("Unfinished: 1")


def test_a_hung_run_names_the_stuck_call_and_claims_no_work(lab):
    run = run_case(lab, "hangs")
    box = box_text(run.stderr)
    assert re.search(rf"rank 0 in MPI_Barrier for \S+ \w+, at {line_of('never ends')}", box)
    assert re.search(rf"MPI_Barrier +\d+% \S+ \w+ \d+ {line_of('never ends')}", box)
    assert run.report["verdict"].startswith("Unfinished") and " worked " not in box
    assert run.region()["outside_mpi"] is None and "Computing not measured" in box


def test_what_the_kernel_does_not_tell_is_not_measured(lab):
    # The ranks get a /proc without their schedstat and io, as on a kernel built without them.
    hide = 'for f in io task/$$/schedstat; do mount --bind /dev/null /proc/$$/$f; done; exec "$@"'
    run = run_case(lab, "sleeps", front=["unshare", "--mount", "sh", "-c", hide, "sh"])
    outside, slept = run.region()["outside_mpi"], printed(run, "own")[0][1]
    assert {key for key, value in outside.items() if value is not None} == {
        "computing_s",
        "kernel_s",
    }
    assert run.region()["useful_s"]["mean"] - outside["computing_s"] == pytest.approx(
        slept, rel=0.05
    )
    assert "slept or waited for a core" in finding(run.report, "blocked")["evidence"]
    full = box_text(lab.popmeter("report", "--full", lab.output).stdout)
    assert "File I/O not measured" in full and "Waiting for a core not measured" in full


def test_ranks_that_outnumber_the_cores_are_counted_on_those_cores(lab):
    program = lab.build("mpicc.mpich", "advice/faults.c", "-fno-optimize-sibling-calls")
    argv = ["taskset", "-c", "0,1", "mpiexec.mpich", "-n", 8, program, "uneven", 1]
    run = lab.monitored(argv)
    assert (run.report["cores"], rules(run.report)[0]) == (2, "bad_binding")
    assert_consistent(run.report, run.stderr)


@pytest.mark.parametrize(
    "words, name",
    [(["-u", "-W", "ignore", "sub/solver.py"], "solver.py"), (["-Bm", "sub.solver"], "sub.solver")],
)
def test_a_python_program_goes_by_its_own_name(lab, words, name):
    (lab.folder / "sub").mkdir()
    (lab.folder / "sub/solver.py").write_text("from mpi4py import MPI\nMPI.COMM_WORLD.Barrier()\n")
    run = lab.monitored([*launcher("openmpi"), PYTHON, *words, "SECRET.py"])
    assert run.report["executable"] == name and "SECRET" not in lab.output.read_text()


def stalled(useful, files):
    """One rank's share of a report, with `files` seconds of waiting for 1 GiB."""
    outside = dict.fromkeys(("runnable_s", "kernel_s", "file_kernel_s"), 0)
    outside |= {"computing_s": useful - files, "blocked_s": files, "file_wait_s": files}
    return outside | {"file_bytes": 2**30 * files / 80, "file_calls": 256 * files / 80}


@pytest.mark.asan
def test_one_writer_among_100000_ranks_is_found(lab):
    report = plain_report([20.0] * 1000, ranks=100_000)
    for row in report["per_rank"]:
        row |= {"rank": 100 * row["rank"], "count": 100, "outside_mpi": stalled(20, 0)}
    report["per_rank"][0] |= {"useful_s": 20.8, "outside_mpi": stalled(20.8, 0.8)}
    report["slowest"] = [{"rank": 0, "useful_s": 100, "outside_mpi": stalled(100, 80)}]
    whole = report["regions"][0]
    whole |= {"ranks": 100_000, "outside_mpi": stalled(20.0008, 0.0008)}
    whole["useful_s"] |= {"mean": 20.0008, "max": 100}
    whole["efficiency"] |= {"load_balance": 0.2, "communication": 1}
    whole["efficiency"] |= {"computing": 0.99996, "computing_file_io": 0.99996}
    (found,) = judged(lab, report)["advice"]
    assert (found["rule"], found["metric"]) == ("serial_io", "load_balance")
    assert found["evidence"].startswith(
        "Rank 0 spent 80.0 s on files and moved 1.00 GiB at 12.8 MiB/s"
    )
