"""Whatever fails around the monitor costs one warning, and at worst the report."""

import json
import os
import shlex

import pytest
from lab import launcher


def assert_one_warning(run, word):
    assert (run.status, run.stdout) == (0, "sum 3\n" * 2), run.stderr
    (warning,) = run.warnings()
    assert word in warning


def on_a_small_disk(folder, options, argv):
    """A tmpfs that only this command sees."""
    folder.mkdir(exist_ok=True)
    mount = f"mount -t tmpfs -o {options} tmpfs {folder}"
    fill = f"(cat /dev/zero >{folder}/filler || true) 2>/dev/null"
    script = f"{mount} && {fill} && {shlex.join(map(str, argv))}"
    return ["unshare", "--mount", "sh", "-c", script]


@pytest.mark.parametrize("options", ["size=64k", "ro"])
@pytest.mark.parametrize("what", ["pages", "output"])
def test_a_full_or_read_only_folder(lab, mpi, manners, what, options):
    folder = lab.folder / what
    front = [*lab.by_hand(), f"POPMETER_OUTPUT={lab.folder}/output/report.json"]
    run = lab.bare(on_a_small_disk(folder, options, [*launcher(mpi), *front, manners, "plain"]))
    assert_one_warning(run, str(folder))
    assert ("Parallel efficiency" in run.stderr) == (what == "output")


@pytest.mark.parametrize("name", ["POPMETER_PAGE_DIR", "POPMETER_OUTPUT"])
def test_a_missing_folder(lab, mpi, manners, name):
    run = lab.bare([lab.command, "run", *launcher(mpi), manners, "plain"], **{name: "/no/where"})
    assert_one_warning(run, "/no/where")


def test_a_bad_setting(lab, mpi, manners):
    run = lab.monitored([*launcher(mpi), manners, "plain"], POPMETER_DEADLINE="soon")
    assert_one_warning(run, "POPMETER_DEADLINE")
    assert run.report["status"] == "complete"


def test_a_slow_clock(lab, mpi, manners):
    clock = lab.build("gcc", "harmless/slow_clock.c", "-shared", "-fPIC")
    front = [*lab.by_hand(), f"LD_PRELOAD={lab.preload}:{clock}", "POPMETER_CLOCK=monotonic"]
    assert_one_warning(lab.bare([*launcher(mpi), *front, manners, "plain"]), "clock")
    assert not list(lab.pages.iterdir())


def test_a_missing_monitor(copy, mpi, manners):
    (copy.prefix / f"lib/popmeter/monitor-{mpi}.so").unlink()
    run = copy.bare([*launcher(mpi), *copy.by_hand(), manners, "plain"])
    assert_one_warning(run, f"monitor-{mpi}.so")


def test_a_monitor_that_does_not_load_in_a_container_is_only_noted(copy, mpi, manners):
    (copy.prefix / f"lib/popmeter/monitor-{mpi}.so").unlink()
    settings = {"POPMETER_CONTAINER": copy.preload, "POPMETER_JOB_DIR": copy.folder}
    run = copy.bare([*launcher(mpi), *copy.by_hand(), manners, "plain"], **settings)
    (note,) = copy.folder.glob(".unmeasured-*")
    assert (run.status, run.stderr) == (0, "") and "does not load" in str(note.readlink())


@pytest.mark.parametrize(
    ("script", "word"),
    [(None, "does not start"), ("exec sleep 1000", "did not end"), ("kill -SEGV $$", "signal")],
)
def test_a_missing_hanging_or_crashing_reporter(copy, mpi, manners, script, word):
    reporter = copy.prefix / "lib/popmeter/popmeter-finish"
    reporter.unlink()
    if script:
        reporter.write_text(f"#!/bin/sh\n{script}\n")
        reporter.chmod(0o755)
    argv = [*launcher(mpi), *copy.by_hand(), manners, "plain"]
    seconds = "0.5" if word == "did not end" else "30"
    assert_one_warning(copy.bare(argv, POPMETER_REPORT_SECONDS=seconds), word)
    assert not list(copy.pages.iterdir())


def test_two_runs_of_one_job_at_once(lab, mpi, patterns):
    def one(steps):
        return shlex.join([*launcher(mpi, 1), patterns, "balanced", steps])

    script = f"TMPDIR=$PWD/a {one('10')} & TMPDIR=$PWD/b {one('11')}; wait"
    for name in "ab":
        (lab.folder / name).mkdir()
    argv = [lab.command, "run", "--output", "job-%j.json", "sh", "-c", script]
    assert lab.bare(argv, SLURM_JOB_ID="17").status == 0
    reports = [json.loads((lab.folder / n).read_text()) for n in ("job-17.json", "job-17.2.json")]
    assert sorted(report["calls"][0]["count"] for report in reports) == [10, 11]
    assert reports[0]["run_id"] != reports[1]["run_id"]


@pytest.mark.parametrize("plant", ["foreign", "open", "link"])
@pytest.mark.parametrize("mpi", ["mpich"])
def test_a_folder_that_another_user_could_have_planted_is_passed_by(lab, mpi, manners, plant):
    root, made = lab.pages / f"popmeter-{os.geteuid()}", lab.folder / "made"
    made.mkdir(0o700)
    if plant == "link":
        root.symlink_to(made)
    else:
        made = made.rename(root)
        os.chown(made, 65534, 65534) if plant == "foreign" else made.chmod(0o777)
    run = lab.monitored([*launcher(mpi), manners, "plain"])
    assert (run.status, run.warnings(), run.report["status"]) == (0, [], "complete")
    killed = [*launcher(mpi), lab.build("mpicc.mpich", "harmless/endings.c"), "killed"]
    assert lab.monitored(killed).report["coverage"]["ranks"] == 2
    assert not list(made.iterdir()) and list(lab.pages.iterdir()) == [root]
