"""A real portal on loopback, with a MUNGE daemon of its own, and reports to post to it."""

import http.client
import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from lab import TESTS, wait_for

INGEST, ADMIN, PROXY = "ingest-4f1c9a", "admin-b27e05", "proxy-93d6c8"
DAY = 86400
EPOCH = 1_767_225_600  # 2026-01-01


def sample(name):
    return json.loads((TESTS / "samples" / f"{name}.json").read_text())


def make_report(
    run_id,
    *,
    status="complete",
    executable="app",
    started=EPOCH,
    elapsed=3600.0,
    ranks=4,
    parallel=0.5,
    **job,
):
    """A small report. Other keywords go into its "job". It takes `ranks` core-hours an hour."""
    known = {"cluster": "lab", "id": "1", "step": "0", "user": "alice", "account": "physics"}
    efficiency = {"parallel": parallel, "load_balance": parallel, "communication": 1.0}
    return {
        "schema": 1,
        "run_id": run_id,
        "status": status,
        "started_unix_s": started,
        "written_unix_s": started + elapsed,
        "executable": executable,
        "ranks": ranks,
        "nodes": 1,
        "job": known | {"partition": "batch"} | job,
        "regions": [
            {"name": "Global", "ranks": ranks, "elapsed_s": elapsed, "efficiency": efficiency}
        ],
    }


def make_record(host="n1", *, slurm=None, node=(), started=EPOCH, **job):
    """A node's record of a job. With `slurm`, even an empty one, it is the first node's. The job
    then has 8 CPUs on 2 nodes for an hour."""
    known = {"cluster": "lab", "id": "1", "restart": 0, "user": "alice", "account": "physics"}
    use = {"host": host, "started_unix_s": started, "cores": 4, "threads_per_core": 1}
    use |= {"cpu_s": 0, "core_s": 0, "peak_memory_bytes": 1 << 30} | dict(node)
    record = {"schema": 1, "job": known | {"partition": "batch"} | job, "node": use}
    if slurm is not None:
        record["slurm"] = {"state": "COMPLETED", "nodes": 2, "cpus": 8, "batch": True}
        record["slurm"] |= {"started_unix_s": started, "ended_unix_s": started + 3600} | slurm
    return record


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def proxied(user):
    """The headers with which a trusted proxy speaks for a user."""
    return {"X-Popmeter-Proxy-Secret": PROXY, "X-Remote-User": user}


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def request(url, method, route, headers=None, body=None):
    place = urlsplit(url)
    connection = http.client.HTTPConnection(place.hostname, place.port, timeout=60)
    try:
        connection.request(method, place.path.rstrip("/") + route, body, headers or {})
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())
    finally:
        connection.close()


class Portal:
    """`with Portal(lab) as portal:`. "root" and "carol" are staff, and `url` ends in no slash."""

    def __init__(self, lab, *options, db=None, munge=None, staff="root,carol", wrapper=()):
        self.lab, self.wrapper = lab, wrapper
        self.db = db or lab.folder / "portal.db"
        self.log = lab.folder / "portal.log"
        self.options = ["--db", self.db, "--staff", staff, *options]
        self.options += ["--munge-socket", munge or lab.folder / "no-munge"]
        secrets = {"ingest-token": INGEST, "admin-token": ADMIN, "proxy-secret": PROXY}
        for name, secret in secrets.items():
            (lab.folder / name).write_text(secret + "\n")
            self.options += [f"--{name}-file", lab.folder / name]
        self.process = self.url = None

    def start(self):
        # The popmeter command would hide a wrapper's LD_PRELOAD from the portal.
        program = self.lab.prefix / "lib/popmeter/popmeter-portal"
        command = [*self.wrapper, program] if self.wrapper else [self.lab.command, "portal"]
        argv = [*command, "--listen", "127.0.0.1:0", *self.options]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=log, text=True)
        line = self.process.stdout.readline()
        assert line.startswith("Listening on "), self.log.read_text()
        self.url = line.split()[-1].rstrip("/")
        return self

    def stop(self, number=signal.SIGTERM):
        """Also checks that it has not crashed, and that no secret is in what it wrote."""
        process, self.process = self.process, None
        if not process:
            return
        process.send_signal(number)
        try:
            output = process.communicate(timeout=60)[0] + self.log.read_text()
        finally:
            process.kill()
        assert process.returncode == (-number if number == signal.SIGKILL else 0), output
        assert not any(secret in output for secret in (INGEST, ADMIN, PROXY))

    __enter__ = start

    def __exit__(self, *_):
        self.stop()

    def request(self, method, route, headers=None, body=None):
        return request(self.url, method, route, headers, body)

    def send(self, body):
        """Posts a report, a node's record or bytes, and returns whatever the answer is."""
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        route = "jobs" if isinstance(body, dict) and "node" in body else "runs"
        return self.request("POST", f"/api/v1/{route}", bearer(INGEST), data)

    def post(self, report):
        answer = self.send(report)
        assert answer.status in (200, 201), answer.body
        return answer.json["result"]

    def ask(self, route, viewer=None, **query):
        """A GET below /api/v1/, as the administrator unless a user is named."""
        headers = proxied(viewer) if viewer else bearer(ADMIN)
        return self.request("GET", f"/api/v1/{route}?{urlencode(query)}", headers)

    def get(self, route, viewer=None, **query):
        answer = self.ask(route, viewer, **query)
        assert answer.status == 200, answer.body
        return answer.json

    def login_link(self, user=None):
        """For the administrator; or, with `munge=`, for a user of this machine."""
        headers = bearer(ADMIN)
        if user:
            socket = self.options[self.options.index("--munge-socket") + 1]
            headers = {"Authorization": f"Munge {credential(socket, user)}"}
        answer = self.request("POST", "/api/v1/logins", headers)
        assert answer.status == 201, answer.body
        return f"{self.url}/{answer.json['href']}"


def credential(socket, user, payload="popmeter-portal", *options):
    argv = [shutil.which("munge"), "--socket", socket, "--string", payload, *options]
    done = subprocess.run(argv, user=user, cwd="/", check=True, capture_output=True, text=True)
    return done.stdout.strip()


@contextmanager
def open_folder():
    """A scratch folder that other users can enter, which pytest's are not."""
    with tempfile.TemporaryDirectory(prefix="popmeter-test-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@contextmanager
def running_munge():
    """Gives the socket of a private munged. Every Debian has the users "daemon" and "nobody"."""
    with open_folder() as folder:
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "key").chmod(0o600)
        socket = folder / "socket"
        argv = [shutil.which("munged", path="/usr/sbin:/usr/bin"), "--foreground"]
        argv += [f"--socket={socket}", "--origin=127.0.0.1"]
        argv += [f"--{name}-file={folder / name}" for name in ("key", "pid", "seed")]
        with subprocess.Popen(argv, stderr=subprocess.DEVNULL) as daemon:
            try:
                wait_for((folder / "pid").exists)
                wait_for(socket.exists)
                yield socket
            finally:
                daemon.terminate()
