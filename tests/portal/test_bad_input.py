"""Bodies, queries and clients that are at fault get a clear refusal, and the portal goes on."""

import json
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pytest
from lab import wait_for
from portal_lab import ADMIN, INGEST, Portal, bearer, make_report, sample

pytestmark = pytest.mark.asan
POST = f"POST /api/v1/runs HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {INGEST}\r\n"
GOOD = json.dumps(make_report("a")).encode()


def connect(portal):
    return socket.create_connection(("127.0.0.1", urlsplit(portal.url).port), timeout=30)


def test_a_bad_body_is_refused_with_its_cause(portal):
    cases = [
        (b"", "empty"),
        (b"<html>", "not JSON"),
        (GOOD[:-20], "truncated"),
        (GOOD + b"{}", "more text"),
        (GOOD.replace(b"alice", b"al\xffce"), "JSON"),
        (GOOD.replace(b"alice", b"alice\\u0000x"), "zero byte"),
        (GOOD.replace(b'"user"', b'"user": "bob", "user"'), "duplicate"),
        (GOOD.replace(b"3600.0,", b"1e999,"), "overflow"),
        (GOOD.decode().encode("utf-16"), "UTF-8"),
        (b"[" * 100_000, "too deep"),
        (b"[" + b"{}," * 1_000_000 + b"{}]", "too many values"),
        (b"[]", "object"),
        (make_report("a") | {"schema": 2}, "schema"),
        (make_report("../a"), "run_id"),
        (make_report("a", status="done"), "status"),
        (make_report("a", ranks=0), "ranks"),
        (make_report("a", ranks=2**40), "ranks"),
        (make_report("a", parallel=1.5), "parallel"),
        (make_report("a", elapsed=-1), "elapsed_s"),
        (make_report("a", user=5), "user"),
        (make_report("a", user="ü" * 5000), "user"),
        (make_report("a") | {"regions": []}, "regions"),
    ]
    for body, cause in cases:
        answer = portal.send(body)
        assert (answer.status, cause in answer.json["error"]) == (400, True), answer.body
    packed = portal.request(
        "POST", "/api/v1/runs", bearer(INGEST) | {"Content-Encoding": "gzip"}, "x"
    )
    assert (packed.status, "Content-Encoding" in packed.json["error"]) == (400, True)
    assert portal.get("runs")["runs"] == []


def test_a_fault_inside_a_table_is_refused_too(portal):
    """Tables take a path of their own."""
    row = b'"calls": [{"name": "MPI_Send", "count": 1, "time_s": 0.5, "bytes": 0, "x": [7]}], '
    good = GOOD.replace(b'"ranks"', row + b'"ranks"', 1)
    numbers = (b"07", b"7.", b".7", b"7e", b"+7", b"-", b"0x7", b"1e999", b"9" * 19, b"NaN", b"tru")
    strings = (b'"\\x"', b'"\\ud800"', b'"\\u0000"', b'"\xc0\x80"', b'"\t"', b'"\0"', b'"\\"')
    shapes = (b"7,", b",7", b"7 7", b'{"a": 1,}', b'{"a": 1, "\\u0061": 2}', b"[" * 29 + b"]" * 29)
    changes = [(b"[7]", b"[%s]" % text) for text in (*numbers, *strings, *shapes)]
    changes += [(b'"x"', b'"count"'), (b'"count": 1', b'"count": 1.5'), (b"0.5, ", b"-0.5, ")]
    changes += [(b'"name": "MPI_Send", ', b""), (b"MPI_Send", b"M" * 5000), (row, row + row)]
    changes += [(b"[7]", b"[" + b"[]," * 80_000 + b"7]"), (b'"MPI_Send"', b"[]")]
    for old, new in changes:
        assert portal.send(good.replace(old, new, 1)).status == 400, new[:50]
    assert portal.send(good + b"\0").status == 400
    assert portal.post(good.replace(b"[7]", '[-0.0e+1, "\\"é\\u00e9", {}]'.encode())) == "created"
    assert portal.get("runs/a")["calls"][0]["x"] == [0, '"éé', {}]


def test_a_report_as_an_editor_saves_it_is_the_same_report(portal):
    portal.post(sample("minimal"))
    saved = "\ufeff\r\n" + json.dumps(sample("minimal"), indent=4).replace("\n", "\r\n") + "\r\n"
    assert portal.post(saved.encode()) == "unchanged"
    assert portal.post(saved.replace("minimal", "other").encode()) == "created"
    assert portal.get("runs/other")["ranks"] == 2


