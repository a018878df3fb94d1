"""What --trace adds to a call, and how fast and in how much memory a trace is converted.

One MPICH rank times a loop of a million calls that never wait: MPI_Irecv, MPI_Send and MPI_Wait
to itself; MPI_Allreduce; and MPI_Iprobe. It runs in turns with the monitor alone and with the
trace, whose writes to the temporary folder fall inside the timed loop. The figure is the
difference of the medians. Conversion is to all formats, of traces of 200,000 and 800,000 calls.
"""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path

CALLS = 1_000_000


def record(lab, program, kind, calls, **env):
    shutil.rmtree(lab.folder / "trace", ignore_errors=True)
    # The report's time limit keeps the conversion out of these runs.
    argv = ["env", f"LD_PRELOAD={lab.preload}", program, kind, calls]
    run = lab.bare(argv, POPMETER_BOX="off", POPMETER_REPORT_SECONDS="0", **env)
    assert run.status == 0, run.stderr
    assert not env or list(lab.folder.glob("trace/raw/*/0.0")), run.stderr
    return float(run.stdout)


def convert(lab):
    """The seconds and the peak memory in MiB of one conversion."""
    started = time.perf_counter()
    argv = [lab.command, "trace", "--json", lab.folder / "trace"]
    peak_kib = 0
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        # Not ru_maxrss, which would include this process at the time of the fork.
        while child.poll() is None:
            time.sleep(0.02)
            if match := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{child.pid}/status").read_text()):
                peak_kib = int(match[1])
        result = json.loads(child.stdout.readlines()[-1])
    assert result["status"] == "complete" and "trace.prv" in result["files"]
    return time.perf_counter() - started, peak_kib / 1024


def measure(bench):
    lab = bench.lab
    program = lab.build("mpicc.mpich", "bench/traced_calls.c")
    for kind in ("messages", "collectives", "polls"):
        ns = bench.in_turns(
            7,
            monitor=lambda kind=kind: record(lab, program, kind, CALLS),
            trace=lambda kind=kind: record(lab, program, kind, CALLS, POPMETER_TRACE="trace"),
        )
        bench.figure(f"trace, added to a call: {kind}", ns["trace"] - ns["monitor"], "ns", 60)

    record(lab, program, "messages", 200_000, POPMETER_TRACE="trace")
    _, small = convert(lab)
    record(lab, program, "messages", 800_000, POPMETER_TRACE="trace")
    (stream,) = lab.folder.glob("trace/raw/*/0.0")
    seconds, large = convert(lab)
    bench.figure("raw trace, per call", stream.stat().st_size / 8e5, "bytes")
    bench.figure("conversion to all formats, per million calls", seconds / 0.8, "s")
    bench.figure("conversion's peak memory", large, "MiB")
    bench.figure("the same, over that for a quarter of the trace", large / small, "times", 1.25)
