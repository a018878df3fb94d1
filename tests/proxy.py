"""The shipped nginx example, with only its paths and ports changed, before a real portal."""

import base64
import hashlib
import socket
import subprocess
from contextlib import contextmanager

from lab import TOP, wait_for
from portal_lab import PROXY

MAIN = """daemon off; user root; pid {0}/nginx.pid; error_log {0}/error.log; events {{}}
http {{ access_log off; client_body_temp_path {0}/body; proxy_temp_path {0}/proxy;
        fastcgi_temp_path {0}/f; uwsgi_temp_path {0}/u; scgi_temp_path {0}/s;
        include {0}/site.conf; }}"""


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


@contextmanager
def nginx_before(portal):
    """Gives its port. alice and carol have the password "sesame"."""
    lab = portal.lab
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    write_configuration(lab.folder, port, portal)
    argv = ["/usr/sbin/nginx", "-e", lab.folder / "error.log", "-c", lab.folder / "nginx.conf"]
    with lab.started(argv) as nginx:
        wait_for(lambda: (lab.folder / "nginx.pid").exists() or nginx.poll() is not None)
        assert nginx.poll() is None, nginx.stderr.read()
        yield port
