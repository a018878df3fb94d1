"""No fault of the site's fails a job, and no user gets past the plugin's guards."""

import json
import shutil
from contextlib import contextmanager

import pytest

PLANT = "cp {} $POPMETER_HANDOVER/a.json"


@contextmanager
def logged(cluster, text):
    log = cluster.folder / "log/n1.log"
    start = log.stat().st_size
    yield
    cluster.wait()
    assert text in log.read_bytes()[start:].decode()


def assert_job_goes_on(cluster, sample, cause):
    with logged(cluster, cause):
        script = f'[ -z "$POPMETER_HANDOVER" ] || {PLANT.format(sample)}; echo ran; exit 3'
        run = cluster.run("srun", "-wn1", "sh", "-c", script)
        assert (run.status, run.stdout) == (3, "ran\n")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"slurm": {"default": "perhaps"}}, "popmeter.conf:2: default must be on or off"),
        ({"slurm": {"run_dir": "/dev/null/run"}}, "/dev/null/run: Not a directory"),
        ({"slurm": {"run_dir": "/dev/shm"}}, "only root can write"),
        ({"slurm": {"spool": "/dev/null/spool"}}, "cannot make the spool"),
        ({"slurm": {"sender_user": "absent"}}, 'no user "absent"'),
        ({"slurm": {"sender_user": "root"}}, "must not be root"),
        ({"portal": {"token_file": "/absent"}}, "no token: cannot read"),
    ],
)
def test_a_wrong_setting_is_logged(cluster, sample, changes, cause):
    cluster.configure(**changes)
    assert_job_goes_on(cluster, sample, cause)


@pytest.mark.parametrize(
    ("arguments", "cause"), [("config=/absent", "cannot read /absent"), ("on", "config=/PATH")]
)
def test_a_wrong_plugstack_line_is_logged(cluster, sample, arguments, cause):
    cluster.plug(arguments=arguments)
    assert_job_goes_on(cluster, sample, cause)


@pytest.mark.parametrize(
    ("part", "stand_in", "cause"),
    [
        ("libpopmeter-preload.so", None, "libpopmeter-preload.so: No such file"),
        ("popmeter/popmeter-collect", None, "popmeter-collect: No such file"),
        ("popmeter/popmeter-collect", "kill -KILL $$", "ended with signal 9"),
        ("popmeter/popmeter-send", None, "popmeter-send: No such file"),
    ],
)
def test_a_missing_or_crashing_part_is_logged(cluster, sample, part, stand_in, cause):
    path = cluster.prefix / "lib" / part
    saved = path.rename(cluster.folder / "saved")
    try:
        if stand_in:
            path.write_text(f"#!/bin/sh\n{stand_in}\n")
            path.chmod(0o755)
        assert_job_goes_on(cluster, sample, cause)
    finally:
        saved.replace(path)


def test_slurms_word_replaces_what_a_report_claims(cluster, app):
    claims = "USER=bob SLURM_JOB_USER=bob SLURM_JOB_ID=999999 SLURM_STEP_ID=7 SLURM_CLUSTER_NAME=x"
    claims += " SLURM_JOB_ACCOUNT=rich SLURM_JOB_PARTITION=x SLURM_RESTART_COUNT=9"
    cluster.output("srun", "-c3", "-A", "poor", "env", *claims.split(), app)
    job = cluster.last_job()
    (report,) = cluster.delivered(job)
    wanted = {"cluster": "lab", "id": job, "step": "0", "user": "alice", "account": "poor"}
    assert (wanted | {"partition": "main", "restart": 0, "cores": 3}).items() <= report[
        "job"
    ].items()
    assert report["url"].endswith(f"?job={job}&cluster=lab")
    assert cluster.reports(999999) == []


def test_a_copy_of_anothers_report_leaves_that_run_alone(cluster, app):
    cluster.output("srun", app, user="bob")
    bobs_job = cluster.last_job()
    (original,) = cluster.delivered(bobs_job)
    copy = cluster.home() / "copy.json"
    copy.write_text(json.dumps(original | {"executable": "changed"}))
    cluster.output("srun", "sh", "-c", PLANT.format(copy))
    cluster.settle()
    posted = json.loads(cluster.output("popmeter", "report", cluster.last_job(), "--format=json"))
    assert (posted["job"]["user"], posted["executable"]) == ("alice", "changed")
    assert cluster.reports(bobs_job) == [original]
    assert cluster.get(f"/api/v1/runs/{original['run_id']}") == original


