"""Jobs in containers, whose images have nothing of popmeter's and an older glibc than the node."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from conda import conda_package
from lab import Lab
from old_glibc import MPI, linking, sysroot

BOX = "Parallel efficiency"


@dataclass
class Images:
    apptainer: Path
    glibc: Path
    musl: Path

    def start(self, image, *options):
        return " ".join(map(str, [self.apptainer, "exec", *options, image]))


def put(source, root, path):
    target = root / str(path).lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        ["cp", "-a", "-L" if Path(source).is_file() else "-l", source, target], check=True
    )


@pytest.fixture(scope="module")
def images(prefix, programs):
    apptainer, bash = conda_package("apptainer") / "bin/apptainer", conda_package("bash")
    # Beside the packages, so that hard links to them work.
    with tempfile.TemporaryDirectory(prefix="popmeter-images-", dir=bash.parent) as name:
        folder = Path(name)
        folder.chmod(0o755)
        lab = Lab(prefix, programs, folder)
        glibc, musl = folder / "glibc", folder / "musl"
        (folder / "empty/bin").mkdir(parents=True)
        for image in (glibc, musl):
            command = [apptainer, "-s", "build", "--sandbox", image, folder / "empty"]
            subprocess.run(command, check=True)
            image.chmod(0o755)
            for file in ("passwd", "group", "hosts", "resolv.conf", "localtime"):
                (image / "etc" / file).touch()
        put(sysroot() / "lib64", glibc, "lib64")
        for package in (MPI.root, bash):
            put(package, glibc, package)
        (glibc / "bin/sh").symlink_to(bash / "bin/bash")
        put(MPI.build(lab, "mpi/patterns.c", *linking()), glibc, "app/patterns")
        # The node has another program at this path.
        put(glibc / "app/patterns", glibc, "usr/bin/hpcc")
        put(Path("/lib/ld-musl-x86_64.so.1"), musl, "lib/ld-musl-x86_64.so.1")
        put(lab.build("musl-gcc", "platforms/hello.c"), musl, "bin/sh")
        yield Images(apptainer, glibc, musl)


def run_job(jobs, script, *options):
    job = jobs.run(script, *options)
    return job, jobs.cluster.reports(job.id)


def before_box(output):
    return output[: output.index("┌")]


@pytest.mark.accuracy
def test_ranks_that_srun_starts_in_containers(jobs, images):
    script = f"srun {images.start(images.glibc)} /app/patterns imbalanced 20"
    job, (report,) = run_job(jobs, script, "-N2", "-n2")
    assert (report["status"], report["ranks"], report["nodes"]) == ("complete", 2, 2), job.output
    assert [line.split()[0] for line in before_box(job.output).splitlines()] == ["truth"] * 2
    assert job.output.count(BOX) == 1 and job["run_count"] == 1
    useful = [float(line.split()[2]) for line in before_box(job.output).splitlines()]
    balance = report["regions"][0]["efficiency"]["load_balance"]
    assert balance == pytest.approx(sum(useful) / 2 / max(useful), abs=0.05)


def test_the_images_own_mpiexec_with_the_users_own_binds(jobs, images):
    start = images.start(images.glibc, "--contain")
    inner = f"test -d /mine && {MPI.root}/bin/mpiexec -launcher fork -n 2 /app/patterns balanced 2"
    script = f"APPTAINER_BIND=$HOME:/mine {start} sh -c '{inner}'"
    job, (report,) = run_job(jobs, script, "-N1", "-n2")
    assert (report["status"], report["ranks"], report["nodes"]) == ("complete", 2, 1), job.output
    assert before_box(job.output).count("\n") == 2


def test_a_run_is_reported_when_it_ends_and_not_with_its_script(jobs, images):
    """Or the pages of all runs of a long script would pile up in the job's memory."""
    run = f"{MPI.root}/bin/mpiexec -launcher fork -n 2 /app/patterns balanced 2"
    gone = "until ! test -e /.popmeter-pages/popmeter-$UID; do :; done; echo gone"
    script = f"{images.start(images.glibc)} sh -c '{run}; {gone}; {run}; {gone}'"
    job, reports = run_job(jobs, script, "-N1", "-n2")
    assert [report["status"] for report in reports] == ["complete"] * 2, job.output
    assert job.output.count("gone\n") == job["run_count"] == 2


@pytest.mark.accuracy
def test_an_mpiexec_whose_first_node_runs_in_the_batch_step(jobs, images):
    """As Open MPI's does. The other node's step ends with the run, and the script goes on."""
    rank = f"{images.start(images.glibc)} /app/patterns balanced 2"
    shell = jobs.cluster.home() / "node-shell"
    shell.write_text('#!/bin/sh\nshift 2\nexec srun -Q -N1 -n1 -r1 sh -c "$*"\n')  # as ssh -x n2
    shell.chmod(0o755)
    start = f"{MPI.root}/bin/mpiexec -launcher ssh -launcher-exec {shell} -hosts n1,n2 -n 2"
    job, (report,) = run_job(jobs, f"{start} {rank}; sleep 5; echo later", "-N2", "-n2")
    assert (report["status"], report["nodes"]) == ("complete", 2), job.output
    assert job.output.count(BOX) == 1 and job.output.index(BOX) < job.output.index("later")


