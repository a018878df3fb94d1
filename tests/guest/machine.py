"""A virtual machine that boots a disk from image.sh. It has no network, and leaves the disk as is.

Commands go through QEMU's guest agent. It is emulated unless POPMETER_TEST_ACCEL=kvm, because
inside another virtual machine /dev/kvm may open and yet never run a guest.
"""

import base64
import json
import os
import socket
import subprocess
import time
from contextlib import closing, contextmanager

from lab import Run, wait_for

# For anything that should simply happen. Emulation on a busy host is very slow.
TIMEOUT_S = 300
BOOT_TIMEOUT_S = 900
# The snapshot of a machine that has just started.
BOOTED = "booted"
# The second drive, which holds popmeter.tar.
ARCHIVE = "/dev/vdb"
KERNEL_OPTIONS = (
    *("root=/dev/vda", "rw", "console=ttyS0", "quiet", "panic=-1", "mitigations=off"),
    # Any other emulated clock is too slow for the monitor. This one does not go back with a
    # snapshot, so the guest's time leaps ahead, which no watchdog must take for a hang.
    *("tsc=reliable", "nosoftlockup", "rcupdate.rcu_cpu_stall_suppress=1"),
    "systemd.service_watchdogs=no",
    # A disk's first boot would rebuild these caches.
    *("systemd.mask=ldconfig.service", "systemd.mask=systemd-journal-catalog-update.service"),
    # On a busy host, systemd would give up on the agent's device.
    f"systemd.default_device_timeout_sec={BOOT_TIMEOUT_S}",
    f"systemd.default_timeout_start_sec={BOOT_TIMEOUT_S}",
    *("systemd.getty_auto=no", "systemd.show_status=yes"),
)


class Channel:
    """A socket to QEMU's monitor or to the guest agent, which speak the same lines of JSON."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        wait_for(lambda: self.socket.connect_ex(str(path)) == 0)
        self.socket.settimeout(BOOT_TIMEOUT_S)
        self.lines = self.socket.makefile("rb")
        # An earlier client may have left answers unread, whose ids must differ from ours.
        self.requests = time.monotonic_ns()

    def call(self, command, **arguments):
        self.requests += 1
        request = {"execute": command, "arguments": arguments, "id": self.requests}
        self.socket.sendall(json.dumps(request).encode() + b"\n")
        # The monitor also sends a greeting and events.
        for answer in map(json.loads, self.lines):
            if answer.get("id") == self.requests:
                assert "error" not in answer, f"{command}: {answer['error']}"
                return answer["return"]
        raise EOFError(f"QEMU ended during {command}")

    def close(self):
        self.lines.close()
        self.socket.close()


class Machine:
    def __init__(self, monitor, agent):
        self.monitor, self.agent = monitor, agent

    def run(self, script, user="root", stdin="", seconds=TIMEOUT_S):
        """Runs a bash script in the user's home, up to its first failing command."""
        argv = ["--reuid", user, "--regid", user, "--init-groups", "--reset-env"]
        pid = self.agent.call(
            "guest-exec",
            path="/usr/bin/setpriv",
            arg=[*argv, "bash", "-e", "-o", "pipefail", "-c", f"cd; umask 022\n{script}"],
            **{"input-data": base64.b64encode(stdin.encode()).decode(), "capture-output": True},
        )["pid"]
        deadline = time.monotonic() + seconds
        while not (end := self.agent.call("guest-exec-status", pid=pid))["exited"]:
            assert time.monotonic() < deadline, f"still running after {seconds} s: {script}"
            time.sleep(0.2)
        stdout, stderr = (
            base64.b64decode(end.get(key, "")).decode(errors="replace")
            for key in ("out-data", "err-data")
        )
        return Run(end.get("exitcode", 128 + end.get("signal", 0)), stdout, stderr, None)

    def output(self, script, **keywords):
        done = self.run(script, **keywords)
        assert done.status == 0, f"{script}\n{done.stdout}{done.stderr}"
        return done.stdout.strip()

    def write(self, path, text):
        self.output(f"install -D -m 644 /dev/stdin {path}", stdin=text)

    def wait_for(self, probe, what, seconds=TIMEOUT_S):
        """Polls until probe() is true, seldom enough to leave the guest time for its work."""
        deadline = time.monotonic() + seconds
        while not (value := probe()):
            assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
            time.sleep(2)
        return value

    def save(self, name):
        """Keeps the memory and the disk as they are now, until the machine ends."""
        self.tell_monitor(f"savevm {name}")

    def restore(self, name):
        self.tell_monitor(f"loadvm {name}")

    def tell_monitor(self, line):
        complaint = self.monitor.call("human-monitor-command", **{"command-line": line})
        assert not complaint, f"{line}: {complaint}"


def qemu_command(image):
    (kernel,), (initrd,) = image.glob("root/boot/vmlinuz-*"), image.glob("root/boot/initrd.img-*")
    return [
        # QEMU ends with this process, even if that is killed.
        *("setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64"),
        *("-accel", os.environ.get("POPMETER_TEST_ACCEL", "tcg")),
        # An old model spares the emulation of AVX and of five levels of page tables.
        *("-cpu", "Nehalem", "-smp", "2", "-m", "3072"),
        *("-nodefaults", "-nic", "none", "-no-reboot"),
        *("-display", "none", "-serial", f"file:{image}/console.log"),
        *("-kernel", kernel, "-initrd", initrd),
        *("-append", " ".join(KERNEL_OPTIONS)),
        *("-drive", f"file={image}/disk.img,format=raw,if=virtio,snapshot=on"),
        *("-drive", f"file={image}/popmeter.tar,format=raw,if=virtio,readonly=on"),
        *("-qmp", f"unix:{image}/monitor.socket,server=on,wait=off"),
        *("-chardev", f"socket,id=agent,path={image}/agent.socket,server=on,wait=off"),
        *("-device", "virtio-serial"),
        *("-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0"),
    ]


def is_running(image):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(image / "monitor.socket")) == 0


@contextmanager
def connected(image):
    """Gives the Machine that runs from the folder `image`. It serves one client at a time."""
    with (
        closing(Channel(image / "monitor.socket")) as monitor,
        closing(Channel(image / "agent.socket")) as agent,
    ):
        monitor.call("qmp_capabilities")
        yield Machine(monitor, agent)


@contextmanager
def booted(image):
    """Runs a machine from the folder `image`, and gives QEMU's process.

    The console goes to console.log in that folder.
    """
    with subprocess.Popen(qemu_command(image), stdin=subprocess.DEVNULL) as qemu:
        try:
            with connected(image) as machine:
                # QEMU holds the request back until the agent has started.
                machine.run("systemctl is-system-running --wait", seconds=BOOT_TIMEOUT_S)
                machine.save(BOOTED)
            yield qemu
        finally:
            qemu.kill()
