"""Runs the benchmarks in this folder against an installed tree, and prints each figure.

A benchmark is a module with measure(bench). It takes what it compares in turns within one run, so
that a noisy machine slows both sides alike, and reports ratios of medians.
"""

import argparse
import importlib
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

HERE = Path(__file__).resolve().parent
sys.path[1:1] = [str(HERE.parent)]

from calls import CASES  # noqa: E402
from lab import MPIS, Lab  # noqa: E402


class Bench:
    def __init__(self, options, folder):
        self.prefix = options.prefix.resolve()
        self.build = options.build.resolve()
        self.talp, self.mpip = dict(options.talp), dict(options.mpip)  # libraries, by MPI
        self.mpis, self.cases = options.mpi or MPIS, options.case
        self.launches = range(options.launches)
        self.lab = Lab(self.prefix, folder, folder)
        self.missed = 0

    def figure(self, what, value, unit="", at_most=None, at_least=None):
        """Prints one result, and whether it meets its target if it has one."""
        target = ""
        if at_most is not None or at_least is not None:
            holds = value <= at_most if at_least is None else value >= at_least
            limit = f"at most {at_most:g}" if at_least is None else f"at least {at_least:g}"
            target = f"{limit}: {'holds' if holds else 'MISSED'}"
            self.missed += not holds
        print(f"  {what:<62} {value:>9.4g} {unit:<8} {target}".rstrip(), flush=True)

    def take_turns(self, rounds, **sides):
        """Calls each side once a round, and returns each one's results."""
        results = {name: [] for name in sides}
        for number in range(rounds):
            for name in list(sides)[:: -1 if number % 2 else 1]:
                results[name].append(sides[name]())
        return results

    def in_turns(self, rounds, **sides):
        """The median of each side's results."""
        return {name: median(values) for name, values in self.take_turns(rounds, **sides).items()}

    def ratio(self, rounds, over, under):
        """The median and the quartiles of the rounds' ratios."""
        results = self.take_turns(rounds, over=over, under=under)
        ratios = [a / b for a, b in zip(results["over"], results["under"])]
        low, middle, high = quantiles(ratios, n=4)
        return middle, f"({low:.2f} to {high:.2f})"

    def seconds(self, argv, **env):
        """The wall time of a command that must succeed."""
        start = time.perf_counter()
        with self.lab.started(argv, **env) as child:
            _, stderr = child.communicate(timeout=600)
            seconds = time.perf_counter() - start
        assert child.returncode == 0, stderr
        return seconds


def library_for_mpi(text):
    mpi, library = text.split("=", 1) if "=" in text else ("mpich", text)
    # The loader would go on without a library that is missing, and the tool would seem free.
    if mpi not in MPIS or not Path(library).is_file():
        raise argparse.ArgumentTypeError(f"no such MPI or library: {text}")
    return mpi, Path(library).resolve()


def main():
    names = sorted(path.stem for path in HERE.glob("*.py") if "\ndef measure(" in path.read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, required=True, help="the installed tree")
    parser.add_argument("--build", type=Path, required=True, help="its build tree")
    for option, library in ("--talp", "libdlb_mpi.so"), ("--mpip", "libmpiP.so"):
        parser.add_argument(
            option,
            action="append",
            default=[],
            type=library_for_mpi,
            metavar="[MPI=]LIBRARY",
            help=f"{library}, built for mpich or the MPI named; once for each",
        )
    parser.add_argument(
        "--mpi", action="append", choices=MPIS, help="only this MPI, in api, calls and monitor"
    )
    parser.add_argument(
        "--case", action="append", choices=CASES, help="only this case of calls; may be repeated"
    )
    parser.add_argument(
        "--launches", type=int, default=3, metavar="N", help="for each figure of calls (default: 3)"
    )
    parser.add_argument("only", nargs="*", help=f"some of: {', '.join(names)}")
    options = parser.parse_args()
    missed = 0
    for name in options.only or (["calls"] if options.case else names):
        print(name, flush=True)
        with tempfile.TemporaryDirectory(prefix="popmeter-bench-") as folder:
            bench = Bench(options, Path(folder))
            importlib.import_module(name).measure(bench)
            missed += bench.missed
    print(f"{missed} targets missed")


if __name__ == "__main__":
    main()
