"""popmeter send, against an endpoint that is not popmeter's portal."""

import json
import os
import shutil
import subprocess
import time
from contextlib import ExitStack
from email.utils import formatdate

import pytest
from endpoint import Endpoint
from lab import TESTS, wait_for
from portal_lab import INGEST, Portal, make_record

SAMPLE = TESTS / "samples/complete.json"


class Site:
    def __init__(self, lab, stack):
        self.lab, self.stack = lab, stack
        self.spool, self.config = lab.folder / "spool", lab.folder / "popmeter.conf"
        self.reserve = lab.folder / "run/spool"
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
            f"[slurm]\nspool = {self.spool}\nrun_dir = {self.reserve.parent}\n"
            f"[portal]\ntoken_file = {self.token}\n{keys}"
        )

    def queue(self, *names, spool=None):
        for name in names:
            report = json.loads(SAMPLE.read_text()) | {"run_id": name}
            path = (spool or self.spool) / f"queue/7-{name}.json"
            path.write_text(json.dumps(report))
            os.utime(path, ns=(time.time_ns(),) * 2)  # the kernel's own file times are coarse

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
def test_a_post_is_a_failure_only_once_its_sender_has_died(site):
    site.queue("a")
    site.endpoint.answer("stall")
    with site.lab.started([site.lab.command, "send", "--config", site.config], no_proxy="*"):
        wait_for(site.endpoint.requests)
        during = site.send("--status").stdout
    assert "Waiting: 1" in during and "Failures" not in during
    assert "Failures in a row: 1" in site.send("--status").stdout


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


@pytest.mark.asan
@pytest.mark.parametrize("key", ["url", "post_url"])
@pytest.mark.parametrize(
    "page",
    ["\ufeff\n<!DOCTYPE html>\n" + 9000 * "x", "<HTML lang=en>Log in", "Back soon.<br/>"],
    ids=["doctype", "html", "fragment"],
)
def test_a_web_page_in_the_portals_place_deletes_nothing(site, key, page):
    site.configure(**{key: f"http://127.0.0.1:{site.endpoint.port()}"})
    site.queue("a")
    site.endpoint.answer("200", page)
    assert (site.send().status, site.waiting(), site.send(SAMPLE).status) == (1, 1, 1)
    assert "answered 200 with a web page" in site.send("--status").stdout


@pytest.mark.parametrize(
    ("status", "body"),
    [
        ("200", ""),
        ("200", "ok"),
        ("200", '{"name": "<html>"}'),
        ("200", "<?xml version='1.0'?><path>stored</path>"),
        ("201", "<html>Created</html>"),
        ("204", ""),
    ],
)
def test_a_sites_own_receiver_needs_no_receipt(site, status, body):
    site.queue("a", "b")
    site.endpoint.answer(status, body)
    assert (site.send().status, site.waiting()) == (0, 0)


@pytest.mark.asan
@pytest.mark.parametrize("body", ["", "OK", '{"status": "ok"}'])
def test_where_the_portal_has_answered_only_its_receipt_counts(unserved, body):
    site = unserved
    site.token.write_text(INGEST)
    with Portal(site.lab) as portal:
        address = portal.url
        site.configure(url=address)
        site.send("--status")
        site.queue("a")
        assert site.send().status == 0
    site.stack.enter_context(site.lab.started(site.endpoint.command(address.split(":")[-1])))
    site.endpoint.port()
    site.endpoint.answer("200", body)
    site.queue("b")
    assert "without the portal's receipt" in site.send().stderr and site.waiting() == 1
    site.configure(post_url=f"{address}/own")
    assert (site.send().status, site.waiting()) == (0, 0)


@pytest.mark.asan
def test_the_reserve_is_posted_and_counted_with_the_spool(site):
    site.reserve.parent.mkdir(0o711)
    site.reserve.mkdir(0o755)
    site.send("--status")
    site.queue("a")
    site.queue("b", spool=site.reserve)
    site.queue("c")
    for spool in (site.spool, site.reserve):
        (spool / "state/dropped.log").write_text("a line\n")
    status = site.send("--status").stdout
    assert "Waiting: 3" in status and f"1 in {site.reserve}" in status and "Dropped: 2" in status
    site.endpoint.answer("400")
    site.send()
    assert [request["report"]["run_id"] for request in site.endpoint.requests()] == ["a", "b", "c"]
    assert "Refused: 3" in site.send("--status").stdout
    site.endpoint.answer("201")
    assert site.send("--retry-refused").stdout == "Posted 3 reports.\n"


def test_a_reserve_that_any_user_could_have_made_is_not_posted(site):
    (site.reserve / "queue").mkdir(parents=True)
    site.reserve.parent.chmod(0o1777)
    site.queue("forged", spool=site.reserve)
    assert (site.send().status, site.endpoint.requests()) == (0, [])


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


@pytest.mark.asan
@pytest.mark.parametrize("status", ["404", "405"])
def test_a_receiver_that_takes_no_records_of_jobs_holds_up_nothing(site, status):
    (site.spool / "queue/7-1-n1.job").write_text(json.dumps(make_record()))
    site.endpoint.answer(status)
    assert site.send().status == 0
    told = site.send("--status")
    assert told.status == 0 and "Refused: 1" in told.stdout and "upgrade the portal" in told.stdout
    site.endpoint.answer("201")
    assert site.send("--retry-refused").status == 0
    assert [post["report"] for post in site.endpoint.requests(of_jobs=True)] == [make_record()] * 2
