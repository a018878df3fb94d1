"""A site's own receiver of reports, which fails on demand.

`endpoint.py FOLDER PORT [CERTIFICATE KEY]` writes its port into FOLDER/port. It answers as
FOLDER/answer says: a status with an optional Retry-After, or "stall". The body is FOLDER/body, if
there is one. Each request is logged.
"""

import json
import ssl
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from lab import PYTHON, wait_for


class Endpoint:
    """The test's side."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.reset()

    def command(self, port=0, *tls):
        return [PYTHON, __file__, str(self.folder), str(port), *map(str, tls)]

    def port(self):
        file = self.folder / "port"
        return int(wait_for(lambda: file.exists() and file.read_text()))

    def reset(self):
        (self.folder / "log").write_text("")
        self.answer("201")

    def answer(self, text, body=None):
        (self.folder / "body").unlink(missing_ok=True)
        if body is not None:
            (self.folder / "body").write_text(body)
        (self.folder / "next").write_text(text)
        (self.folder / "next").rename(self.folder / "answer")

    def requests(self, of_jobs=False):
        """The posts of reports, or those of jobs' records."""
        posts = [json.loads(line) for line in (self.folder / "log").read_text().split("\n")[:-1]]
        return [post for post in posts if post["path"].endswith("/api/v1/jobs") == of_jobs]

    def accepted(self):
        return [request["report"] for request in self.requests() if request["answer"] == "201"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        folder = Path(sys.argv[1])
        report = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer, _, retry_after = (folder / "answer").read_text().partition(" ")
        entry = {"path": self.path, "headers": dict(self.headers), "answer": answer}
        with (folder / "log").open("ab", buffering=0) as log:
            log.write(json.dumps(entry | {"report": report}).encode() + b"\n")
        if answer == "stall":
            while (folder / "answer").read_text() == "stall":
                time.sleep(0.05)
            self.close_connection = True
            return
        body = json.dumps({"error": f"reason {answer}"}).encode()
        if (folder / "body").exists():
            body = (folder / "body").read_bytes()
        self.send_response(int(answer))
        if retry_after:
            self.send_header("Retry-After", retry_after)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler)
    if sys.argv[3:]:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*sys.argv[3:])
        server.socket = context.wrap_socket(server.socket, server_side=True)
    Path(sys.argv[1], "port").write_text(str(server.server_port))
    server.serve_forever()
