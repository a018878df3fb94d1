"""The job's LD_LIBRARY_PATH and LD_PRELOAD reach the job, and do not affect popmeter's programs."""

import shutil

import pytest
from lab import TESTS, launcher
from portal_lab import Portal, make_report
from traces import FILES, patterns

SAMPLE = TESTS / "samples/complete.json"
NAMES = ["libjansson.so.4", "libdw.so.1", "libinih.so.1"]


@pytest.fixture(params=["LD_LIBRARY_PATH", "LD_PRELOAD"])
def foreign(lab, request):
    """An environment whose libraries are incompatible with those that popmeter was built with."""
    library = lab.build("gcc", "harmless/foreign_library.c", "-shared", "-fPIC")
    if request.param == "LD_PRELOAD":
        return {"LD_PRELOAD": library}
    for name in NAMES:
        shutil.copy(library, lab.folder / name)
    return {"LD_LIBRARY_PATH": str(lab.folder)}


def test_the_libraries_would_end_a_command(lab, foreign):
    assert lab.bare([lab.prefix / "lib/popmeter/popmeter-report", SAMPLE], **foreign).status != 0


def test_a_run_is_reported_and_its_trace_converted(lab, foreign):
    run = lab.monitored([*launcher("mpich"), patterns(lab), "recv"], "--trace", "trace", **foreign)
    assert (run.status, run.warnings(), run.report["trace"]["files"]) == (0, [], FILES)
    assert run.report["sites"][0]["file"] == "patterns.c"


def test_the_job_gets_the_variables_unchanged(lab, foreign):
    def variables(run):
        return [line for line in run.stdout.splitlines() if "LD_" in line.partition("=")[0]]

    env = {"LD_BIND_NOW": "", "LD_PRELOAD": "libm.so.6"} | foreign
    env["LD_PRELOAD"] += f":{lab.preload}"
    assert variables(lab.monitored(["env"], **env)) == variables(lab.bare(["env"], **env))


@pytest.mark.parametrize(
    "words",
    [
        ["report", SAMPLE],
        ["compare", SAMPLE, SAMPLE],
        ["top", "--once"],
        ["doctor", "--site", "--config", "/dev/null", "--no-job"],
    ],
    ids=lambda words: words[0],
)
def test_the_commands_are_not_affected(lab, foreign, words):
    assert lab.popmeter(*words, **foreign) == lab.popmeter(*words)


def test_a_report_is_fetched_from_the_portal(lab, foreign):
    with Portal(lab) as portal:
        report = make_report("fetched", id="17")
        portal.post(report)
        options = ["--portal", portal.url, "--token-file", "admin-token", "--format", "json"]
        run = lab.popmeter("report", *options, "17", no_proxy="*", **foreign)
    assert run.status == 0 and report["run_id"] in run.stdout, run.stderr


def test_doctor_loads_an_mpi_with_the_users_library_path(lab):
    shared = ["-shared", "-fPIC", "-Wl,--no-as-needed"]
    needed = lab.build("gcc", "harmless/foreign_library.c", *shared, "-Wl,-soname,libneeded.so")
    mpi = lab.build("gcc", "harmless/stand_in.c", "-DUNKNOWN_ABI", *shared, needed)
    shutil.copy(needed, lab.folder / "libneeded.so")
    program = lab.build(
        "gcc", "harmless/stand_in.c", "-DUSER", mpi, f"-Wl,-rpath-link,{lab.folder}"
    )
    run = lab.popmeter("doctor", program, LD_LIBRARY_PATH=str(lab.folder))
    assert "is an unknown MPI" in run.stdout and "missing" not in run.stdout
