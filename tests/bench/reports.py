"""What watching a job costs it, and how merging grows with the number of nodes.

Watching: one rank makes MPI calls in a tight loop and times them, alone and while
`popmeter top --interval 0.1` reads its page from another core. Merging: `popmeter report` reads and
merges 500 and 4,000 per-node parts of four ranks each; the figure is the time for one part.
"""

import json
from contextlib import nullcontext
from subprocess import DEVNULL, Popen

from lab import TESTS


def watching(bench):
    lab = bench.lab
    argv = [*lab.by_hand(), lab.build("mpicc.mpich", "top/busy.c")]
    top = [lab.command, "top", "--format", "json", "--interval", "0.1"]

    def nanoseconds(watched):
        with Popen(top, env=lab.env, stdout=DEVNULL) if watched else nullcontext() as watcher:
            run = lab.bare(argv)
            if watched:
                assert watcher.poll() is None
                watcher.terminate()
        return float(run.stdout)

    costs = bench.in_turns(9, alone=lambda: nanoseconds(False), watched=lambda: nanoseconds(True))
    ratio = costs["watched"] / costs["alone"]
    bench.figure("an MPI call under top at 10 Hz, over one without", ratio, "x", at_most=1.02)


def merging(bench):
    part = json.loads((TESTS / "samples/partial-n1.json").read_text()) | {"ranks": 16000}
    paths = []
    for node in range(4000):
        first = 4 * node
        part["coverage"] |= {"ranges": [[first, first + 3]], "part": f"n{node}"}
        part["per_node"][0] |= {"host": f"n{node}", "first_rank": first}
        for rank, row in enumerate(part["per_rank"], first):
            row["rank"] = rank
        paths.append(bench.lab.folder / f"{node}.json")
        paths[-1].write_text(json.dumps(part))

    def each(count):
        return bench.seconds([bench.lab.command, "report", *paths[:count]]) / count

    times = bench.in_turns(3, few=lambda: each(500), many=lambda: each(4000))
    bench.figure("reading and merging one of 4,000 parts", times["many"] * 1e3, "ms")
    bench.figure("the same, over one of 500 parts", times["many"] / times["few"], "x", at_most=1.5)


def measure(bench):
    watching(bench)
    merging(bench)
