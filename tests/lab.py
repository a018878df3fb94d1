"""Builds small programs, runs them with and without an installed popmeter, and reads reports."""

import hashlib
import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

TESTS = Path(__file__).resolve().parent
TOP = TESTS.parent
MPIS = ("mpich", "openmpi")
PYTHON = "/usr/bin/python3"
# Set for a build with --enable-sanitizer: test programs then carry the sanitizer's runtime.
SANITIZER = os.environ.get("POPMETER_TEST_SANITIZER", "")

os.environ.update(
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    # Probing for networks that are not here takes most of Open MPI's start-up time.
    OMPI_MCA_pml="ob1",
    OMPI_MCA_btl="self,vader",
)
if SANITIZER == "thread":
    # UCX's hook on madvise crashes ThreadSanitizer when a thread ends, with no monitor loaded.
    os.environ["UCX_MEM_EVENTS"] = "no"
    os.environ["TSAN_OPTIONS"] = f"suppressions={TESTS / 'tsan.supp'}"
# A shell's background job ignores these, and so would the programs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


def launcher(mpi, ranks=2):
    if mpi == "openmpi":
        return ["mpiexec.openmpi", "--oversubscribe", "-n", str(ranks)]
    crowded = ranks > len(os.sched_getaffinity(0))
    return ["mpiexec.mpich", *([] if crowded else ["-bind-to", "core"]), "-n", str(ranks)]


def fewer(steps):
    """Under an emulator each step has more work (see work.h), so there are fewer of them."""
    return max(steps // 25, 8) if "TEST_WORK_SCALE" in os.environ else steps


def wait_for(condition, seconds=30):
    """Polls until condition() is true, and returns its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.02)
    return value


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    report: dict

    def require(self, found, what):
        """Not an assertion, so that an accuracy test does not try a crash again."""
        if not found:
            raise RuntimeError(f"no {what}; exit {self.status}; {self.stderr}")

    def region(self, name="Global"):
        self.require(self.report, "report")
        (found,) = (region for region in self.report["regions"] if region["name"] == name)
        return found

    def calls(self, field="count"):
        self.require(self.report, "report")
        return {row["name"]: row[field] for row in self.report["calls"]}

    def warnings(self):
        return [line for line in self.stderr.splitlines() if line.startswith("popmeter: ")]

    def truth(self, tag="truth"):
        """The metrics from the lines "TAG RANK USEFUL_S ELAPSED_S" that the ranks printed."""
        rows = [line.split() for line in self.stdout.splitlines() if line.startswith(tag + " ")]
        self.require(rows, "times from the program")
        useful = [float(row[2]) for row in rows]
        elapsed = max(float(row[3]) for row in rows)
        mean = sum(useful) / len(useful)
        return {
            "parallel": mean / elapsed,
            "load_balance": mean / max(useful),
            "communication": max(useful) / elapsed,
        }

    def assert_matches(self, wanted, tolerance=0.02, region="Global"):
        got = self.region(region)["efficiency"]
        for key, value in wanted.items():
            assert got[key] is not None, f"{key} is not measured"
            assert abs(got[key] - value) <= tolerance, f"{key} is {got[key]}, truly {value}"


class Lab:
    """An installed popmeter and a scratch folder with its own page directory."""

    def __init__(self, prefix, programs, folder):
        self.prefix, self.programs, self.folder = prefix, programs, folder
        self.command = str(prefix / "bin/popmeter")
        self.preload = str(prefix / "lib/libpopmeter-preload.so")
        self.output = folder / "report.json"
        self.pages = folder / "pages"
        self.pages.mkdir(exist_ok=True)
        self.env = {"POPMETER_PAGE_DIR": str(self.pages)}

    def build(self, compiler, source, *flags):
        """Compiles a file, given relative to tests/, and returns the path of the result."""
        source = TESTS / source
        name = hashlib.sha1(repr((compiler, source, flags)).encode()).hexdigest()[:8]
        program = self.programs / name / source.stem
        if not program.exists():
            program.parent.mkdir(exist_ok=True)
            sanitize = [f"-fsanitize={SANITIZER}"] if SANITIZER else []
            if "address" in SANITIZER:
                sanitize += ["-Wl,--export-dynamic-symbol=__lsan_*", TESTS / "no_leak_check.c"]
            argv = [compiler, "-O2", "-g", f"-I{TESTS}", *sanitize, source, "-o", program, *flags]
            done = subprocess.run(argv, cwd=program.parent, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
        return str(program)

    @contextmanager
    def started(self, argv, **env):
        """Starts a command in its own session, and ends whatever is left of it afterwards."""
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [str(word) for word in argv],
            cwd=self.folder,
            env=os.environ | self.env | env,
            text=True,
            errors="replace",
            stdin=subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        ) as child:
            try:
                yield child
            finally:
                # SIGTERM first: only the launcher can end ranks that have their own session.
                for number in (signal.SIGTERM, signal.SIGKILL):
                    with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                        os.killpg(child.pid, number)
                        child.wait(5)

    def finish(self, child, seconds=120):
        stdout, stderr = child.communicate(timeout=seconds)
        report = json.loads(self.output.read_text()) if self.output.exists() else None
        return Run(child.returncode, stdout, stderr, report)

    def bare(self, argv, seconds=120, **env):
        self.output.unlink(missing_ok=True)
        with self.started(argv, **env) as child:
            return self.finish(child, seconds)

    def front(self, *options):
        return [self.command, "run", "--output", str(self.output), *options, "--"]

    def monitored(self, argv, *options, seconds=120, **env):
        return self.bare([*self.front(*options), *argv], seconds, **env)

    def by_hand(self):
        """Words to put before a program to monitor it without `popmeter run`."""
        return ["env", f"LD_PRELOAD={self.preload}", f"POPMETER_OUTPUT={self.output}"]

    def popmeter(self, *words, **env):
        """Runs the command itself, and leaves the report file alone."""
        with self.started([self.command, *words], **env) as child:
            return self.finish(child)
