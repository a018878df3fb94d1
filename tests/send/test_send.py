"""popmeter send, against an endpoint that is not popmeter's portal."""

import json
import shutil
import subprocess
import time
from contextlib import ExitStack
from email.utils import formatdate

import pytest
from endpoint import Endpoint
from lab import TESTS

SAMPLE = TESTS / "samples/complete.json"


class Site:
    def __init__(self, lab, stack):
        self.lab, self.stack = lab, stack
        self.spool, self.config = lab.folder / "spool", lab.folder / "popmeter.conf"
        self.token = lab.folder / "token"
        self.token.write_text("s3cret\n")
        self.endpoint = Endpoint(lab.folder / "endpoint")

    def serve(self, *tls):
        self.stack.enter_context(self.lab.started(self.endpoint.command(0, *tls)))
        self.configure(url=f"http://127.0.0.1:{self.endpoint.port()}/")
        assert self.send("--status").status == 0

    def configure(self, **portal):
        keys = "".join(f"{key} = {value}\n" for key, value in portal.items())
        self.config.write_text(
            f"[slurm]\nspool = {self.spool}\n[portal]\ntoken_file = {self.token}\n{keys}"
        )

    def queue(self, *names):
        for name in names:
            report = json.loads(SAMPLE.read_text()) | {"run_id": name}
            (self.spool / f"queue/7-{name}.json").write_text(json.dumps(report))
            time.sleep(0.01)  # file times are coarse

    def send(self, *options):
        return self.lab.popmeter("send", "--config", self.config, *options, no_proxy="*")

    def waiting(self):
        return len(list(self.spool.glob("queue/*.json")))

    def backoff(self):
        return json.loads((self.spool / "state/backoff.json").read_text())


@pytest.fixture
def unserved(lab):
    with ExitStack() as stack:
        yield Site(lab, stack)


@pytest.fixture
def site(unserved):
    unserved.serve()
    return unserved


@pytest.mark.asan
@pytest.mark.parametrize("token", [b"s3cret", b"\xef\xbb\xbf s3cret\r\n\r\n"])
def test_posts_the_oldest_first_with_the_token(site, token):
    site.token.write_bytes(token)
    site.queue("b", "c", "a")
    assert site.send().stdout == "Posted 3 reports.\n"
    assert [report["run_id"] for report in site.endpoint.accepted()] == ["b", "c", "a"]
    request = site.endpoint.requests()[0]
    assert request["path"] == "/api/v1/runs"
    assert request["headers"]["Authorization"] == "Bearer s3cret"
    assert request["headers"]["Idempotency-Key"] == '"7-b"'
    assert site.waiting() == 0


@pytest.mark.parametrize("status", ["301", "401", "403", "404", "408", "429", "500", "507"])
def test_a_fault_that_is_not_the_reports_loses_nothing(site, status):
    site.queue("a", "b")
    site.endpoint.answer(status)
    run = site.send()
    assert (run.status, site.waiting(), len(site.endpoint.requests())) == (1, 2, 1)
    assert f"answered {status}" in run.stderr and "s3cret" not in run.stderr
    site.endpoint.answer("201")
    assert (site.send().status, site.waiting(), len(site.endpoint.accepted())) == (0, 0, 2)


@pytest.mark.asan
@pytest.mark.parametrize("status", ["400", "413"])
def test_a_refused_report_is_set_aside_with_its_reason(site, status):
    site.queue("a", "b")
    site.endpoint.answer(status)
    assert (site.send().status, site.waiting()) == (1, 0)
    assert f"reason {status}" in (site.spool / "refused/7-a.reason").read_text()
    assert "Refused: 2\n  7-b.json: http" in site.send("--status").stdout
    site.endpoint.answer("201")
    assert site.send("--retry-refused").stdout == "Posted 2 reports.\n"
    assert list(site.spool.glob("refused/*")) == []


def test_the_wait_doubles_up_to_a_minute(site):
    site.queue("a")
    site.endpoint.answer("503")
    for wanted in (1, 2, 4, 8, 16, 32, 60, 60):
        before = time.time()
        site.send()
        assert before + 0.75 * wanted <= site.backoff()["next_unix_s"] <= time.time() + wanted
    site.send("--quick")
    assert len(site.endpoint.requests()) == 8


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_obeyed(site, form):
    site.queue("a")
    value = "900" if form == "seconds" else formatdate(time.time() + 900, usegmt=True)
    site.endpoint.answer(f"429 {value}")
    site.send()
    assert site.backoff()["next_unix_s"] == pytest.approx(time.time() + 900, abs=60)
    site.endpoint.answer("201")
    assert "asked for a pause" in site.send().stderr
    assert (site.waiting(), len(site.endpoint.requests())) == (1, 1)
    assert (site.send("--force").status, site.waiting()) == (0, 0)


def test_senders_side_by_side_post_each_report_once(site):
    site.queue(*map(str, range(20)))
    argv = [site.lab.command, "send", "--config", site.config]
    with site.lab.started(argv) as one, site.lab.started(argv) as other:
        assert (one.wait(), other.wait()) == (0, 0)
    assert sorted(int(report["run_id"]) for report in site.endpoint.accepted()) == [*range(20)]


def test_https_checks_the_certificate_and_its_name(unserved, tmp_path):
    site, certificate, key = unserved, tmp_path / "ca.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    request += f" -addext subjectAltName=IP:127.0.0.1 -out {certificate} -keyout {key}"
    subprocess.run(request.split(), check=True, capture_output=True)
    site.serve(certificate, key)
    site.queue("a")
    port = site.endpoint.port()
    site.configure(url=f"https://127.0.0.1:{port}")
    assert "certificate" in site.send().stderr
    site.configure(url=f"https://localhost:{port}", ca_file=certificate)
    assert "host name" in site.send().stderr
    assert site.endpoint.requests() == []
    site.configure(post_url=f"https://127.0.0.1:{port}/hook/?a=1", ca_file=certificate)
    assert site.send().status == 0
    assert [request["path"] for request in site.endpoint.requests()] == ["/hook/?a=1"]


@pytest.mark.asan
def test_posts_given_files_and_keeps_them(site, tmp_path):
    report = shutil.copy(SAMPLE, tmp_path / "a.json")
    assert "token:" in site.send(report, site.token).stderr
    assert site.endpoint.requests() == []
    assert site.send(report).status == 0
    assert len(site.endpoint.accepted()) == 1 and report.exists()