@pytest.mark.parametrize("own", ["", "APPTAINER_BIND=$HOME:/mine"])
@pytest.mark.parametrize("options", ["", "-B /mnt", "--env APPTAINER_BIND=/mine"])
def test_only_the_users_binds_are_handed_on_to_the_next_container(cluster, images, own, options):
    start = f"{own} {images.start(images.glibc, options)}"
    command = ["sh", "-c", f"{start} sh -c 'echo $APPTAINER_BIND/$SINGULARITY_BIND'"]
    bare, monitored = (
        cluster.output("srun", "-Qwn1", f"--popmeter={x}", *command) for x in ("off", "on")
    )
    assert monitored == bare and ("/mine" in bare) == ("/mine" in start)


def test_a_step_that_a_container_starts_is_not_taken_for_one(cluster):
    said = cluster.output("srun", "-Q", "env", POPMETER_CONTAINER="/any")
    assert "POPMETER_JOB_DIR=" in said and "POPMETER_CONTAINER" not in said


def test_functions_are_named_only_from_the_right_file(jobs, lab, images):
    shared = jobs.cluster.share(MPI.build(lab, "mpi/patterns.c", *linking()))
    start = f"srun --popmeter-profile {images.start(images.glibc)}"
    script = f"{start} {shared} balanced 5\n{start} /usr/bin/hpcc balanced 5"
    _, (outside, inside) = run_job(jobs, script, "-N1", "-n2")
    assert outside["sites"][0]["file"] == "patterns.c"
    assert (inside["executable"], inside["sites"][0]["function"]) == ("hpcc", None)


def test_a_killed_run(jobs, images):
    script = (
        f"srun timeout -s KILL 2 {images.start(images.glibc)} /app/patterns balanced 9999; true"
    )
    _, (report,) = run_job(jobs, script, "-N1", "-n2")
    assert (report["status"], report["coverage"]["ranks"]) == ("partial", 2)


@pytest.mark.parametrize(
    ("image", "options", "setting"),
    [
        ("glibc", "", ""),
        ("musl", "", ""),
        ("glibc", "--cleanenv", ""),
        ("glibc", "-C", ""),
        ("glibc", "--writable --no-home", ""),
        ("glibc", "--no-eval", ""),
        ("glibc", "", "POPMETER_FOLLOW_CONTAINERS=off"),
        ("glibc", "", "POPMETER=off"),
    ],
)
def test_nothing_is_printed_that_would_not_be(cluster, images, image, options, setting):
    start = images.start(getattr(images, image), options)
    command = ["sh", "-c", f"{setting} {start} /bin/sh -c 'echo hello; exit 3'"]
    bare, monitored = (
        cluster.run("srun", "-Qwn1", f"--popmeter={x}", *command) for x in ("off", "on")
    )
    assert (monitored.status, monitored.stdout) == (bare.status, bare.stdout) == (3, "hello\n")
    assert monitored.stderr == bare.stderr


def test_the_users_own_preload_stays(cluster, images):
    script = (
        f"LD_PRELOAD=libm.so.6:$LD_PRELOAD {images.start(images.glibc)} sh -c 'echo $LD_PRELOAD'"
    )
    said = cluster.output("srun", "sh", "-c", script)
    assert said == f"libm.so.6:{cluster.prefix}/lib/libpopmeter-preload.so"


def test_a_site_can_keep_out_of_containers(cluster, images):
    cluster.configure(monitor={"follow_containers": "off"})
    run = cluster.run(
        "srun", "-Q", *images.start(images.glibc).split(), "sh", "-c", "echo $LD_PRELOAD"
    )
    cluster.configure()
    assert (run.status, run.stdout, run.stderr) == (0, "\n", "")


@pytest.mark.accuracy
def test_popmeter_run_and_the_preload_alone(lab, images):
    argv = [
        *MPI.launcher(),
        *images.start(images.glibc, "--userns").split(),
        "/app/patterns",
        "imbalanced",
        20,
    ]
    run = lab.monitored(argv)
    assert (run.status, run.report["status"], run.stderr.count(BOX)) == (0, "complete", 1)
    run.assert_matches(run.truth())
    alone = lab.bare([*lab.by_hand(), *argv])
    assert (alone.status, alone.stderr, alone.report) == (0, lab.bare(argv).stderr, None)
    assert not list(lab.pages.iterdir())
