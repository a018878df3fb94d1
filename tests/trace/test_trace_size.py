"""What a job's end writes for viewers is bounded, and the rest is one command away."""

import json
import shlex
import shutil

import pytest
from lab import TESTS
from traces import FILES, open_all, traced


def converted_bytes(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return sum(path.stat().st_size for path in files if folder / "raw" not in path.parents)


@pytest.mark.slow
def test_a_long_trace_is_converted_within_256_mib(lab):
    run = traced(lab, "mpich", "many", "250000")
    folder, trace = lab.folder / "trace", run.report["trace"]
    assert (trace["status"], trace["messages"]) == ("complete", 500_000)
    assert "timeline.jsonl" in trace["files"] and trace["replay"]["ideal_s"] > 0
    assert trace["omitted"] and len(trace["files"] + trace["omitted"]) == len(FILES)
    assert converted_bytes(folder) <= 256 << 20

    (warning,) = run.warnings()
    command = warning.partition("run: ")[2]
    assert command in lab.popmeter("report", lab.output).stdout
    assert lab.popmeter(*shlex.split(command)[1:]).status == 0
    assert all((folder / name).exists() for name in FILES) and converted_bytes(folder) > 256 << 20
    shutil.rmtree(folder)


@pytest.mark.asan
def test_no_limit_is_exceeded_and_no_earlier_file_stays(lab):
    folder = shutil.copytree(TESTS / "trace/version1", lab.folder / "old")
    lab.popmeter("trace", "old")
    whole = converted_bytes(folder)
    for room in (whole - 1, whole // 2, whole // 8, 0):
        lines = lab.popmeter("trace", "--json", f"--room={room}", "old").stdout.splitlines()
        trace = json.loads(lines[-1])
        assert trace["omitted"] and converted_bytes(folder) <= room
        assert [name for name in FILES if (folder / name).exists()] == trace["files"]
    assert lab.popmeter("trace", "old").status == 0 and open_all(folder) == 72


def test_the_command_for_the_rest_can_be_pasted(lab):
    folder = shutil.copytree(TESTS / "trace/version1", lab.folder / "it's $old")
    command = lab.popmeter("trace", "--room=0", folder).stdout.partition("  popmeter ")[2]
    assert lab.bare(["sh", "-c", f"{lab.command} {command.splitlines()[0]}"]).status == 0
    assert open_all(folder) == 72
