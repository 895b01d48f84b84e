"""The sidecar's sign of life, for healthcheck.sh."""

import os
from pathlib import Path

FILE = Path("/tmp/jetty-watchdog.health")


def beat(ready: bool) -> None:
    uptime = int(float(Path("/proc/uptime").read_text().split()[0]))
    draft = FILE.with_suffix(".new")
    draft.write_text(f"{os.getpid()} {uptime} {ready}\n")
    draft.replace(FILE)
