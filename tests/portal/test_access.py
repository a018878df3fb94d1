"""Who may see what: tokens, the proxy's header, MUNGE, login links and sessions."""

import socket
import time
from urllib.parse import urlsplit

import pytest
from portal_lab import ADMIN, INGEST, PROXY, Portal, bearer, credential, make_report, proxied

pytestmark = pytest.mark.asan
USER_ROUTES = ["runs", "runs?job=2", "jobs", "jobs?job=2", "jobs.csv", "history", "session"]
USER_ROUTES += ["jobs?application=secret-app", "history?account=secret-account"]


def post_two_users(portal, first="alice"):
    portal.post(make_report("own", user=first))
    hidden = {"executable": "secret-app", "account": "secret-account", "ranks": 777}
    portal.post(make_report("secret-run", id="2", user="secret-user", **hidden))


def follow(portal, link):
    """The answer to a login link, and the headers of the session that it began."""
    answer = portal.request("GET", link.removeprefix(portal.url))
    return answer, {"Cookie": answer.headers.get("Set-Cookie", "").split(";")[0]}


def status_of(portal, headers, route="session"):
    return portal.request("GET", f"/api/v1/{route}", headers).status


def test_a_user_learns_nothing_of_another_on_any_route(portal):
    portal.post(make_report("own"))
    before = [portal.request("GET", f"/api/v1/{r}", proxied("alice")) for r in USER_ROUTES]
    post_two_users(portal)
    after = [portal.request("GET", f"/api/v1/{r}", proxied("alice")) for r in USER_ROUTES]
    assert [(a.status, a.body) for a in after] == [(200, a.body) for a in before]
    key = portal.get("runs", job=2)["runs"][0]["key"]
    assert portal.ask("runs/secret-run", "alice").status == 404
    assert portal.ask("runs/secret-run", "alice", key=key).status == 404
    assert portal.ask("runs/own", "alice", key=key).status == 404
    for runs in ("own,secret-run", f"own,secret-run:{key}", f"own,own:{key}"):
        assert portal.ask("compare", "alice", runs=runs).status == 404
    for route in ("runs", "runs/secret-run", "jobs", "jobs.csv", "history"):
        assert portal.ask(route, "alice", user="secret-user").status == 403
    assert [portal.ask(route, "alice").status for route in ("overview", "overview.csv")] == [
        403
    ] * 2
    assert b"secret" not in portal.request("GET", "/metrics").body


def test_a_user_without_jobs_sees_none_and_ownerless_runs_are_for_staff(portal):
    portal.post(make_report("a", user=None))
    portal.post(make_report("b", user=""))
    for viewer in ("bob", "0", "%", "Carol"):
        assert portal.get("jobs", viewer)["jobs"] == portal.get("runs", viewer)["runs"] == []
        assert portal.ask("runs/a", viewer).status == 404
    assert len(portal.get("runs", "carol")["runs"]) == 2


def test_staff_are_named_or_in_a_group(lab):
    with Portal(lab, staff="erin, @nogroup,@no-such-group") as portal:
        post_two_users(portal)
        staff = {
            name: portal.get("session", name)["staff"] for name in ("erin", "nobody", "daemon")
        }
        assert staff == {"erin": True, "nobody": True, "daemon": False}
        assert not portal.get("session", "@nogroup")["staff"]
        assert portal.get("overview", "nobody")["totals"]["jobs"] == 2


def test_only_the_exact_token_passes(portal):
    for wrong in ("", ADMIN[:-1], ADMIN + "0", ADMIN.upper(), ADMIN * 2, PROXY):
        assert status_of(portal, bearer(wrong)) == 401
    assert status_of(portal, {"Authorization": f"bearer  {ADMIN}"}) == 200
    assert status_of(portal, bearer("wrong") | proxied("carol")) == 401
    assert status_of(portal, bearer(INGEST) | proxied("carol")) == 403


def test_the_user_header_counts_only_from_the_proxy(portal):
    assert portal.get("session", "alice") | {"bands": None} == {
        "user": "alice",
        "staff": False,
        "via": "proxy",
        "bands": None,
    }
    assert status_of(portal, {"X-Remote-User": "carol"}) == 401
    assert status_of(portal, proxied("carol") | {"X-Popmeter-Proxy-Secret": INGEST}) == 401
    assert status_of(portal, proxied("")) == 401
    assert status_of(portal, proxied("a" * 300)) == 401
    with socket.create_connection(("127.0.0.1", urlsplit(portal.url).port)) as client:
        client.sendall(
            "GET /api/v1/session HTTP/1.0\r\nX-Remote-User: carol\r\nx-remote-user: alice\r\n"
            f"X-Popmeter-Proxy-Secret: {PROXY}\r\n\r\n".encode()
        )
        assert client.recv(4096).split()[1] == b"401"


