"""Slurm in the guest: the controller and one node, g1, with two CPUs and the user alice."""

from lab import TESTS

USER = "alice"
# What the controller of a configless site sees as /etc/slurm.
CONTROLLER_ETC = "/etc/slurm-controller"


class Slurm:
    def __init__(self, machine):
        self.machine = machine

    def install(self):
        self.machine.write("/etc/slurm/slurm.conf", (TESTS / "guest/slurm.conf").read_text())
        self.machine.write("/etc/slurm/cgroup.conf", "ConstrainCores=yes\nConstrainRAMSpace=yes\n")
        # Slurm's name lookups want an interface besides loopback.
        self.machine.output(f"""ip link add lab0 type veth peer name lab1
            ip address add 10.99.0.1/24 dev lab0
            ip link set lab0 up
            ip link set lab1 up
            useradd --create-home --shell /bin/bash {USER}
            ln -s /usr/local/bin/app ~{USER}""")
        self.restart()

    def restart(self):
        self.machine.output("systemctl stop slurmd; systemctl restart slurmctld")
        self.machine.output("systemctl start slurmd")
        self.wait_until_idle()

    def configure(self, *lines):
        """Adds lines to slurm.conf, and puts them into effect."""
        self.machine.output("cat >>/etc/slurm/slurm.conf", stdin="\n".join(lines) + "\n")
        self.restart()

    def start_accounting(self):
        """Starts slurmdbd and its database, and has Slurm sample each step every second."""
        settings = "DbdHost=g1 PidFile=/tmp/slurmdbd.pid SlurmUser=slurm"
        settings += " LogFile=/var/log/slurm/slurmdbd.log"
        settings += " StorageType=accounting_storage/mysql StorageUser=slurm StoragePass=guest"
        self.machine.write("/etc/slurm/slurmdbd.conf", "\n".join(settings.split()) + "\n")
        self.machine.write(
            "/etc/default/slurmdbd",
            "LD_LIBRARY_PATH=/opt/mariadb-client/usr/lib/x86_64-linux-gnu\n",
        )
        self.machine.output("""chown slurm: /etc/slurm/slurmdbd.conf
            chmod 600 /etc/slurm/slurmdbd.conf
            systemctl start mariadb
            mariadb -e "GRANT ALL ON slurm_acct_db.* TO slurm@localhost IDENTIFIED BY 'guest'"
            systemctl start slurmdbd""")
        listening = "grep -q 'slurmdbd version .* started' /var/log/slurm/slurmdbd.log"
        self.machine.wait_for(lambda: self.machine.run(listening).status == 0, "slurmdbd")
        # The database gives the cluster a new id, which the controller refuses while it has one.
        self.machine.output("systemctl stop slurmctld; rm /var/lib/slurm/slurmctld/clustername")
        self.configure(
            "AccountingStorageType=accounting_storage/slurmdbd",
            "AccountingStorageHost=g1",
            "JobAcctGatherFrequency=task=1",
        )

    def make_tmp_private(self):
        """Gives each job its own /tmp and /dev/shm."""
        self.machine.write(
            "/etc/slurm/job_container.conf", "AutoBasePath=true\nBasePath=/var/jobs\n"
        )
        release = self.machine.output("scontrol --version").split()[-1]
        if release >= "25.11":
            self.configure("NamespaceType=namespace/tmpfs", "PrologFlags=Contain")
        else:
            self.configure("JobContainerType=job_container/tmpfs", "PrologFlags=Contain")

    def make_configless(self):
        """Leaves the node an empty /etc/slurm. The controller keeps its files at that path."""
        self.machine.write(
            "/etc/systemd/system/slurmctld.service.d/etc.conf",
            f"[Unit]\nConditionPathExists=\n[Service]\nBindPaths={CONTROLLER_ETC}:/etc/slurm\n",
        )
        self.machine.write("/etc/default/slurmd", "SLURMD_OPTIONS=--conf-server=g1\n")
        self.machine.output(f"""systemctl stop slurmd slurmctld
            echo SlurmctldParameters=enable_configless >>/etc/slurm/slurm.conf
            mv /etc/slurm {CONTROLLER_ETC}
            mkdir /etc/slurm
            systemctl daemon-reload""")
        self.restart()

    def run_on_controller(self, script):
        """Runs a script as root, with the controller's view of the files."""
        pid = "$(systemctl show --value --property MainPID slurmctld)"
        return self.machine.output(f"nsenter --mount --target {pid} bash -e", stdin=script)

    def node_state(self):
        """Such as "idle", and why the node was drained if it was."""
        return self.machine.run("sinfo -h -o '%T %E'").stdout.strip().removesuffix(" none")

    def wait_until_idle(self):
        self.machine.wait_for(lambda: self.node_state() == "idle", "an idle node")

    def submit(self, script, options="-n2"):
        """Gives sbatch a script without its first line, and returns the job's id."""
        command = f"sbatch --parsable {options}"
        return self.machine.output(command, user=USER, stdin=f"#!/bin/bash\n{script}\n")

    def cancel(self, job):
        self.machine.output(f"scancel {job}", user=USER)

    def last_job(self):
        return max(self.machine.output("squeue -h -t all -o %A").split(), key=int)

    def is_queued(self, job):
        """Whether the job waits, runs or is completing."""
        return job in self.machine.output("squeue -h -o %A").split()

    def output_so_far(self, job):
        return self.machine.run(f"cat slurm-{job}.out", user=USER).stdout

    def wait_for_output(self, job, text):
        self.machine.wait_for(
            lambda: text in self.output_so_far(job) or not self.is_queued(job),
            repr(text),
        )
        output = self.output_so_far(job)
        assert text in output, output

    def wait(self):
        """Waits until no job is left, so that every epilog has run."""
        self.machine.wait_for(lambda: not self.machine.output("squeue -h"), "the jobs to end")

    def job_output(self, job):
        self.wait()
        return self.output_so_far(job)

    def logs(self):
        return self.machine.run(f"tail -n 25 /var/log/slurm/*.log ~{USER}/slurm-*.out").stdout
