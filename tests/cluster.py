"""A real two-node Slurm with an installed popmeter, its plugin and its portal. Needs root."""

import json
import os
import re
import secrets
import shutil
import signal
import stat
import subprocess
import tempfile
import warnings
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from lab import TESTS, Run, wait_for

SCRIPT = TESTS / "slurm/cluster.sh"
PORTAL = "http://127.0.0.1:8470"
MPI_OPTION = {"mpich": "--mpi=pmi2", "openmpi": "--mpi=pmix"}
# The nodes have no common /dev/shm, and share few cores. MPICH 4.0 can hang in MPI_Finalize on TCP.
MPI_ENV = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lab0",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "UCX_TLS": "self,sysv",
}
# Build a program with this file to have Cluster.run repeat it after the crash below.
NULL_CALL = TESTS / "slurm/null_call.c"


def is_known_crash(stderr):
    """Whether every fault is Open MPI's own, which occurs with or without a monitor.

    Under Slurm's PMIx, about one start in 400 of Open MPI 4.1 gets a message by TCP while it is
    still in MPI_Init. Its TCP transport then calls a callback that is not yet set.
    """
    faults = re.findall(r"fault: (?:null call|at ).*", stderr)
    known = r"fault: null call in MPI_Init from /\S*/mca_btl_tcp\.so"
    return bool(faults) and all(re.fullmatch(known, fault) for fault in faults)


