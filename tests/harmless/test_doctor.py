"""popmeter doctor names the cause of a missing report."""

import pytest


def problems(lab, *words, **env):
    run = lab.popmeter("doctor", *words, **env)
    lines = run.stdout.splitlines()
    found = [number for number, line in enumerate(lines) if line.startswith("PROBLEM")]
    assert run.status == bool(found), run.stdout + run.stderr
    assert all("->" in lines[number + 1] for number in found)
    return " ".join(lines[number] for number in found)


@pytest.mark.asan
def test_a_healthy_program(lab, mpi, manners):
    assert problems(lab, manners) == ""
    assert f"monitor for {mpi}" in lab.popmeter("doctor", manners).stdout


@pytest.mark.parametrize(
    ("setting", "word"),
    [
        ({"POPMETER": "OFF"}, "switched off"),
        ({"POPMETER_EXCLUDE": "a,manners"}, "excluded"),
        ({"POPMETER_PAGE_DIR": "/no/where"}, "/no/where"),
        ({"POPMETER_OUTPUT": "/no/where/report.json"}, "/no/where"),
        ({"LD_PRELOAD": "/no/libpopmeter-preload.so"}, "missing"),
    ],
)
@pytest.mark.parametrize("mpi", ["mpich"])
def test_settings(lab, manners, setting, word):
    assert word in problems(lab, manners, **setting)


def test_a_static_program(lab):
    program = lab.build("gcc", "harmless/prober.c", "-static")
    assert "statically linked" in problems(lab, program)


@pytest.mark.parametrize(("abi", "word"), [("-DNO_PMPI", "stand-in"), ("-DUNKNOWN_ABI", "unknown")])
def test_an_mpi_that_is_not_ours(lab, abi, word):
    library = lab.build("gcc", "harmless/stand_in.c", abi, "-shared", "-fPIC")
    assert word in problems(lab, lab.build("gcc", "harmless/stand_in.c", "-DUSER", library))


def test_a_missing_monitor(copy, mpi, manners):
    (copy.prefix / f"lib/popmeter/monitor-{mpi}.so").unlink()
    assert f"monitor-{mpi}.so" in problems(copy, manners)


def test_programs_without_mpi(lab):
    assert problems(lab, "sh") == "" and "no-such" in problems(lab, "no-such")
