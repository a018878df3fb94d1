"""Reports as the monitor really writes them, and as the portal really serves them."""

import json

import pytest
from lab import launcher
from portal_lab import Portal, sample


def test_a_finished_run_fits_the_schema_and_prints_again_alike(lab, validator):
    program = lab.build("mpicc.mpich", "report/ring.c")
    run = lab.monitored([*launcher("mpich"), program], "--profile", "--trace", "trace")
    validator.validate(run.report)
    assert {"profile", "trace", "placement", "rank_order"} <= set(run.report)
    assert run.stdout == ""
    saved = lab.popmeter("report", lab.output).stdout
    assert "MPI-IO: " in saved and "ring.c:" in saved
    assert run.stderr.endswith(saved)


@pytest.mark.accuracy
def test_a_killed_run_says_where_its_ranks_stood(lab, validator):
    run = lab.monitored([*launcher("mpich"), lab.build("mpicc.mpich", "report/ring.c"), "die"])
    validator.validate(run.report)
    for words in ("partial report covers all", "rank 0 in MPI_Barrier for", "rank 1 outside MPI"):
        assert words in run.stderr


def test_a_job_id_brings_its_runs_from_the_portal(lab, reporter):
    whole = sample("complete")
    second = whole | {"run_id": "second", "started_unix_s": whole["started_unix_s"] + 500}
    second["job"] = whole["job"] | {"step": "1"}
    with Portal(lab) as portal:
        for report in (whole, second, sample("partial-n1"), sample("partial-n2")):
            portal.post(report)
        ask = ("--portal", portal.url, "--token-file", lab.folder / "admin-token")

        text = reporter.text(*ask, "17")
        assert text.index("job 17.0") < text.index("job 17.1")
        assert reporter.json(*ask, "17.1")["run_id"] == "second"
        assert "8 ranks on 2 nodes" in reporter.text(*ask, "18")
        assert reporter.text(*ask, "--login").startswith(portal.url)
        message = reporter.refusal(*ask, "19")
        assert "19" in message and message.count("\n") == 1

        (lab.folder / "17").write_text(json.dumps(sample("minimal")))
        assert reporter.json(*ask, "17")["run_id"] == "minimal"
