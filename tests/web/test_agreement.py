"""The terminal and the browser show the same figures in the same words."""

import random
import re
import subprocess

import pytest
from lab import TOP
from made_reports import sample

FORMATTED = """
const [numbers, names] = [arguments[0], "seconds bytes count percent number efficiency".split(" ")];
return import("format.js").then((format) =>
  numbers.map((text) => names.map((name) => `${format[name](Number(text))}|`).join("")));
"""


def test_c_and_javascript_write_numbers_alike(lab, browser, show):
    chance = random.Random(12)
    # Numbers of few digits fall on thresholds and on halves, where roundings differ.
    edges = [
        f"{m}e{e}" for m in (1, 5, 6, 7.2, 5.95, 9.95, 9.995, 9.999995) for e in range(-12, 25)
    ]
    edges += [repr(m * 1024.0**e) for m in (1023.4, 1023.5, 1024) for e in range(7)]
    numbers = ["0.595", "1536", "0", *edges] + [
        f"{chance.choice('+++-')}{10 ** chance.uniform(-12, 24):.{chance.randint(1, 17)}g}"
        for _ in range(5000)
    ]
    flags = ("-D_GNU_SOURCE", f"-I{TOP}", TOP / "reporter/base/text.c", "-lm")
    program = lab.build("cc", "web/numbers.c", *flags)
    in_c = subprocess.check_output([program], input="\n".join(numbers), text=True).splitlines()
    assert in_c[:2] == [
        "595 ms|1 B|1|60%|0.60|0.60|",
        "25.6 min|1.50 KiB|1,536|153600%|1,536|1,536|",
    ]
    show(sample("minimal"))
    on_page = [line.translate({0xA0: " ", 0xB5: "u"}) for line in browser.run(FORMATTED, numbers)]
    assert on_page == in_c


@pytest.mark.parametrize(
    ("split", "serialization", "transfer"),
    [
        ({"method": "collectives", "exact": True, "bound": False}, "exact", "exact"),
        ({"method": "collectives", "exact": False, "bound": True}, "", ""),
        ({"exact": False, "bound": False, "collectives": 80, "sampled": 9}, "estimate", "estimate"),
        ({"method": "replay", "exact": False}, "estimate", "estimate"),
    ],
    ids=["exact", "bound", "sample", "inexact replay"],
)
def test_box_and_page_have_the_same_rows(lab, browser, show, split, serialization, transfer):
    show(sample(split=split))
    box = lab.popmeter("report", "given-0.json").stdout
    figure = r"(\d\.\d\d(?: to \d\.\d\d)?) [█░#. ]+"
    rows = re.findall(rf"([A-Z][a-z ]+?) +{figure} (\w+) *([a-z]*) *[│|←<]", box)
    assert [row[3] for row in rows[5:7]] == [serialization, transfer]
    assert list(zip(browser.texts(".tree .metric"), browser.texts(".tree .value"))) == [
        (label, f"{certainty} {value} {band}".strip()) for label, value, band, certainty in rows
    ]
    full = " ".join(lab.popmeter("report", "--full", "given-0.json").stdout.split())
    assert browser.text("#efficiency .note").split("under it. ")[1] in full
