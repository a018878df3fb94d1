"""A job for `popmeter top` to watch, and a real terminal to watch it in."""

import json
import os
import secrets
import shlex
import subprocess
from contextlib import ExitStack

import pytest
from lab import TOP, launcher, wait_for


class Watch:
    def __init__(self, lab, stack):
        self.lab, self.stack = lab, stack

    def program(self, mpi):
        include, lib = self.lab.prefix / "include", self.lab.prefix / "lib"
        flags = (f"-I{include}", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lpopmeter")
        return self.lab.build(f"mpicc.{mpi}", "top/staged.c", *flags)

    def start(self, argument="setup", mpi="mpich", ranks=2):
        """Starts staged.c, and waits until every rank is in a region."""
        argv = [*self.lab.front(), *launcher(mpi, ranks), self.program(mpi), argument]
        self.stack.enter_context(self.lab.started(argv))
        return self.until(lambda run: any(r["ranks"] == ranks for r in run["regions"][1:]))

    def text(self, *words):
        done = self.lab.popmeter("top", *words)
        assert (done.status, done.stderr) == (0, "")
        return done.stdout

    def runs(self):
        return json.loads(self.text("--once", "--format", "json", "--interval", "0.05"))["runs"]

    def until(self, condition):
        return wait_for(lambda: next(filter(condition, self.runs()), None))

    def imbalance(self):
        """Returns a snapshot whose whole interval lies in that stage."""
        (self.lab.folder / "imbalance").touch()
        return self.until(
            lambda run: (
                (run["per_rank"][0]["call_s"] or 0) > run["regions"][0]["interval"]["elapsed_s"]
                and sum(region["interval"] is not None for region in run["regions"]) == 2
            )
        )

    def crowd(self, ranks, world):
        """Adds job 17, of many ranks, made from the page of a real one."""
        pid = self.imbalance()["per_rank"][0]["pid"]
        (page,) = self.lab.pages.glob(f"*/*/{pid}.page")
        folder = page.parent.with_name("crowd")
        folder.mkdir(0o700)
        program = self.lab.build("cc", "top/crowd.c", f"-I{TOP}")
        child = self.stack.enter_context(self.lab.started([program, page, ranks, world, folder]))
        assert child.stdout.readline() == "ready\n"


class Terminal:
    """A tmux server of its own, with one window."""

    def __init__(self, lab):
        self.socket = f"popmeter-test-{secrets.token_hex(8)}"  # the last server may still be ending
        self.lab = lab

    def tmux(self, *words):
        argv = ["tmux", "-u", "-f", "/dev/null", "-L", self.socket, *map(str, words)]
        env = os.environ | self.lab.env | {"LC_ALL": "C.UTF-8", "TMUX_TMPDIR": "/tmp"}
        return subprocess.run(argv, env=env, capture_output=True, text=True).stdout

    def open(self, columns, rows, *argv):
        """After the command, a shell shows its status and whether the terminal is as it was."""
        script = (
            f"before=$(stty -g); echo earlier text; {shlex.join(map(str, argv))}; echo status $?; "
            '[ "$(stty -g)" = "$before" ] && echo restored; exec sleep 600'
        )
        self.tmux("new-session", "-d", "-x", columns, "-y", rows, "sh", "-c", script)
        self.tmux("set-option", "status", "off")
        self.resize(columns, rows)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def showing(self, *texts):
        """Waits until the screen has all of `texts`, and returns its lines."""

        def look():
            screen = self.tmux("capture-pane", "-p")
            return all(text in screen for text in texts) and screen.splitlines()

        try:
            return wait_for(look)
        except AssertionError:
            pytest.fail(f"{texts} never showed in:\n{self.tmux('capture-pane', '-p')}")


@pytest.fixture
def watch(lab):
    with ExitStack() as stack:
        yield Watch(lab, stack)


@pytest.fixture
def terminal(lab):
    window = Terminal(lab)
    yield window
    window.tmux("kill-server")