def test_the_proxy_is_off_unless_configured(lab):
    portal = Portal(lab)
    del portal.options[-2:]
    with portal:
        assert status_of(portal, proxied("carol")) == 401
        assert status_of(portal, proxied("carol") | {"X-Popmeter-Proxy-Secret": ""}) == 401


def test_munge_proves_who_asks_once(lab, munge):
    def with_munge(text):
        return {"Authorization": f"Munge {text}"}

    with Portal(lab, munge=munge) as portal:
        post_two_users(portal, "daemon")
        good = with_munge(credential(munge, "daemon"))
        answer = portal.request("GET", "/api/v1/runs", good)
        assert [run["run_id"] for run in answer.json["runs"]] == ["own"]
        replayed = portal.request("GET", "/api/v1/runs", good)
        assert (replayed.status, "Replayed" in replayed.json["error"]) == (401, True)
        assert status_of(portal, with_munge(credential(munge, "root")), "overview") == 200
        assert status_of(portal, with_munge(credential(munge, "root", "other-service"))) == 401
        assert status_of(portal, with_munge(credential(munge, 54321))) == 401
        assert status_of(portal, with_munge("MUNGE:nonsense:")) == 401
        posted = portal.request("POST", "/api/v1/runs", with_munge(credential(munge, "root")), "{}")
        assert posted.status == 403


def test_a_login_link_begins_one_session(lab, munge):
    with Portal(lab, munge=munge) as portal:
        post_two_users(portal, "daemon")
        link = portal.login_link("daemon")
        token = link.split("=")[1]
        assert status_of(portal, {"Cookie": f"popmeter_session={token}"}) == 401
        assert status_of(portal, bearer(token)) == 401
        assert portal.request("HEAD", f"/login?token={token}").status == 405

        answer, session = follow(portal, link + "&job=1%0D%0Aa:b&cluster=lab")
        assert (answer.status, answer.headers["Location"]) == (
            303,
            "./?job=1%0D%0Aa%3Ab&cluster=lab",
        )
        assert answer.headers["Set-Cookie"].endswith("; HttpOnly; SameSite=Lax")
        assert status_of(portal, session, "runs/own") == 200
        assert status_of(portal, session, "runs/secret-run") == 404
        assert portal.request("POST", "/api/v1/logins", session).status == 403

        for spent in (link, f"/login?token={INGEST}", "/login?token=" + session["Cookie"][17:]):
            again, _ = follow(portal, spent)
            assert again.headers["Location"] == "./?login=expired"
            assert "Set-Cookie" not in again.headers
        assert portal.request("DELETE", "/api/v1/session", session).status == 204
        assert status_of(portal, session) == 401
    assert token not in portal.log.read_text()


def test_links_and_credentials_expire(lab, munge):
    with Portal(lab, "--link-life", "1", munge=munge) as portal:
        link, old = portal.login_link(), credential(munge, "daemon", "popmeter-portal", "--ttl=1")
        time.sleep(2.05)
        assert follow(portal, link)[0].headers["Location"] == "./?login=expired"
        assert status_of(portal, {"Authorization": f"Munge {old}"}) == 401


def test_one_users_links_crowd_out_only_their_own(lab, munge):
    with Portal(lab, "--url", "https://portal.example/hpc", munge=munge) as portal:
        other = portal.login_link("daemon")
        links = [portal.login_link() for _ in range(17)]
        assert "Set-Cookie" not in follow(portal, links[0])[0].headers
        assert status_of(portal, follow(portal, links[1])[1], "overview") == 200
        assert follow(portal, other)[0].headers["Set-Cookie"].endswith("; Secure")


def test_every_answer_has_the_strict_policy(portal):
    for route in ("/", "/api/v1/jobs", "/healthz", "/no-such-page", "/login?token=x"):
        headers = portal.request("GET", route).headers
        policy = headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and "*" not in policy
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert headers["Referrer-Policy"] == "no-referrer"
    assert portal.ask("jobs").headers["Cache-Control"] == "no-store"
