"""The shipped nginx example, with only its paths and ports changed, before a real portal."""

import base64
import hashlib
import http.client
import json
import socket
import ssl
import subprocess

import pytest
from lab import TOP, wait_for
from portal_lab import ADMIN, INGEST, PROXY, Portal, bearer, make_report

MAIN = """daemon off; user root; pid {0}/nginx.pid; error_log {0}/error.log; events {{}}
http {{ access_log off; client_body_temp_path {0}/body; proxy_temp_path {0}/proxy;
        fastcgi_temp_path {0}/f; uwsgi_temp_path {0}/u; scgi_temp_path {0}/s;
        include {0}/site.conf; }}"""


def password(user, word="sesame"):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{word}".encode()).decode()}


def write_configuration(folder, port, portal):
    key = [
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-keyout",
        "portal.key",
    ]
    name = ["-subj", "/CN=portal", "-addext", "subjectAltName=IP:127.0.0.1"]
    argv = ["openssl", "req", "-x509", *key, *name, "-out", "portal.crt"]
    subprocess.run(argv, cwd=folder, check=True, capture_output=True)
    digest = base64.b64encode(hashlib.sha1(b"sesame").digest()).decode()
    (folder / "htpasswd").write_text(f"alice:{{SHA}}{digest}\ncarol:{{SHA}}{digest}\n")
    (folder / "nginx-secret.conf").write_text(f'set $popmeter_secret "{PROXY}";\n')
    site = (TOP / "contrib/nginx/popmeter.conf").read_text()
    site = site.replace("/etc/popmeter", str(folder)).replace("/var/log/nginx", str(folder))
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}")
    (folder / "site.conf").write_text(site.replace("http://127.0.0.1:8642", portal.url))
    (folder / "nginx.conf").write_text(MAIN.format(folder))


@pytest.fixture
def site(lab, munge):
    """The portal, the base address that nginx gives it, and a function to ask there."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def ask(route, headers=None, body=None):
        trust = ssl.create_default_context(cafile=lab.folder / "portal.crt")
        connection = http.client.HTTPSConnection("127.0.0.1", port, context=trust, timeout=60)
        connection.request("POST" if body else "GET", f"/popmeter/{route}", body, headers or {})
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    with Portal(lab, munge=munge) as portal:
        write_configuration(lab.folder, port, portal)
        argv = ["/usr/sbin/nginx", "-e", lab.folder / "error.log", "-c", lab.folder / "nginx.conf"]
        with lab.started(argv) as nginx:
            wait_for(lambda: (lab.folder / "nginx.pid").exists() or nginx.poll() is not None)
            assert nginx.poll() is None, nginx.stderr.read()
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
