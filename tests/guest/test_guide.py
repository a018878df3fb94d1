"""The site guide's steps give a site that works."""

from guest import guide
from guest.deployment import BOX, DOCTOR
from guest.slurm import USER
from lab import TESTS


def findings(output, kind):
    """The subjects of popmeter doctor's lines of one kind: ok, note or FAULT."""
    return {line[6:17].strip() for line in output.splitlines() if line.startswith(kind)}


def assert_doctor_passes(machine, user, *subjects):
    output = machine.output(DOCTOR, user=user)
    assert findings(output, "FAULT") == set(), output
    wanted = {"plugstack", "plugin", "config", "test job", *subjects}
    assert findings(output, "ok") >= wanted, output


def assert_first_report(machine, site, slurm):
    run_job, show_report = guide.first_report()
    run = machine.run(run_job, user=USER)
    assert (run.status, run.stdout, run.warnings()) == (0, "ranks 2\n", []), run.stderr
    job = slurm.last_job()
    assert run.stderr.count(BOX) == 1 and f"{guide.PORTAL}/?job={job}" in run.stderr
    site.assert_one_run(job, "complete")
    assert BOX in machine.output(guide.replaced(show_report, "JOBID", job), user=USER)


def test_doctor_finds_no_fault(machine, site, slurm):
    assert machine.output("stat -f -c %T /sys/fs/cgroup") == "cgroup2fs"
    assert_doctor_passes(machine, "root", "run_dir", "token", "spool", "portal")
    assert_doctor_passes(machine, USER)
    assert slurm.node_state() in ("idle", "completing")


def test_the_first_report(machine, site, slurm):
    assert_first_report(machine, site, slurm)


def test_lammps_shows_in_the_portal_while_it_runs_and_after(machine, site, slurm):
    site.take_snapshots(5)
    melt = (TESTS / "guest/in.melt").read_text()
    machine.output("cat >in.melt; mkfifo gate", user=USER, stdin=melt)
    # Debian's LAMMPS uses Open MPI, whose ranks srun can start only with PMIx. Debian testing's
    # Slurm is built without that.
    has_pmix = "pmix" in machine.output("srun --mpi=list 2>&1")
    srun = "srun --mpi=pmix" if has_pmix else "srun -n1 -c2 mpiexec.openmpi --oversubscribe -n 2"
    # Probing for networks that are not here takes most of Open MPI's start-up time.
    job = slurm.submit(f"OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm {srun} lmp -in in.melt")

    def snapshots_of_both_ranks():
        assert slurm.is_queued(job), slurm.output_so_far(job)
        return [report for report in site.reports(job) if report["coverage"]["ranks"] == 2]

    (snapshot,) = machine.wait_for(snapshots_of_both_ranks, "a snapshot")
    assert snapshot["status"] == "running"

    machine.output(": >gate", user=USER)
    output = slurm.job_output(job)
    assert "Total wall time" in output and output.count(BOX) == 1, output
    report = site.assert_one_run(job, "complete")
    assert "MPI_Allreduce" in {call["name"] for call in report["calls"]}
    assert slurm.node_state() == "idle"


def test_configless_nodes(machine, unconnected_site, slurm):
    slurm.make_configless()
    missing = machine.run(f"{DOCTOR} --no-job").stdout
    assert "plugstack" in findings(missing, "FAULT") and "controller's plugstack.conf" in missing

    output = guide.connect_slurm(slurm, configless=True)
    assert findings(output, "ok") >= {"plugstack", "plugin", "test job", "portal"}
    assert machine.output("ls /etc/slurm") == ""
    assert_first_report(machine, unconnected_site, slurm)

    # A login node with no cache, where each command fetches the settings.
    login = f"mount -t tmpfs tmpfs /run/slurm; SLURM_CONF_SERVER=g1 {DOCTOR} --no-job"
    output = machine.output("unshare --mount bash -e", stdin=login)
    assert "plugstack" in findings(output, "note") and "plugin" in findings(output, "ok")
