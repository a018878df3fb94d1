"""The man pages name what the programs have."""

import re

import pytest
from lab import TOP


def manual(prefix, page):
    return (prefix / "share/man" / page).read_text().replace("\\-", "-")


@pytest.mark.parametrize("command", ["run", "report", "top", "compare", "trace", "send"])
def test_every_option_is_in_the_manual(lab, command):
    options = set(
        re.findall(r"^  +(?:-\w, )?(--[\w-]+)", lab.popmeter(command, "--help").stdout, re.M)
    )
    section = manual(lab.prefix, "man1/popmeter.1").split(f".SS popmeter {command} ")[1]
    assert options and options - {"--help"} <= set(re.findall(r"--[\w-]+", section.split(".SS")[0]))


def test_every_setting_is_in_the_manual(prefix):
    table = (TOP / "reporter/base/settings.c").read_text()
    keys = set(re.findall(r'\{"\w+", "(\w+)", PM_SETTING', table))
    assert keys == set(
        re.findall(r'^\.B[IR] (\w+) " = ', manual(prefix, "man5/popmeter.conf.5"), re.M)
    )


def test_the_example_configuration_is_valid_with_every_line_enabled(lab):
    text = (lab.prefix / "share/popmeter/popmeter.conf").read_text()
    text = re.sub(r"^#(?=\S)", "", text, flags=re.M).replace("/var/spool", str(lab.folder))
    (lab.folder / "popmeter.conf").write_text(text)
    run = lab.popmeter("send", "--status", "--config", "popmeter.conf")
    assert (run.status, run.stderr) == (0, "")