def test_the_size_limit(portal):
    assert portal.send(GOOD.ljust(4 << 20)).status == 201
    assert portal.get("runs/a")["run_id"] == "a"
    for size in ((4 << 20) + 1, 24 << 20):
        answer = portal.send(GOOD.ljust(size))
        assert (answer.status, "4 MiB" in answer.json["error"]) == (413, True)
    chunks = iter([GOOD] + [b" " * (1 << 20)] * 5)
    assert portal.request("POST", "/api/v1/runs", bearer(INGEST), chunks).status == 413
    chunks = iter([GOOD[:9], GOOD[9:]])
    assert portal.request("POST", "/api/v1/runs", bearer(INGEST), chunks).status == 200


def test_a_refusal_does_not_wait_for_the_body(portal):
    wrong_token = POST.replace(INGEST, "x") + "Content-Length: 100"
    for head, status in ((POST + f"Content-Length: {10**12}", b"413"), (wrong_token, b"401")):
        with connect(portal) as client:
            client.sendall(head.encode() + b"\r\n\r\n")
            assert client.recv(4096).split()[1] == status


@pytest.mark.tsan
def test_large_bodies_wait_their_turn_and_leave_room_for_small_ones(portal):
    with ExitStack() as stack:
        for _ in range(8):
            client = stack.enter_context(connect(portal))
            client.sendall(f"{POST}Content-Length: {4 << 20}\r\n\r\n".encode() + b" " * (3 << 20))
        with ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(portal.send, [GOOD.ljust(4 << 20)] * 4))
        refused = [answer for answer in answers if answer.status == 503]
        assert refused and all(answer.headers["Retry-After"] for answer in refused)
        assert portal.post(make_report("small")) == "created"
    wait_for(lambda: portal.send(GOOD.ljust(4 << 20)).status < 300)


def test_a_bad_query_is_refused_with_its_name(portal):
    queries = ["from=yesterday", "to=2026-02-30", "from=1/2/2026", "to=1950-01-01", "usr=bob"]
    queries += ["user=a&user=b", "user=alice%00x", "min_efficiency=60", "limit=1e3", "sort=1;--"]
    for query in queries:
        answer = portal.request("GET", f"/api/v1/jobs?{query}", bearer(ADMIN))
        assert (answer.status, query.split("=")[0] in answer.json["error"]) == (400, True)
    assert portal.request("GET", "/api/v1/jobs?%ff=1", bearer(ADMIN)).status == 400
    assert portal.request("GET", "/api/v1/runs/%ff%fe", bearer(ADMIN)).status == 404
    assert portal.request("GET", "/api/v1/jobs?user=&from=&", bearer(ADMIN)).status == 200


def test_what_is_not_http_harms_nothing(portal):
    texts = ["\0\xff" * 500 + "\r\n\r\n", "GET /" + "a" * 100_000, POST + "X: y\r\n" * 10_000]
    texts += [
        POST + "Content-Length: -1\r\n\r\n",
        POST + "Transfer-Encoding: chunked\r\n\r\nzz\r\n",
    ]
    texts += [f"{POST}Content-Length: {len(GOOD) + 1}\r\n\r\n{GOOD.decode()}"]
    for text in texts:
        with connect(portal) as client, suppress(ConnectionError):
            client.sendall(text.encode("latin-1"))
            with suppress(OSError):  # ENOTCONN, if the portal has hung up already
                client.shutdown(socket.SHUT_WR)
            assert not client.recv(4096).startswith(b"HTTP/1.1 2")
    assert portal.get("runs")["runs"] == []


@pytest.mark.tsan
def test_silent_and_trickling_clients_time_out(lab):
    with Portal(lab, "--timeout", "1") as portal, ExitStack() as stack:
        silent, headers, body = (stack.enter_context(connect(portal)) for _ in range(3))
        headers.sendall(POST.encode() + b"X-Slow: ")
        body.sendall(POST.encode() + b"Content-Length: 100000\r\n\r\n")

        def all_are_closed():
            for client in (headers, body):
                with suppress(ConnectionError):
                    client.send(b" ")
            return len(select.select([silent, headers, body], [], [], 0)[0]) == 3

        wait_for(all_are_closed)
        assert silent.recv(1) == b""


def test_idle_connections_cannot_shut_others_out(lab):
    with Portal(lab, "--timeout", "600") as portal, ExitStack() as stack:
        for number in range(700):
            stack.enter_context(connect(portal)).sendall(b"GET / HT")
            if number % 100 == 99:
                assert portal.post(make_report(f"r{number}")) == "created"
