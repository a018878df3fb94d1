"""The account of a job agrees with Slurm's own accounting, through cgroups and a real slurmdbd."""

import pytest
from jobs import MIB

ONE, TWO = "-n1 --mem=900", "-n2 --mem=900"
JOBS = {
    "a serial program in the script": ("plain 4000 1 200", ONE),
    "a serial step": ("srun plain 4000 1 300", ONE),
    "two threads": ("srun -c2 plain 4000 2 150", "-c2 --mem=900"),
    "two tasks": ("srun plain 4000 1 120", TWO),
    "MPI": ("srun app 3000", TWO),
    "steps in turn": ("srun plain 2500 1 400; srun plain 2500 1 100", ONE),
    "sleep around a step": ("sleep 3; srun plain 2500 1 250; sleep 2", ONE),
    "a failure": ("srun plain 3000 1 180; exit 3", ONE),
    "two processes in the script": ("plain 3500 1 100 & plain 3500 1 200; wait", TWO),
    "steps side by side": ("srun -n1 --mem=400 plain 3000 1 220 & plain 3000 1 90; wait", TWO),
}


def seconds(text):
    """From [HH:]MM:SS[.mmm]."""
    return sum(float(part) * 60**i for i, part in enumerate(reversed(text.split(":"))))


def sacct(machine, job):
    """The job's state, elapsed and CPU time, and the peak of its script plus its largest step."""
    fields = "State,ElapsedRaw,TotalCPU,TRESUsageInTot"
    listing = machine.output(f"sacct -j {job} -nP --noconvert -o {fields}")
    (state, elapsed, cpu, _), *steps = (line.split("|") for line in listing.splitlines())
    usages = [dict(item.split("=") for item in step[3].split(",") if item) for step in steps]
    script, *others = (float(usage.get("mem", 0)) for usage in usages)
    return state, float(elapsed), seconds(cpu), script + max(others, default=0)


@pytest.mark.accuracy
def test_ten_jobs_agree_with_sacct(machine, site, slurm):
    slurm.start_accounting()
    jobs = {name: slurm.submit(script, options) for name, (script, options) in JOBS.items()}
    slurm.wait()
    machine.wait_for(lambda: "RUNNING" not in machine.output("sacct -anP -o State"), "sacct")
    ours, theirs = {}, {}
    for name, job in jobs.items():
        account = site.account(job)
        # Slurm cuts both ends to whole seconds.
        began = account["started_unix_s"]
        elapsed = int(began + account["elapsed_s"]) - int(began)
        figures = [elapsed, account["cpu_s"], account["peak_memory_bytes"]]
        ours[name], theirs[name] = (account["slurm"]["state"], *figures), sacct(machine, job)
        print(name, ours[name], theirs[name])
    for name, (state, elapsed, cpu, memory) in theirs.items():
        assert ours[name] == (
            state,
            pytest.approx(elapsed, rel=0.02, abs=1),
            pytest.approx(cpu, rel=0.02, abs=1),
            pytest.approx(memory, rel=0.1),
        ), name
        assert memory > 10 * MIB
