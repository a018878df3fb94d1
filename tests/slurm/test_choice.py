"""Which steps the plugin switches on, seen from their environment."""

import pytest

SHOW = "printenv LD_PRELOAD POPMETER_HANDOVER"


def is_on(text):
    assert ("libpopmeter-preload.so" in text) <= ("/handover" in text), text
    return "libpopmeter-preload.so" in text


@pytest.mark.parametrize(
    ("default", "option", "setting", "wanted"),
    [
        ("on", None, "", True),
        ("on", "off", "", False),
        ("on", None, "OFF", False),
        ("on", "on", "off", True),
        ("off", None, "", False),
        ("off", "ON", "", True),
        ("off", None, "on", True),
        ("off", "off", "on", False),
    ],
)
def test_the_option_beats_the_environment_and_that_the_default(
    cluster, default, option, setting, wanted
):
    cluster.configure(slurm={"default": default})
    options = [f"--popmeter={option}"] if option else []
    for export in ("ALL", "NONE"):
        argv = ["srun", f"--export={export}", *options, "/usr/bin/env"]
        text = cluster.output(*argv, POPMETER=setting)
        assert is_on(text) == wanted
        assert not (wanted and "POPMETER=off" in text)


@pytest.mark.parametrize("outer", ["on", "off"])
@pytest.mark.parametrize("way", ["sbatch", "#SBATCH", "salloc"])
def test_an_allocations_option_holds_until_a_step_overrides_it(cluster, way, outer):
    inner = "off" if outer == "on" else "on"
    cluster.configure(slurm={"default": inner})
    script = f"srun {SHOW}; echo ===; srun --popmeter={inner} {SHOW}"
    if way == "salloc":
        output = cluster.run("salloc", f"--popmeter={outer}", "sh", "-c", script).stdout
    elif way == "sbatch":
        output = cluster.job_output(cluster.submit(script, f"--popmeter={outer}"))
    else:
        output = cluster.job_output(cluster.submit(f"#SBATCH --popmeter={outer}\n{script}"))
    assert [is_on(part) for part in output.split("===")] == [outer == "on", inner == "on"]


def test_the_users_own_preload_is_kept(cluster):
    script = "srun printenv LD_PRELOAD; srun --overlap --popmeter=off printenv LD_PRELOAD"
    job = cluster.submit(script, LD_PRELOAD="libm.so.6 libdl.so.2", POPMETER_BOX="off")
    assert cluster.job_output(job).splitlines() == [
        f"libm.so.6 libdl.so.2:{cluster.prefix}/lib/libpopmeter-preload.so",
        "libm.so.6:libdl.so.2",
    ]


@pytest.mark.parametrize(
    ("key", "value", "monitored"),
    [
        ("exclude_users", "carol, b*", ["alice"]),
        ("include_users", "bob", ["bob"]),
        ("exclude_partitions", "main", ["bob"]),
        ("include_partitions", "main", ["alice"]),
    ],
)
def test_the_sites_lists_go_by_what_slurm_says(cluster, key, value, monitored):
    cluster.configure(slurm={key: value})
    found = []
    for user, partition in (("alice", "main"), ("bob", "other")):
        script = f"USER=x SLURM_JOB_USER=x SLURM_JOB_PARTITION=x srun --popmeter=on {SHOW}"
        if is_on(cluster.run("salloc", "-p", partition, "sh", "-c", script, user=user).stdout):
            found.append(user)
    assert found == monitored


def test_profile_and_trace_options_switch_the_monitor_on(cluster):
    cluster.configure(slurm={"default": "off"})
    text = cluster.output("srun", "--popmeter-profile", "--popmeter-trace=my trace", "env")
    assert is_on(text)
    assert {"POPMETER_PROFILE=on", "POPMETER_TRACE=my trace"} <= set(text.splitlines())
    for setting, wanted in (("2000", "2000"), ("off", "on")):
        argv = ["srun", "--popmeter-profile", "printenv", "POPMETER_PROFILE"]
        assert cluster.output(*argv, POPMETER_PROFILE=setting) == wanted


def test_a_wrong_value_is_refused_before_a_job_starts(cluster):
    run = cluster.run("srun", "--popmeter=maybe", "echo", "ran")
    assert run.status != 0 and run.stdout == ""
    assert "--popmeter takes on or off" in run.stderr
