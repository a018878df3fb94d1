"""Reading reports: old ones, re-saved ones, broken ones and random ones."""

import copy
import json
import random

import pytest
from lab import TESTS

SAMPLES = sorted((TESTS / "samples").glob("*.json"))


@pytest.mark.asan
@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_stored_samples_load_for_ever(reporter, validator, path):
    stored = json.loads(path.read_text())
    validator.validate(stored)
    loaded = reporter.json(path)
    validator.validate(loaded)
    assert loaded["regions"][0]["efficiency"] == pytest.approx(stored["regions"][0]["efficiency"])
    assert loaded.get("started_unix_s") == pytest.approx(stored.get("started_unix_s"), abs=1e-3)
    assert reporter.json(loaded) == loaded
    assert "Parallel efficiency" in reporter.text("--full", path)


def test_a_file_saved_on_windows_gives_the_same(reporter):
    report = reporter.sample("complete")
    saved = "\ufeff\n" + json.dumps(report, indent="\t", sort_keys=True) + "\n\n"
    assert reporter.text("--full", saved.replace("\n", "\r\n").encode()) == reporter.text(
        "--full", report
    )


@pytest.mark.parametrize("words", ["--full", "--format folded", "--format csv --table sites"])
def test_whole_numbers_written_with_a_point_give_the_same(reporter, words):
    report = reporter.sample("profiled")
    pointed = json.loads(json.dumps(report), parse_int=float)
    assert reporter.text(*words.split(), pointed) == reporter.text(*words.split(), report)


def test_a_file_cut_anywhere_is_called_truncated(reporter):
    report = {"executable": "größe\n", "spawned": False, "url": None, "cores": 2e21}
    whole = json.dumps(report | reporter.sample("minimal"), ensure_ascii=False).encode()
    for size in [*range(1, 90), *range(90, len(whole), 23), len(whole) - 1]:
        assert "truncated" in reporter.refusal(whole[:size]), whole[:size]


@pytest.mark.asan
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\x7fELF\0\0", "not JSON"),
        ('{"schema": 1}'.encode("utf-16"), "UTF-8"),
        (b"@ mpiP\n", "not a popmeter report"),
        (b"[1, 2]", "not a JSON object"),
        (b'{"name": "package"}', 'no "schema"'),
        (b'{"dlbVersion": "3.5"}', "TALP"),
        (b'{"schema": 2, "regions": 7}', "newer popmeter"),
        (b'{"schema": 1,\n"ranks" 2, "nodes": 1}', "line 2"),
        (b'{"schema": 1, "schema": 1}\n', "duplicate"),
        (b'{"schema": 1}\n{"schema": 1}\n', "more text follows"),
        (b"[" * 100000, "too deep"),
        (b"[" + b"{}," * 100000 + b"{}]", "too many values"),
        (b"{" + b" " * (5 << 20) + b"}", "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_foreign_and_broken_files_get_their_cause(reporter, content, cause):
    message = reporter.refusal(content)
    assert cause in message
    assert ".json: " in message and message.count("\n") == 1


def test_an_invalid_value_is_named_by_its_place(reporter):
    report = reporter.sample("complete")
    assert "run_id must match" in reporter.refusal(report | {"run_id": "../x"})
    assert "ranks must be an integer, not a string" in reporter.refusal(report | {"ranks": "8"})
    assert "coverage.ranks is more than ranks" in reporter.refusal(report | {"ranks": 4})
    assert '"Global"' in reporter.refusal(report | {"regions": report["regions"][1:]})
    report["regions"][1]["efficiency"]["parallel"] = 1.5
    assert "regions[1].efficiency.parallel is 1.5, out of the range" in reporter.refusal(report)


def test_mistakes_on_the_command_line(reporter):
    report = reporter.sample("minimal")
    assert "missing.json: No such file" in reporter.refusal("missing.json")
    assert "Is a directory" in reporter.refusal(".")
    assert "standard input: empty" in reporter.refusal("-")
    assert "FILE|JOBID" in reporter.refusal(status=2)
    assert "choose from: text, json" in reporter.refusal("--format", "xml", report, status=2)
    assert "choose from: regions" in reporter.refusal("--table", "nothing", report)
    with open("/dev/full", "w") as full:
        done = reporter.run(report, stdout=full)
    assert done.returncode == 1 and b"No space left" in done.stderr


def test_output_file_is_whole_or_untouched(reporter):
    report, output = reporter.sample("minimal"), reporter.folder / "out"
    assert reporter.text("--format", "CSV", "--output", output, report) == ""
    assert output.read_text() == reporter.text("--format", "csv", report)
    reporter.refusal("--table", "nothing", "--output", output, report)
    assert output.read_text() == reporter.text("--format", "csv", report)


def test_long_names_cannot_push_a_report_past_2_mib(reporter, validator):
    report = reporter.sample("complete")
    report["sites"] = [
        report["sites"][0] | {"line": n, "function": "f" * 3000} for n in range(1024)
    ]
    text = reporter.text("--format", "json", report)
    written = json.loads(text)
    assert len(text) < 2 << 20
    assert written["monitor"]["dropped"]["report_rows"] == 1024 - len(written["sites"]) > 0
    validator.validate(written)


def places(value, path=()):
    if isinstance(value, (dict, list)):
        for key in list(value) if isinstance(value, dict) else range(min(2, len(value))):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def mutants(report, count, seed):
    values = [None, 0, 1, -1, 0.5, 1e-300, 2**31 - 1, 1e9, 1e17, 1e300, "", "x" * 300, [], {}, True]
    chooser, everywhere = random.Random(seed), list(places(report))
    for _ in range(count):
        mutant = parent = copy.deepcopy(report)
        *path, last = chooser.choice(everywhere)
        for key in path:
            parent = parent[key]
        if chooser.random() < 0.2:
            del parent[last]
        else:
            parent[last] = chooser.choice(values)
        yield mutant


def test_the_reader_accepts_what_the_schema_accepts(reporter, validator):
    beyond_schema = (b"Global", b"is more than")
    for mutant in mutants(reporter.sample("partial-n1") | {"verdict": "."}, 150, seed=1):
        done = reporter.run(mutant)
        if not any(word in done.stderr for word in beyond_schema):
            assert done.returncode == (0 if validator.is_valid(mutant) else 1), done.stderr


@pytest.mark.asan
def test_any_accepted_report_renders_and_merges(reporter):
    other, accepted = reporter.sample("partial-n2"), 0
    for mutant in mutants(reporter.sample("partial-n1"), 60, seed=2):
        path = reporter.save(mutant)
        done = reporter.run("--full", path)
        assert done.returncode in (0, 1) and b"Sanitizer" not in done.stderr, done.stderr
        if done.returncode == 0:
            accepted += 1
            assert reporter.text("--format", "mpip", path).startswith("@ mpiP")
            assert "Global" in json.loads(reporter.text("--format", "talp", path))["Application"]
            if mutant["ranks"] == other["ranks"]:
                assert reporter.text("--full", reporter.json(path, other))
    assert accepted > 15
