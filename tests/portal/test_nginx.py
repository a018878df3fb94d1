"""Who gets through the shipped nginx example."""

import base64
import http.client
import json
import ssl

import pytest
from lab import wait_for
from portal_lab import ADMIN, INGEST, Portal, bearer, make_report
from proxy import nginx_before


def password(user, word="sesame"):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{word}".encode()).decode()}


@pytest.fixture
def site(lab, munge):
    """The portal, the base address that nginx gives it, and a function to ask there."""

    def ask(route, headers=None, body=None):
        trust = ssl.create_default_context(cafile=lab.folder / "portal.crt")
        connection = http.client.HTTPSConnection("127.0.0.1", port, context=trust, timeout=60)
        connection.request("POST" if body else "GET", f"/popmeter/{route}", body, headers or {})
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    with Portal(lab, munge=munge) as portal, nginx_before(portal) as port:
        yield portal, f"https://127.0.0.1:{port}/popmeter", ask


def test_browsers_get_the_identity_that_nginx_checked(site):
    portal, _, ask = site
    portal.post(make_report("own"))
    portal.post(make_report("other", id="2", user="bob"))
    claim = {"X-Remote-User": "carol", "X-Popmeter-Proxy-Secret": "mine"}
    assert json.loads(ask("api/v1/session", password("alice") | claim).body)["user"] == "alice"
    assert ask("api/v1/runs/own", password("alice")).status == 200
    assert ask("api/v1/runs/other", password("alice") | claim).status == 404
    assert ask("api/v1/runs/other", password("carol")).status == 200
    for headers in ({}, claim, password("carol", "wrong"), bearer("wrong") | claim):
        assert ask("api/v1/runs", headers).status == 401
    assert "default-src 'none'" in ask("", password("alice")).headers["Content-Security-Policy"]
    assert (ask("healthz").status, ask("metrics", bearer(ADMIN)).status) == (200, 403)


def test_senders_and_command_lines_pass_through(lab, munge, site):
    _, url, ask = site
    large = json.dumps(make_report("a", user="root")).ljust(3 << 20)
    assert ask("api/v1/runs", bearer(INGEST), large).status == 201
    assert ask("api/v1/runs", bearer(INGEST)).status == 403
    config = lab.folder / "client.conf"
    config.write_text(
        f"[portal]\nurl = {url}\nmunge_socket = {munge}\nca_file = {lab.folder}/portal.crt\n"
    )
    run = lab.popmeter("report", "1", "--format", "json", "--config", config)
    assert json.loads(run.stdout)["run_id"] == "a", run.stderr
    link = lab.popmeter("report", "1", "--login", "--config", config).stdout.strip()
    answer = ask(link.removeprefix(url + "/"))
    assert (answer.status, answer.headers["Location"]) == (303, "./?job=1")
    assert answer.headers["Set-Cookie"].endswith("; Secure")
    wait_for(lambda: "/popmeter/login 303" in (lab.folder / "popmeter.log").read_text())
    assert "token=" not in (lab.folder / "popmeter.log").read_text()
