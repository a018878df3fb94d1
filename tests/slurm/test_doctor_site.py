"""popmeter doctor --site names the link of the chain that is broken."""

import pytest


def faults(cluster, *options):
    run = cluster.run("popmeter", "doctor", "--site", *options, user="root", host="n1")
    found = [" ".join(line.split()[1:]) for line in run.stdout.splitlines() if line[:5] == "FAULT"]
    assert run.status == bool(found), run
    return found, run.stdout


def test_a_sound_site_passes_every_check(cluster):
    found, output = faults(cluster)
    assert found == []
    passed = {line[6:17].strip() for line in output.splitlines() if line.startswith("ok")}
    assert passed >= {"slurm", "plugin", "config", "test job", "token", "spool", "portal"}


@pytest.mark.parametrize(
    ("changes", "wanted"),
    [
        ({"slurm": {"default": "maybe"}}, "popmeter.conf:2: default must be"),
        ({"advice.slow": {"enabled": "no"}}, 'no rule "slow"'),
        ({"slurm": {"sender_user": "absent"}}, 'no user "absent"'),
        ({"slurm": {"spool": "/dev/null/spool"}}, "cannot make the spool"),
        ({"slurm": {"run_dir": "/dev/null/run"}}, "test job was not monitored"),
        ({"portal": {"url": "http://127.0.0.1:1"}}, "cannot post to"),
        ({"portal": {"token_file": "/absent"}}, "no token: cannot read"),
        ({"portal": {"ca_file": "/absent"}}, "cannot read the ca_file"),
    ],
)
def test_a_wrong_setting(cluster, changes, wanted):
    cluster.configure(**changes)
    assert wanted in faults(cluster)[0][0]


def test_a_wrong_token_that_users_can_read(cluster):
    token = cluster.folder / "open-token"
    token.write_text("0123456789abcdef0123456789abcdef\n")
    cluster.configure(portal={"token_file": token})
    (exposed, wrong), _ = faults(cluster, "--no-job")
    assert f"chmod o= {token}" in exposed and "is the token right?" in wrong


def test_a_plugin_that_is_missing_or_included(cluster):
    stack = cluster.folder / "plugstack.conf"
    stack.rename(cluster.folder / "popmeter.stack")
    stack.write_text("# optional spank_popmeter.so\n")
    assert f"lacks the line: optional {cluster.prefix}/lib/slurm/" in faults(cluster)[0][0]
    stack.write_text("include *.stack\n")
    assert faults(cluster, "--no-job")[0] == []
