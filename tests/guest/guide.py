"""Sets a site up in the guest by running the code blocks of docs/site.md."""

import re

from guest.machine import ARCHIVE
from lab import TOP

CONFIG = "/opt/popmeter/etc/popmeter.conf"
# The guest has no web server in front of the portal.
PORTAL = "http://127.0.0.1:8642"


def blocks(heading):
    """The code blocks of a section. Callers name each one, so that none can be added untested."""
    _, rest = (TOP / "docs/site.md").read_text().split(f"\n## {heading}\n")
    section, _, _ = rest.partition("\n## ")
    return re.findall(r"^```\w+\n(.*?)^```$", section, re.MULTILINE | re.DOTALL)


def replaced(text, old, new):
    assert old in text, f"{old!r} is not in {text!r}"
    return text.replace(old, new)


def install(machine):
    # image.sh has done the build, outside the slow guest.
    _build, add_sender = blocks("1. Install")
    machine.output(f"tar -C / -xf {ARCHIVE}\n{add_sender}")


def start_portal(machine):
    (start,) = blocks("2. Start the portal")
    machine.output(start)
    machine.wait_for(lambda: machine.run(f"curl -f {PORTAL}/healthz").status == 0, "the portal")


def connect_slurm(slurm, configless=False):
    """Returns what the last command, popmeter doctor, prints."""
    config, plug_nodes, plug_controller, start_units = blocks("3. Connect Slurm")
    slurm.machine.write(CONFIG, replaced(config, "https://popmeter.example.org", PORTAL))
    if configless:
        slurm.run_on_controller(plug_controller)
    else:
        slurm.machine.output(plug_nodes)
    return slurm.machine.output(start_units)


def first_report():
    """The commands that run a job, here with both ranks on the only node, and show its report."""
    (script,) = blocks("4. The first report")
    return replaced(script, "-N2", "-n2").splitlines()


def monitor_by_default(machine):
    machine.write(CONFIG, replaced(machine.output(f"cat {CONFIG}"), "= off", "= on") + "\n")
