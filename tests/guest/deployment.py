"""popmeter as the site guide has set it up in the guest: its settings, portal and processes."""

import json

from guest.guide import CONFIG, PORTAL
from guest.slurm import USER

BOX = "Parallel efficiency"
DOCTOR = "/opt/popmeter/bin/popmeter doctor --site"
# For what follows the end of a job. It is shorter than the period of popmeter-send.timer.
AFTERMATH_S = 90


class Deployment:
    def __init__(self, machine):
        self.machine = machine

    def take_snapshots(self, seconds):
        self.machine.output(rf"sed -i '/^\[slurm]/a snapshot_seconds = {seconds}' {CONFIG}")

    def get(self, route):
        """Asks the portal, as its administrator."""
        header = "Authorization: Bearer $(</opt/popmeter/etc/popmeter/admin-token)"
        return json.loads(self.machine.output(f'curl -fsS -H "{header}" "{PORTAL}{route}"'))

    def reports(self, job):
        """The job's reports that the portal has now."""
        runs = self.get(f"/api/v1/runs?job={job}")["runs"]
        return [self.get(f"/api/v1/runs/{run['run_id']}") for run in runs]

    def delivered(self, job, count=1):
        """Waits until the portal has that many final reports of a job that has ended."""

        def final_reports():
            found = self.reports(job)
            is_final = all(report["status"] != "running" for report in found)
            return found if is_final and len(found) >= count else None

        return self.machine.wait_for(final_reports, f"{count} final report(s)", AFTERMATH_S)

    def account(self, job):
        """Waits until the portal has the account of a job that has ended."""

        def is_there():
            rows = self.get(f"/api/v1/jobs?job={job}")["jobs"]
            return rows and not rows[0]["runs_only"]

        self.machine.wait_for(is_there, "the job's record", AFTERMATH_S)
        return self.get(f"/api/v1/jobs/{job}")

    def assert_one_run(self, job, status):
        (report,) = self.delivered(job)
        found = (report["status"], report["coverage"]["ranks"], report["job"]["user"])
        assert found == (status, 2, USER), found
        return report

    def processes(self):
        """The program and the cgroup of each process of ours, except the portal."""
        # A process may end at any point of this.
        listing = self.machine.run("""set +e
            find /proc/[0-9]*/exe -maxdepth 0 -lname '/opt/popmeter/*' -printf '%h %l\\n' |
                while read -r process program; do
                    cgroup=$(cut -d: -f3 $process/cgroup) && echo $program $cgroup
                done""").stdout
        found = [tuple(line.split()) for line in listing.splitlines()]
        others = [entry for entry in found if not entry[-1].endswith("/popmeter-portal.service")]
        assert others != found, f"the search misses even the portal: {listing}"
        return others

    def is_at_rest(self):
        waiting = self.machine.run("find /var/spool/popmeter/queue -type f").stdout
        return not waiting and not self.processes()

    def files(self):
        """What is in the plugin's run folder, and the pages of ranks."""
        script = "find /run/popmeter -mindepth 1; find /dev/shm -path '*/popmeter-*/*'"
        return set(self.machine.run(script).stdout.splitlines())

    def assert_cleaned_up(self, files_before):
        left = []

        def is_clean():
            left[:] = [*self.processes(), *sorted(self.files() - files_before)]
            return not left

        try:
            # The last report may still be on its way. A process that waits out a period of 60 s
            # between snapshots must not get by.
            self.machine.wait_for(is_clean, "the clean-up", seconds=30)
        except AssertionError as error:
            error.add_note(f"left after the job: {left}")
            raise
