"""Prints how many tests of a JUnit file passed, and how many did not."""

import sys
from xml.etree import ElementTree

cases = list(ElementTree.parse(sys.argv[1]).iter("testcase"))
bad = sum(any(part.tag in ("failure", "error", "skipped") for part in case) for case in cases)
print(len(cases) - bad, bad)
