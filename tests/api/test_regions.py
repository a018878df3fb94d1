"""Regions in the report, against the times that the programs measured themselves."""

import pytest
from lab import MPIS, launcher


@pytest.mark.accuracy
@pytest.mark.parametrize(
    ("mpi", "source"),
    [(mpi, f"known.{language}") for mpi in MPIS for language in ("c", "cpp", "f90")]
    + [("openmpi", "known.py")],  # the MPI of Debian's mpi4py
)
def test_known_answers_in_every_language(api, mpi, source):
    traps = ["-ffpe-trap=invalid,zero,overflow"] if source.endswith(".f90") else []
    run = api.run(mpi, source, *traps)

    run.assert_matches(run.truth("solve"), region="solve")
    region = run.region("solve")
    assert (region["ranks"], region["instances"], region["open"]) == (2, 6, False)
    assert "solve" in run.stderr and "nächste" in run.stderr
    assert not run.region("nächste")["open"]

    collected = api.assert_collected(run, "solve")
    assert collected["instances"] == 6
    assert collected["parallel"] == pytest.approx(region["efficiency"]["parallel"], abs=1e-3)
    assert api.assert_collected(run, "late")["instances"] == 2
    for rank, (useful, elapsed) in api.times(run, "solve").items():
        own, node = api.got(run, "own")[rank], api.got(run, "node")[rank]
        assert own["parallel"] == pytest.approx(useful / elapsed, abs=0.02)
        assert (own["ranks"], own["instances"], own["busiest_rank"]) == (1, 3, rank)
        assert node["own_useful_s"] == pytest.approx(useful, abs=0.02 * elapsed)
        assert node["load_balance"] == pytest.approx(collected["load_balance"])


@pytest.mark.accuracy
@pytest.mark.asan
def test_regions_of_every_shape_merge_by_name(api, mpi):
    run = api.run(mpi, "shapes.c", ranks=3)
    for name in ("early", "outer", "inner", "overlap", "recur", "reset", "odd", "paused", "open"):
        region, times = run.region(name), api.times(run, name)
        run.assert_matches(run.truth(name), region=name)
        assert region["elapsed_s"] == pytest.approx(max(t[1] for t in times.values()), rel=0.02)
        assert region["ranks"] == (2 if name == "odd" else 3)
        assert region["instances"] == region["ranks"] * (3 if name == "recur" else 1)
        assert (region["open"], region["misused"]) == (name == "open", False)
    api.assert_collected(run, "odd")
    assert api.got(run, "odd")[0]["own_useful_s"] == 0


@pytest.mark.accuracy
@pytest.mark.asan
def test_misuse_gets_a_code_and_leaves_the_figures_right(api, mpi):
    run = api.run(mpi, "misuse.c")
    run.assert_matches(run.truth("good"), region="good")
    assert (run.region("good")["instances"], run.region("good")["misused"]) == (2, True)
    assert run.region("x" * 127)["instances"] == 2
    assert run.report["monitor"]["dropped"]["region_names"] == 2 * 10
    assert not {"child", "too late"} & {region["name"] for region in run.report["regions"]}


@pytest.mark.parametrize("how", ["no preload", "switched off", "excluded"])
def test_without_the_monitor_every_call_says_off(api, lab, how):
    before = {
        "no preload": [],
        "switched off": [*lab.by_hand(), "POPMETER=off"],
        "excluded": [*lab.by_hand(), "POPMETER_EXCLUDE=misuse"],
    }[how]
    run = lab.bare([*launcher("mpich"), *before, *api.program("mpich", "misuse.c"), "off"])
    assert (run.status, run.stderr, run.report) == (0, "", None)


@pytest.mark.asan
def test_the_most_regions_fit_and_one_more_is_noted(api):
    run = api.run("mpich", "many.c")
    instances = {region["name"]: region["instances"] for region in run.report["regions"][1:]}
    assert instances == {f'"<\\%s\n\033[2J 領域🙂 {i}': 2 * (i % 3 + 1) for i in range(1024)}
    assert run.report["monitor"]["dropped"]["regions"] == 2
    assert "\033" not in run.stderr


@pytest.mark.tsan
def test_threads_share_regions(api):
    run = api.run("mpich", "threads.c")
    assert run.region("shared")["instances"] == 2 * 4 * 2000
    assert run.region("shared")["elapsed_s"] <= run.region()["elapsed_s"]
    assert [run.region(f"name {i}")["instances"] for i in range(50)] == [2 * 4 * 40] * 50
    for name in ("shared", "handed over"):
        assert (run.region(name)["open"], run.region(name)["misused"]) == (False, False)


@pytest.mark.tsan
def test_no_instance_is_lost_when_a_second_thread_joins_in(api):
    run = api.run("mpich", "second_thread.c", ranks=1)
    region = run.region("shared")
    assert (region["instances"], region["open"], region["misused"]) == (
        int(run.stdout),
        False,
        False,
    )


def test_python_decorates_and_never_raises_for_misuse(api, lab):
    run = api.run("openmpi", "python_forms.py", ranks=1)
    for name in ("function", "coroutine", "generator"):
        assert (run.region(name)["instances"], run.region(name)["open"]) == (1, False)
    assert min(run.region(name)["elapsed_s"] for name in ("coroutine", "generator")) >= 0.0199
    bare = lab.bare([*launcher("openmpi", 1), *api.program("openmpi", "python_forms.py")])
    assert (bare.status, bare.stderr) == (0, "")
    assert bare.stdout == run.stdout == "raised 'why'\n7 [1, 2]\n"


@pytest.mark.accuracy
def test_a_region_after_a_caught_error(api, mpi):
    run = api.run(mpi, "caught_error.c")
    run.assert_matches(run.truth("solve"), region="solve")
