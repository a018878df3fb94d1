"""The folded stacks and TAU files of a stored report."""

import json
import re

import pytest
from lab import TESTS

pytestmark = pytest.mark.asan
SAMPLE = TESTS / "samples/profiled.json"
TAU_ROW = re.compile(r'"([^"]+)" (\d+) (\d+) (\d+) (\d+) 0 GROUP="\w+"')


def changed(lab, change):
    report = json.loads(SAMPLE.read_text())
    change(report["profile"])
    path = lab.folder / "changed.json"
    path.write_text(json.dumps(report))
    return path


def folded(lab, path):
    return lab.popmeter("report", "--format", "folded", path)


def test_folded_stacks_add_up_to_each_functions_times(lab):
    profile = json.loads(SAMPLE.read_text())["profile"]
    lines = [line.rsplit(" ", 1) for line in folded(lab, SAMPLE).stdout.splitlines()]
    stacks = [(stack.split(";"), int(count) * profile["sample_s"]) for stack, count in lines]
    assert len(profile["functions"]) > 10
    for row in profile["functions"]:
        own = sum(seconds for stack, seconds in stacks if stack[-1] == row["name"])
        total = sum(seconds for stack, seconds in stacks if row["name"] in stack)
        assert (own, total) == pytest.approx((row["self_s"], row["total_s"]))


def test_tau_files_hold_each_ranks_time(lab):
    profile = json.loads(SAMPLE.read_text())["profile"]
    assert lab.popmeter("report", "--format", "tau", "--output", "tau", SAMPLE).status == 0
    hottest, own = profile["functions"][0], []
    for rank in range(profile["ranks"]):
        first, second, *rest = (lab.folder / f"tau/profile.{rank}.0.0").read_text().splitlines()
        assert first == f"{len(rest) - 2} templated_functions_MULTI_TIME"
        assert second.startswith("# Name Calls Subrs Excl Incl ProfileCalls #")
        assert rest[-2:] == ["0 aggregates", "0 userevents"]
        rows = {m[1]: (int(m[4]), int(m[5])) for m in map(TAU_ROW.fullmatch, rest[:-2])}
        whole = sum(exclusive for exclusive, _ in rows.values())
        assert whole == pytest.approx(rows[".TAU application"][1], rel=1e-4)
        own.append(rows.get(hottest["name"], [0])[0] * 1e-6)
    assert (sum(own), max(own)) == pytest.approx((hottest["self_s"], hottest["self"]["max"]), 1e-4)


def test_a_name_stays_one_name(lab):
    path = changed(lab, lambda profile: profile["functions"][0].update(name='a;b"\n\x1b\x9b'))
    assert 'a:b"??? ' in folded(lab, path).stdout
    lab.popmeter("report", "--format", "tau", "--output", "tau", path)
    assert '\n"a;b\'???" ' in "".join(p.read_text() for p in (lab.folder / "tau").iterdir())
    assert "\x1b" not in lab.popmeter("report", "--full", path).stdout


@pytest.mark.parametrize("row", [[0, 0, 1], [-1, 4000, 1]])
def test_a_broken_tree_is_refused(lab, row):
    run = folded(lab, changed(lab, lambda profile: profile["tree"].insert(0, row)))
    assert run.status != 0 and not run.stdout and "profile.tree[0]" in run.stderr


def test_a_report_without_a_profile_names_the_flag(lab):
    run = folded(lab, TESTS / "samples/complete.json")
    assert run.status != 0 and "--profile" in run.stderr
