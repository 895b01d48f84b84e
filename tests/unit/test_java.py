"""The JUnit tests, run where the Java code is built."""

import re

from harness import java


def test_junit():
    output = java.maven("test")
    totals = re.findall(r"Tests run: (\d+), Failures: 0, Errors: 0, Skipped: 0\n", output)
    assert len(totals) == 2, output