def test_links_pipes_and_junk_in_the_folder_go_nowhere(cluster, endpoint, sample):
    private = cluster.folder / "private"
    private.mkdir(0o700, exist_ok=True)
    shutil.copy(sample, private / "report.json")
    script = f"""cd $POPMETER_HANDOVER
        ln -s {private}/report.json link.json; ln -s {cluster.token} token.json; ln -s {private} in
        mkfifo pipe.json; echo '{{' >junk.json; : >empty.json; truncate -s 1G huge.json
        mkdir -p folder.json/a/b; touch folder.json/a/b/c; chmod 0 folder.json/a/b folder.json
        cp {sample} good.json; chmod 0 ."""
    cluster.output("srun", "sh", "-ec", script)
    cluster.settle()
    assert [report["job"]["user"] for report in endpoint.accepted()] == ["alice"]
    assert [path.name for path in private.iterdir()] == ["report.json"]
    assert cluster.leftovers() == []


def test_root_reads_only_a_few_names_in_the_users_folder(cluster, endpoint, sample):
    """So many hidden files count as work for the user's own process, which finds the report."""
    script = f"cd $POPMETER_HANDOVER; seq -f .%g 20000 | xargs touch; {PLANT.format(sample)}"
    cluster.output("srun", "sh", "-ec", script)
    cluster.settle()
    assert (len(endpoint.accepted()), cluster.leftovers()) == (1, [])


def test_the_jobs_environment_does_not_steer_the_plugin(cluster, endpoint, sample):
    own = cluster.home() / "own.conf"
    own.write_text(f"[slurm]\nspool = {cluster.home()}/spool\n")
    names = ("POPMETER_HANDOVER", "POPMETER_PAGE_DIR", "TMPDIR")
    env = dict.fromkeys(names, cluster.home()) | {"POPMETER_CONFIG": own}
    cluster.output("srun", "sh", "-c", PLANT.format(sample), **env)
    cluster.settle()
    assert len(endpoint.accepted()) == 1
    assert not (cluster.home() / "spool").exists()


def test_users_reach_neither_the_token_nor_the_spool_nor_each_other(cluster, endpoint, sample):
    endpoint.answer("500")
    cluster.submit(PLANT.format(sample), "-wn1")
    cluster.wait()
    spool = cluster.folder / "local/spool"
    script = f"""env; exec 2>&1
        cat {cluster.token}; ls {spool}/queue; touch {spool}/queue/a {spool}/a
        touch $POPMETER_HANDOVER/../a $POPMETER_HANDOVER/../n1/job; popmeter send"""
    output = cluster.run("srun", "-wn1", "sh", "-c", script).stdout
    assert output.count("Permission denied") == 7
    assert cluster.token.read_text().strip() not in output

    cluster.output("salloc", "--no-shell", "-wn1")
    folder = cluster.output(
        "srun", f"--jobid={cluster.last_job()}", "printenv", "POPMETER_HANDOVER"
    )
    assert "Permission denied" in cluster.run("ls", folder, user="bob", host="n1").stderr


def test_a_flood_pushes_out_only_its_owners_reports(cluster, endpoint, sample):
    endpoint.answer("503 3000")
    cluster.configure(portal=endpoint.section, slurm={"spool_size": "200K"})
    cluster.output("srun", "-wn1", "sh", "-c", PLANT.format(sample), user="bob")
    flood = f"""for i in $(seq 60); do
        sed -E 's/("run_id": *")/\\1'$i/ {sample} >$POPMETER_HANDOVER/$i.json; done"""
    with logged(cluster, "the spool is full"):
        cluster.output("srun", "-wn1", "sh", "-c", flood)
    spool = cluster.local("n1") / "spool"
    kept = list(spool.glob("queue/*.json"))
    assert sum(path.stat().st_size for path in kept) <= 200 << 10
    assert [json.loads(path.read_text())["job"]["user"] for path in kept].count("bob") == 1
    assert len(kept) + len((spool / "state/dropped.log").read_text().splitlines()) == 61
