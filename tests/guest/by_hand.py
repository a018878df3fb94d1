"""Keeps a guest running, or runs a script in it: the options --up and --exec of run.sh."""

import sys
from contextlib import suppress
from pathlib import Path

from guest.machine import booted, connected, is_running


def keep_up(image):
    if is_running(image):
        return "The guest is already up."
    with suppress(KeyboardInterrupt), booted(image) as qemu:
        print("The guest is up.", flush=True)
        qemu.wait()
    return 0


def execute(image, user, script):
    if not is_running(image):
        return "No guest is up: start one with --up."
    with connected(image) as machine:
        run = machine.run(script, user=user)
    sys.stdout.write(run.stdout)
    sys.stderr.write(run.stderr)
    return run.status


if __name__ == "__main__":
    image, option, *arguments = sys.argv[1:]
    sys.exit({"--up": keep_up, "--exec": execute}[option](Path(image), *arguments))
