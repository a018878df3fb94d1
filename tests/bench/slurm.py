"""What the Slurm plugin adds to a step and to a job, on the tests' private cluster. Needs root.

Two clusters run side by side, one with the plugin at `default = on` and the portal, and one without
a plugin. Each figure is the difference of their medians, taken in turns. A step is timed from the
start of srun until its slurmstepd has gone, so that all that the plugin does in it counts. The post
runs in the background. The step that posts copies a sample report into the hand-over folder, which
leaves MPI's own start-up out. A job is `srun true` with its own allocation, and so with the prolog.

The scheduler's ticks would hide what a batch job costs, so that is read from slurmd's own log: the
time in the plugin's callbacks. Those at its end make the job's record and print its box.
A job with GPUs also starts their sampler, which is timed the same way; no driver is called there.
"""

import os
import re
import statistics
from datetime import datetime

from cluster import running_cluster
from lab import PYTHON, TESTS, wait_for

TIMER = """
import glob, statistics, subprocess, sys, time
def seconds():
    start = time.perf_counter()
    subprocess.run(sys.argv[2:], check=True)
    while glob.glob(sys.argv[1]):
        time.sleep(0.0005)
    took = time.perf_counter() - start
    time.sleep(0.05)
    return took
print(statistics.median(seconds() for _ in range(5)))
"""


def added_ms(bench, clusters, command):
    def timer(cluster):
        sockets = f"{cluster.folder}/slurmd/n1/n1_*"
        return lambda: float(cluster.output(PYTHON, "-c", TIMER, sockets, *command(cluster)))

    seconds = bench.in_turns(7, **{name: timer(cluster) for name, cluster in clusters.items()})
    return 1e3 * (seconds["plugin"] - seconds["bare"])


def callback_ms(log, callback):
    """The median time from the line of slurmd's log before a callback's return to that line."""
    pairs = re.findall(rf"^\[(\S+)\].*\n\[(\S+)\].*\.so: {callback} = 0", log, re.M)
    spans = [datetime.fromisoformat(end) - datetime.fromisoformat(start) for start, end in pairs]
    return 1e3 * statistics.median(span.total_seconds() for span in spans)


def batch_jobs(bench):
    conf = "SlurmdDebug=debug2\nGresTypes=gpu\n"
    with running_cluster(bench.prefix, True, conf, "CPUs=4 Gres=gpu:2", gpus=2) as cluster:
        cluster.start_portal()
        for _ in range(21):
            for options in (["-wn1"], ["-wn2", "--gpus=2"]):
                cluster.submit("true", *options)
                cluster.settle()
        log, of_gpus = ((cluster.folder / f"log/{host}.log").read_text() for host in ("n1", "n2"))
    bench.figure("a batch job's start, with its gatherer", callback_ms(log, "init_post_opt"), "ms")
    bench.figure("the same with GPUs", callback_ms(of_gpus, "init_post_opt"), "ms")
    at_end = callback_ms(log, "exit") + callback_ms(log, "job_epilog")
    bench.figure("its record and box, epilog included", at_end, "ms", at_most=30)


def measure(bench):
    if os.geteuid() != 0 or not (bench.prefix / "lib/slurm/spank_popmeter.so").exists():
        print("  not measured: it needs root and the Slurm plugin")
        return
    with running_cluster(bench.prefix) as plugin, running_cluster(bench.prefix, False) as bare:
        clusters = {"plugin": plugin, "bare": bare}
        plugin.start_portal()
        for cluster in clusters.values():
            cluster.output("salloc", "--no-shell", "-wn1")
        step = ["srun", "--jobid=1"]

        def posting(cluster):
            sample = cluster.share(TESTS / "samples/complete.json")
            copy = f'sed -E \'s/("run_id": *")/\\1\'$$/ {sample} >${{POPMETER_HANDOVER:-.}}/a.json'
            return [*step, "sh", "-c", copy]

        added = added_ms(bench, clusters, lambda _: [*step, "true"])
        bench.figure("added to a step without MPI", added, "ms", at_most=10)
        added = added_ms(bench, clusters, posting)
        wait_for(lambda: len(plugin.get("/api/v1/runs?job=1")["runs"]) == 35)
        bench.figure("added to a step that posts", added, "ms", at_most=100)
        added = added_ms(bench, clusters, lambda _: ["srun", "-wn1", "true"])
        bench.figure("added to a job of one step without MPI", added, "ms")
    batch_jobs(bench)
