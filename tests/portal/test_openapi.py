"""Holds the server to the installed openapi.yaml, and that file to the server."""

import json
import re
import subprocess

import jsonschema
import pytest
import yaml
from lab import TOP
from portal_lab import ADMIN, INGEST, bearer, make_record, make_report, proxied, sample

pytestmark = pytest.mark.asan
NEEDED = {"compareRuns": "runs=one,two", "logIn": "token=x"}
VALUES = {"from": "2026-01-01", "to": "1900000000", "user": "alice", "runs": "one,two"}


@pytest.fixture(scope="module")
def spec(prefix):
    def resolved(node):
        if isinstance(node, list):
            return [resolved(child) for child in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            _, _, kind, name = node["$ref"].split("/")
            return resolved(document["components"][kind][name])
        return {key: resolved(child) for key, child in node.items()}

    document = yaml.safe_load((prefix / "share/popmeter/openapi.yaml").read_text())
    return resolved(document)


@pytest.fixture
def filled(portal):
    portal.post(make_report("one", array_id=7, array_task=3))
    portal.post(make_report("two", id=None, cluster=None, ranks=8, status="running"))
    portal.post(make_report("three", id="3", parallel=None, account=None, executable=None))
    portal.post(make_record(slurm={}))
    portal.post(make_record(slurm={}, id="40"))
    for name in ("complete", "minimal", "partial-n1", "partial-n2"):
        portal.post(sample(name))
    return portal


def operations(spec):
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), path, operation


def call(portal, method, path, operation, headers, query="", body=None):
    """Makes a request, and checks the answer against what the file says of its status."""
    needed = NEEDED.get(operation["operationId"], "")
    if needed and not query.startswith(needed.split("=")[0]):
        query = f"{needed}&{query}"
    if "requestBody" in operation and body is None:
        body = json.dumps(make_record() if "jobs" in path else make_report("posted"))
    path = path.format(run_id="one", id="1")
    answer = portal.request(method, f"{path}?{query}", headers, body)
    described = operation["responses"][str(answer.status)]
    if "content" not in described:
        assert not answer.body
        return answer.status
    kind = answer.headers["Content-Type"].split(";")[0]
    value = answer.json if kind == "application/json" else answer.body.decode()
    jsonschema.Draft202012Validator(described["content"][kind]["schema"]).validate(value)
    return answer.status


def test_the_file_and_the_server_have_the_same_routes_and_parameters(spec, portal):
    table = re.findall(
        r'\{"([A-Z]+)",\s+"(/[^"]*)"', (TOP / "reporter/portal/routes.c").read_text()
    )
    described = {(m, path.format(run_id="*", id="*")) for m, path, _ in operations(spec)}
    assert set(table) == described | {("GET", "/"), ("GET", "/assets/*")}
    for method, path, operation in operations(spec):
        if path in ("/healthz", "/metrics"):
            continue
        token = INGEST if "requestBody" in operation else ADMIN
        refusal = portal.request(method, path + "?zzz=1", bearer(token)).json["error"]
        names = {p["name"] for p in operation.get("parameters", []) if p["in"] == "query"}
        assert set(refusal.split("takes: ")[1].split()) == (names or {"none"})


def test_every_route_answers_every_role_as_described(spec, filled):
    for method, path, operation in operations(spec):
        roles = [{}, bearer("wrong"), bearer(INGEST), proxied("alice"), bearer(ADMIN)]
        statuses = [call(filled, method, path, operation, headers) for headers in roles]
        got = [status if status >= 400 else "yes" for status in statuses]
        if operation.get("security") == []:
            assert got == ["yes"] * 5, path
        elif "requestBody" in operation:
            assert got == [401, 401, "yes", 403, 403]
        else:
            user = 403 if re.search("overview|nodes|logins", path) else "yes"
            assert got == [401, 401, 403, user, "yes"], path


def test_parameters_take_the_described_values_and_no_others(spec, filled):
    for method, path, operation in operations(spec):
        for parameter in operation.get("parameters", []):
            name, schema = parameter["name"], parameter["schema"]
            good, bad = [VALUES.get(name, "1")], []
            if "enum" in schema:
                good, bad = schema["enum"], ["sideways"]
            elif schema["type"] != "string":
                good, bad = [schema.get("minimum", 1), schema.get("maximum", 1)], ["x", "nan", -1]
                bad += [schema["maximum"] + 1] if "maximum" in schema else []
            for value in good + bad if parameter["in"] == "query" else []:
                status = call(filled, method, path, operation, bearer(ADMIN), f"{name}={value}")
                assert (status == 400) == (value in bad), f"{path}?{name}={value}"


def test_the_answers_to_posts_are_as_described(spec, portal):
    operation = spec["paths"]["/api/v1/runs"]["post"]
    schema = operation["requestBody"]["content"]["application/json"]["schema"]
    for name in ("complete", "minimal", "partial-n1"):
        jsonschema.validate(sample(name), schema)
    bodies = [json.dumps(sample("minimal"))] * 2 + [" " * (5 << 20)]
    for key in schema["required"]:
        bodies.append(json.dumps({k: v for k, v in sample("minimal").items() if k != key}))
    got = [call(portal, "POST", "/api/v1/runs", operation, bearer(INGEST), body=b) for b in bodies]
    assert got == [201, 200, 413] + [400] * len(schema["required"])


def test_other_routes_and_methods_are_refused(portal):
    for route in ("/api/v2/runs", "/api/v1/runs/", "/api/v1/runs/a/b", "/assets/../portal.db"):
        assert portal.request("GET", route, bearer(ADMIN)).status == 404
    answer = portal.request("PUT", "/api/v1/runs", bearer(INGEST), "{}")
    assert (answer.status, answer.headers["Allow"]) == (405, "POST, GET")


def test_the_page_is_cached_by_its_etag(portal):
    page = portal.request("GET", "/?job=1")
    assert (page.status, page.headers["Content-Type"].split(";")[0]) == (200, "text/html")
    assert portal.request("GET", "/", {"If-None-Match": page.headers["ETag"]}).status == 304
    assert portal.request("HEAD", "/").status == 200


def test_metrics_pass_promtool_and_no_request_adds_a_label(portal):
    def series():
        text = portal.request("GET", "/metrics").body.decode()
        subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
        return dict(line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")

    def traffic(name):
        portal.post(make_report(name, user=name))
        portal.ask(f"runs/{name}", name)
        portal.request(name.upper(), f"/{name}")
        portal.request("GET", "/metrics")

    traffic("first")
    before = series()
    traffic("second")
    after = series()
    assert after.keys() == before.keys()
    assert after["popmeter_jobs"] == after['popmeter_reports_total{result="created"}'] == "2"
    assert after['popmeter_http_requests_total{route="unknown",code="4xx"}'] == "2"
