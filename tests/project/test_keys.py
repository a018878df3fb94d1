"""A mistyped key would read as "not measured", so each key in the source is held to the schema.

A variable that is named for a part of a report, such as `report` or `region`, must be read by that
part's own keys. Any other must be read by a key of the schema, or by one that the source writes
into some other document, such as a comparison or a row for printing.
"""

import json
import re

import pytest
from lab import TESTS, TOP
from made_reports import flat

SOURCES = {
    path.relative_to(TOP): path.read_text()
    for folder in ("reporter", "spank")
    for path in (TOP / folder).rglob("*.c")
}
# Where in a report the value of each such variable stands.
VARIABLES = {
    "report": "",
    "pm_report_global(report)": "regions.",
    "global": "regions.",
    "profile": "profile.",
    "trace": "trace.",
    "placement": "placement.",
    "topology": "topology.",
}
KEY = r'"([\w.]+)"'
ACCESS = re.compile(
    r"\b(?:pm_json_\w+|json_object_(?:get|del|set\w*)|figure|count_at)"
    rf"\(\s*((?:[^(),\"]|\([^()]*\))+),\s*{KEY}"
)
# Keys in the rows of tables: of printed columns, of fold rules and of sort orders.
LISTED = re.compile(rf"{KEY},\s*PM_(?:CELL|FOLD)_|compare_down\(\w, \w, {KEY}, {KEY}")
WRITTEN = re.compile(
    rf"json_pack\((.*?)\);|(?:pm_json_set|json_object_set\w*)\([^;]+?,\s*{KEY}", re.S
)


def paths_of(schema, node, front=""):
    node = schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
    if "items" in node:
        yield from paths_of(schema, node["items"], front)
    for key, child in node.get("properties", {}).items():
        yield front + key
        yield from paths_of(schema, child, f"{front}{key}.")


@pytest.fixture(scope="module")
def paths(prefix):
    schema = json.loads((prefix / "share/popmeter/report.schema.json").read_text())
    return set(paths_of(schema, schema))


def wrong_keys(text, paths, written):
    tails = {path.split(".", cut)[-1] for path in paths for cut in range(path.count(".") + 1)}
    roots = {path.partition(".")[0] for path in paths if "." in path}
    used = ACCESS.findall(text) + [
        ("", key) for keys in LISTED.findall(text) for key in keys if key
    ]
    # A path that starts at a report's root is checked wherever it stands, unless it names a file.
    text = re.sub(r'"(trace\.(prv|pcf|row|def|otf2|json)|timeline\.jsonl)"', "", text)
    used += [
        ("", key) for key in re.findall(r'"(\w+\.[\w.]+)"', text) if key.split(".")[0] in roots
    ]
    for variable, key in used:
        if variable in VARIABLES:
            known = VARIABLES[variable] + key in paths
        else:
            known = (
                key in tails or set(key.split(".")) <= written and key.split(".")[0] not in roots
            )
        if not known:
            yield key


@pytest.fixture(scope="module")
def written():
    found = [match for text in SOURCES.values() for match in WRITTEN.findall(text)]
    keys = {word for packed, key in found for word in [*re.findall(KEY, packed), *key.split(".")]}
    # The portal's rows are keyed by the names of SQL's columns.
    return keys | {name for text in SOURCES.values() for name in re.findall(r" AS (\w+)", text)}


def test_the_source_uses_only_keys_that_exist(paths, written):
    assert sum(len(ACCESS.findall(text)) for text in SOURCES.values()) > 500
    found = {
        (str(f), key) for f, text in SOURCES.items() for key in wrong_keys(text, paths, written)
    }
    assert not found, "\n".join(map(" ".join, sorted(found)))


@pytest.mark.parametrize(
    "code",
    [
        'pm_json_number(report, "rankz")',
        'pm_json_number(report, "elapsed_s")',
        'pm_json_number(pm_report_global(report), "useful_s.maximum")',
        'json_object_get(json_array_get(rows, i), "usefull_s")',
        'pm_json_set(report, "verdikt", value)',
        '{"Time", "tme_s", PM_CELL_SECONDS}',
        '{"resources.user_seconds", 1e-6}',
    ],
)
def test_a_wrong_key_is_found(paths, written, code):
    assert len(set(wrong_keys(code, paths, written))) == 1


@pytest.mark.parametrize("mpi", ["mpich"])
def test_a_real_report_has_only_the_keys_of_the_schema(lab, mpi, patterns, paths):
    argv = ["mpiexec.mpich", "-n", 2, patterns, "imbalanced", 12]
    reports = [lab.monitored(argv, "--profile", "--trace", "trace").report]
    reports.append(json.loads((TESTS / "samples/finished-n0.json").read_text()))
    found = {re.sub(r"/\d+\b", "", leaf) for report in reports for leaf in flat(report)}
    assert len(found) > 200
    assert {leaf[1:].replace("/", ".") for leaf in found} - paths == set()
