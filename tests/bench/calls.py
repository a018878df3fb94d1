"""What the monitor adds to an MPI call, over two reads of the cycle counter in the same process.

stencil.c makes a stencil code's calls on 27 ranks, with hollow.c in place of the MPI library's
work, so that the tool's time is nearly all there is. The rest is taken from runs without a tool.
exchange.c sends real messages between two ranks. Each of popmeter's figures is the median of
several launches; the peers, which differ by far more than the noise, are launched once.
"""

import re
from statistics import median

from lab import TOP, launcher

TARGET = 1.2
# A monitor that is switched off may cost a jump, which is far less than a counter read.
TARGET_WHEN_OFF = 0.1
BARE_LAUNCHES = 3

# The thread comes last, since a tool may take a slower path once it has seen a second one.
LINKED = {
    "fixed": "C, fixed counts",
    "changing": "C, changing counts",
    "derived": "C, derived types",
    "mpi": "use mpi",
    "mpi_f08": "use mpi_f08",
    "poll": "a failed poll",
    "thread": "C, another thread",
}
LOADED = {"dlopen": "MPI loaded by dlopen", "dlopen-off": "the same, switched off"}
REAL = {"ping-pong": "real ping-pong of 8 bytes", "halo": "real halo exchange"}
CASES = LINKED | LOADED | REAL


def peers(bench, mpi):
    """Each other tool's library and settings."""
    found = {}
    if talp := bench.talp.get(mpi):
        found["TALP"] = (talp, "DLB_ARGS=--talp")
    if mpip := bench.mpip.get(mpi):
        found["mpiP without sites"] = (mpip, "MPIP=-k0")
        found["mpiP"] = (mpip, "MPIP=")
    return found


def launch(bench, argv):
    """Runs a program, and returns the figures that it printed for each case."""
    run = bench.lab.bare(argv, seconds=300, POPMETER_BOX="off")
    assert run.status == 0, run.stdout + run.stderr
    rows = re.findall(r"^cost (\S+) (.*)", run.stdout, re.M)
    return run, {case: [float(word) for word in words.split()] for case, words in rows}


class Stencil:
    """stencil.c for one MPI, linked as a program or loaded by dlopen."""

    def __init__(self, bench, mpi, loaded):
        build, shared = bench.lab.build, ["-shared", "-fPIC"]
        self.bench, self.mpi = bench, mpi
        self.hollow = build(f"mpicc.{mpi}", "bench/hollow.c", *shared, "-Wl,--no-as-needed")
        kind = shared if loaded else []
        steps = build(f"mpicc.{mpi}", "bench/stencil.c", f"-I{TOP}", "-c", *kind)
        self.argv = [
            *([build("gcc", "bench/host.c"), self.hollow] if loaded else []),
            build(f"mpif90.{mpi}", "bench/stencil.f90", *kind, steps, self.hollow, "-pthread"),
        ]

    def launch(self, ranks, front, cases):
        return launch(self.bench, [*launcher(self.mpi, ranks), *front, *self.argv, *cases])

    # Only a tool looks at a call's partner, so without one the other 26 ranks need not exist.
    def bare(self, cases):
        """Each case's least time. An error in it would be in every tool's figure."""
        launches = [self.launch(1, [], cases)[1] for _ in range(BARE_LAUNCHES)]
        return {case: min(figures[case][0] for figures in launches) for case in cases}

    def switched_off(self, cases):
        run, figures = self.launch(1, [*self.bench.lab.front(), "env", "POPMETER=off"], cases)
        assert not run.report, "the monitor was on"
        return figures

    def monitored(self, cases):
        run, figures = self.launch(27, self.bench.lab.by_hand(), cases)
        for name, count in re.findall(r"^made (\S+) (\d+)", run.stdout, re.M):
            assert run.calls().get(name, 0) == int(count), f"not every {name} was counted"
        return figures

    def under(self, library, setting, cases):
        # A peer brings MPI with it at start-up, and hollow.c has to come before that.
        return self.launch(27, ["env", f"LD_PRELOAD={library}:{self.hollow}", setting], cases)[1]


def show(bench, what, samples, target=None):
    """Prints the median of some pairs of the added time and the time of two reads."""
    ratios = [added / reads for added, reads in samples]
    added = median(added for added, _ in samples)
    spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else ""
    bench.figure(f"{what}: {added:.1f} ns{spread}", median(ratios), "x reads", at_most=target)


def hollow_calls(bench, mpi, labels, loaded=False, off=False):
    """`labels` names the cases of stencil.c to run."""
    stencil, cases = Stencil(bench, mpi, loaded), list(labels)
    bare = stencil.bare(cases)
    ours = [(stencil.switched_off if off else stencil.monitored)(cases) for _ in bench.launches]
    tools = {} if off else peers(bench, mpi)
    theirs = {name: stencil.under(*tool, cases) for name, tool in tools.items()}

    def added(figures, case):
        call, reads = figures[case]
        return call - bare[case], reads

    for case, label in labels.items():
        samples = [added(figures, case) for figures in ours]
        show(bench, f"{mpi}: {label}", samples, TARGET_WHEN_OFF if off else TARGET)
        for name, figures in theirs.items():
            show(bench, f"    {name}", [added(figures, case)])


def real_calls(bench, mpi, cases):
    program = bench.lab.build(f"mpicc.{mpi}", "bench/exchange.c", f"-I{TOP}", "-lm")

    def under(*front):
        return launch(bench, [*launcher(mpi), *front, program, *cases])[1]

    runs = {"popmeter": [under(*bench.lab.by_hand()) for _ in bench.launches]}
    for name, (library, setting) in peers(bench, mpi).items():
        runs[name] = [under("env", f"LD_PRELOAD={library}", setting)]
    for case in cases:
        bare = median(figures[case][0] for figures in runs["popmeter"])
        bench.figure(f"{mpi}: {REAL[case]}, a bare call", bare, "ns")
        for name, launches in runs.items():
            rows = [figures[case] for figures in launches]
            show(bench, f"    {name}", [(added, reads) for _, added, reads in rows])
            slowdown = median(1 + added / bare for bare, added, _ in rows)
            bench.figure("        the exchange's time, over bare", slowdown, "x")


def measure(bench):
    wanted = bench.cases or CASES
    for mpi in bench.mpis:
        if linked := {case: label for case, label in LINKED.items() if case in wanted}:
            hollow_calls(bench, mpi, linked)
        for case, label in LOADED.items():
            if case in wanted:
                hollow_calls(bench, mpi, {"fixed": label}, loaded=True, off=case == "dlopen-off")
        if real := [case for case in REAL if case in wanted]:
            real_calls(bench, mpi, real)
