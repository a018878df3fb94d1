"""Prints how many tests of some JUnit files passed, and how many did not."""

import sys
from xml.etree import ElementTree

cases = [case for path in sys.argv[1:] for case in ElementTree.parse(path).iter("testcase")]
bad = sum(any(part.tag in ("failure", "error", "skipped") for part in case) for case in cases)
print(len(cases) - bad, bad)
