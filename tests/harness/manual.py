"""Scripts that the tests take from the manual, so that they run what an operator would."""

import re

from harness.stack import ROOT

BACKUP, RESTORE = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/backup.md").read_text())[:2]
RESTORE = RESTORE.replace("scripts/", f"{ROOT}/scripts/")  # Each test has a folder of its own.