class Cluster:
    """Nodes n1 and n2 with 4 CPUs each, partitions main and other, users alice and bob.

    Users may be unable to reach pytest's folders, so the installed tree is copied to `prefix`,
    and programs must go through `share`. Commands start in their user's `home`.
    """

    def __init__(self, folder, prefix, plugin):
        self.folder, self.prefix = folder, folder / "prefix"
        self.config = self.prefix / "etc/popmeter.conf"
        self.token, self.admin_token = folder / "token", folder / "admin-token"
        self.portal = None
        shutil.copytree(prefix, self.prefix, symlinks=True)
        self.config.parent.mkdir(exist_ok=True)
        for path in (self.token, self.admin_token):
            path.touch(0o600)
            path.write_text(secrets.token_hex(16) + "\n")
        self.configure()
        self.plug(plugin)

    def plug(self, plugin=True, arguments=None):
        """Slurm reads plugstack.conf for each step. `required` makes any error show."""
        arguments = f"config={self.config}" if arguments is None else arguments
        line = f"required {self.prefix}/lib/slurm/spank_popmeter.so {arguments}\n"
        (self.folder / "plugstack.conf").write_text(line if plugin else "")

    def configure(self, **changes):
        """Writes popmeter.conf: configure(slurm={"default": "off"}). None leaves a key out."""
        local = self.folder / "local"
        sections = {
            "slurm": {"default": "on", "spool": local / "spool", "run_dir": local / "run"},
            "portal": {
                "url": PORTAL,
                "token_file": self.token,
                "munge_socket": self.folder / "munge/socket",
            },
        }
        lines = []
        for name in sections | changes:
            keys = sections.get(name, {}) | changes.get(name, {})
            lines += [f"[{name}]", *(f"{k} = {v}" for k, v in keys.items() if v is not None)]
        draft = self.config.with_suffix(".new")
        draft.write_text("\n".join(lines) + "\n")
        draft.replace(self.config)

    def home(self, user="alice"):
        return self.folder / "home" / user

    def local(self, host):
        """A node's own disk, which it sees as folder/local."""
        return self.folder / "nodes" / host

    def share(self, program):
        """Copies a file to where users can run it, and returns the new path."""
        copy = self.folder / "programs" / Path(program).parent.name / Path(program).name
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(program, copy)
        return str(copy)

    def start(self, *argv, user="alice", host="login", output=subprocess.PIPE, **env):
        settings = [f"{name}={value}" for name, value in (MPI_ENV | env).items()]
        return subprocess.Popen(
            [self.folder / "run", user, host, *settings, *map(str, argv)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            text=True,
            errors="replace",
            start_new_session=True,
        )

    def run(self, *argv, seconds=120, **keywords):
        """Runs a command to its end. Other keywords than those of `start` are its environment."""
        for _ in range(2):
            child = self.start(*argv, **keywords)
            try:
                stdout, stderr = child.communicate(timeout=seconds)
            finally:
                stop(child)
            if not is_known_crash(stderr):
                break
            warnings.warn(f"Open MPI crashed as it started: {stderr}", stacklevel=2)
        return Run(child.returncode, stdout, stderr, None)

    def output(self, *argv, **keywords):
        done = self.run(*argv, **keywords)
        assert done.status == 0, f"{argv}: {done.stdout}{done.stderr}"
        return done.stdout.strip()

    def submit(self, script, *options, user="alice", **env):
        """Gives sbatch a script without its first line, and returns the job's id."""
        path = self.home(user) / f"job-{secrets.token_hex(4)}.sh"
        path.write_text(f"#!/bin/bash\n{script}\n")
        return self.output("sbatch", "--parsable", *options, path, user=user, **env)

    def wait(self):
        """Waits until no job is left, so that every epilog has run."""
        wait_for(lambda: not self.output("squeue", "-h", user="root"), 120)

    def settle(self):
        """Waits until no job is left and the nodes have posted everything."""
        self.wait()
        wait_for(lambda: not list(self.folder.glob("nodes/*/spool/queue/[0-9]*")))

    def leftovers(self):
        """The files of jobs that are still on the nodes."""
        script = "find /dev/shm -path '*/popmeter-*/*'"
        pages = [self.output("sh", "-c", script, user="root", host=host) for host in ("n1", "n2")]
        return [*self.folder.glob("nodes/*/run/*"), *filter(None, pages)]

    def last_job(self):
        return max(self.output("squeue", "-h", "-tall", "-o", "%A").split(), key=int)

    def job_output(self, job, user="alice"):
        self.wait()
        return (self.home(user) / f"slurm-{job}.out").read_text()

    def start_portal(self):
        with (self.folder / "log/portal.out").open("a") as log:
            self.portal = self.start(
                *("popmeter", "portal", "--db", self.folder / "portal.db"),
                *("--staff", "root", "--listen", PORTAL.removeprefix("http://")),
                *("--ingest-token-file", self.token, "--admin-token-file", self.admin_token),
                *("--munge-socket", self.folder / "munge/socket"),
                user="root",
                output=log,
            )
        wait_for(lambda: self.run("curl", "-f", f"{PORTAL}/healthz").status == 0)

    def stop_portal(self):
        stop(self.portal)
        self.portal = None
        # That has waited only for the portal's parent.
        wait_for(lambda: not self.output("ss", "-Hltn", f"sport = {urlsplit(PORTAL).port}"))

    def get(self, route):
        """Asks the portal, as its administrator."""
        header = f"Authorization: Bearer {self.admin_token.read_text().strip()}"
        return json.loads(self.output("curl", "-fsS", "-H", header, PORTAL + route, user="root"))

    def reports(self, job):
        """The job's reports that the portal has now, in the order of their start."""
        runs = self.get(f"/api/v1/runs?job={job}")["runs"]
        found = [self.get(f"/api/v1/runs/{run['run_id']}") for run in runs]
        return sorted(found, key=lambda report: report.get("started_unix_s", 0))

    def delivered(self, job):
        """The job's reports, once it has ended and they have all arrived."""
        self.settle()
        return self.reports(job)


def stop(child):
    """Kills what Cluster.start started."""
    if child and child.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.communicate()


@contextmanager
def running_cluster(prefix, plugin=True, slurm_conf="", node="CPUs=4", gpus=0):
    """Gives a Cluster whose portal is not started.

    `slurm_conf` holds more lines for Slurm, in which {folder} stands for the cluster's. `node`
    describes the CPUs of each node, and gres.conf gives each that many `gpus`, as made-up files.
    """
    mask = os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="popmeter-", dir="/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)
        cluster = Cluster(folder, prefix, plugin)
        (folder / "slurm.extra").write_text(slurm_conf.replace("{folder}", name))
        (folder / "slurm.node").write_text(node)
        for minor in range(gpus):
            os.mknod(folder / f"nvidia{minor}", stat.S_IFCHR, os.makedev(195, minor))
        if gpus:
            (folder / "gres.conf").write_text(f"Name=gpu File={folder}/nvidia[0-{gpus - 1}]\n")
        keepalive = os.pipe()
        try:
            subprocess.run([SCRIPT, "up", folder], stdin=keepalive[0], check=True)
            yield cluster
        finally:
            subprocess.run([SCRIPT, "down", folder], check=True)
            stop(cluster.portal)
            os.umask(mask)
            for end in keepalive:
                os.close(end)
