"""An output path that names an open descriptor is written into, and never replaced."""

import fcntl
import json
import os
import select
import subprocess

import pytest
from lab import TESTS, launcher, wait_for
from portal_lab import Portal

SAMPLE = TESTS / "samples/complete.json"
REPORT = ["report", "--format", "csv", SAMPLE]
COMPARE = ["compare", "--format", "json", SAMPLE, SAMPLE]


def shell(lab, script, *words):
    return lab.bare(["bash", "-c", script, "bash", *words])


@pytest.mark.asan
@pytest.mark.parametrize("command", [REPORT, COMPARE], ids=["report", "compare"])
@pytest.mark.parametrize(
    ("path", "fd"),
    [
        ("/dev/stdout", 1),
        ("/dev/stderr", 2),
        ("/dev/fd/7", 7),
        ("/proc/self/fd/7", 7),
        ("links/second", 7),
        ("log", 1),
        ("log", 2),
    ],
)
def test_the_output_lands_between_what_others_write(lab, command, path, fd):
    (lab.folder / "links").mkdir()
    (lab.folder / "links/first").symlink_to("/dev/fd/7")
    (lab.folder / "links/second").symlink_to("first")
    script = f'{{ echo before >&{fd}; "$@" --output {path} && echo after >&{fd}; }} {fd}>log'
    assert shell(lab, script, lab.command, *command).status == 0
    assert (lab.folder / "log").read_text() == f"before\n{lab.popmeter(*command).stdout}after\n"


def test_a_descriptor_of_another_process_is_appended_to(lab):
    script = 'exec 7>>log; echo before >&7; "$@" --output /proc/$$/fd/7 7>&-; echo after >&7'
    shell(lab, script, lab.command, *REPORT)
    assert (lab.folder / "log").read_text() == f"before\n{lab.popmeter(*REPORT).stdout}after\n"


def test_a_file_that_is_only_held_open_is_still_replaced(lab):
    shell(lab, 'echo old >log; "$@" --output log 7>>log', lab.command, *REPORT)
    assert (lab.folder / "log").read_text() == lab.popmeter(*REPORT).stdout


@pytest.mark.parametrize("redirection", ["7>&-", "7<input"])
def test_a_descriptor_that_cannot_be_written_is_an_error(lab, redirection):
    (lab.folder / "input").write_text("mine")
    (lab.folder / "link").symlink_to("/dev/fd/7")
    run = shell(lab, f'"$@" --output link {redirection}', lab.command, *REPORT)
    assert run.status == 1 and "cannot write link" in run.stderr
    assert (lab.folder / "link").is_symlink() and (lab.folder / "input").read_text() == "mine"


def test_a_full_non_blocking_pipe_is_waited_for(lab):
    words = ["report", "--format", "html", SAMPLE]
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    with subprocess.Popen([lab.command, *words, "-o", "/dev/stdout"], stdout=writer) as child:
        wait_for(lambda: not select.select([], [writer], [], 0)[1])
        os.close(writer)
        with open(reader) as pipe:
            assert pipe.read() == lab.popmeter(*words).stdout
    assert child.returncode == 0


@pytest.mark.parametrize("mpi", ["mpich"])
@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/fd/1", "log"])
def test_run_keeps_the_programs_results_and_adds_every_report(lab, mpi, patterns, path):
    job = ["sh", "-c", 'echo result; "$@" >/dev/null; "$@" >/dev/null', "sh"]
    argv = [lab.command, "run", "-o", path, "--", *job, *launcher(mpi), patterns, "imbalanced", 2]
    assert not shell(lab, '"$@" >log', *argv).warnings()
    first, _, rest = (lab.folder / "log").read_text().partition("\n")
    one, end = json.JSONDecoder().raw_decode(rest)
    assert first == "result" and one["run_id"] != json.loads(rest[end:])["run_id"]


def test_a_backup_of_the_portal_refuses_a_descriptor(lab):
    (lab.folder / "link").symlink_to("/dev/fd/7")
    with Portal(lab) as portal:
        run = shell(lab, '"$@" link 7>log', lab.command, "portal", "backup", "--db", portal.db)
    assert run.status == 1 and "not a plain file" in run.stderr
    assert (lab.folder / "link").is_symlink()
