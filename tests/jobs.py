"""Runs batch jobs on a Cluster, and reads their accounts."""

import json
import re
from dataclasses import dataclass

import pytest
from lab import wait_for

JOB_BOX = "popmeter: whole job"
MIB = 1 << 20


def box_of(text):
    """The lines of the job's box, which must be there once."""
    assert text.count(JOB_BOX) == 1, text
    lines = text[text.rfind("\n", 0, text.index(JOB_BOX)) + 1 :].splitlines()
    end = next(i for i, line in enumerate(lines) if i and line[0] in "└+")
    return lines[: end + 1]


def words_of(lines):
    return " ".join(" ".join(line[1:-1] for line in lines).split())


@dataclass
class Job:
    id: str
    output: str
    account: dict

    def __getitem__(self, key):
        return self.account[key]

    def seconds(self, name):
        """The core-seconds of one class."""
        return 3600 * self.account["core_hours_by"][name]

    @property
    def rules(self):
        return [finding["rule"] for finding in self.account["advice"]]

    @property
    def own_cpu_s(self):
        """What the job's programs have measured of themselves."""
        return sum(map(float, re.findall(r"^cpu (\S+)$", self.output, re.M)))

    @property
    def box(self):
        return words_of(box_of(self.output))


def assert_adds_up(account):
    hours = account["core_hours"]
    assert hours == pytest.approx(account["cores"] * account["elapsed_s"] / 3600, rel=1e-6)
    assert sum(account["core_hours_by"].values()) == pytest.approx(hours, rel=1e-6)
    assert account["efficiency"] == pytest.approx(
        account["core_hours_by"]["useful"] / hours, rel=1e-6
    )
    assert (
        sum(f["core_hours"] or 0 for f in account["advice"])
        <= account["core_hours_lost"] * 1.000001
    )


class Jobs:
    def __init__(self, cluster, lab):
        self.cluster = cluster
        self.phases = cluster.share(lab.build("mpicc.mpich", "job/phases.c"))
        self.plain = cluster.share(lab.build("gcc", "job/plain.c", "-fopenmp"))

    def show(self, *words, **keywords):
        return self.cluster.output("popmeter", "job", *words, **keywords)

    def account(self, job, *options):
        return json.loads(self.show(job, "--format", "json", *options))

    def finished(self, job):
        """Also checks that the output ends with the box, and that the portal has the same one."""
        self.cluster.settle()
        wait_for(lambda: JOB_BOX in self.cluster.job_output(job), 30)
        output, account = self.cluster.job_output(job), self.account(job)
        assert_adds_up(account)
        assert output.endswith(f"{box_of(output)[-1]}\n{account['url']}\n"), output
        printed, stored = (
            lines[: lines.index(f"│{' ' * 78}│")]
            for lines in (box_of(output), box_of(self.show(job)))
        )
        assert printed == stored
        return Job(job, output, account)

    def run(self, script, *options, **env):
        return self.finished(self.cluster.submit(script, *options, **env))
