"""The sidecar's sign of life, for healthcheck.sh, and the lock that lets one sidecar act."""

import fcntl
import os
import time
from pathlib import Path

from loguru import logger

from jetty_watchdog import site

FILE = Path("/tmp/jetty-watchdog.health")


def beat(ready: bool) -> None:
    uptime = int(float(Path("/proc/uptime").read_text().split()[0]))
    draft = FILE.with_suffix(".new")
    draft.write_text(f"{os.getpid()} {uptime} {ready}\n")
    draft.replace(FILE)


def stand_by() -> None:
    """Returns once no other sidecar acts. The kernel frees the lock when its holder dies.

    The lock is on the secrets, the one volume that no sidecar of the project can do without.
    """
    descriptor = os.open(site.SECRETS, os.O_RDONLY)
    if not _lock(descriptor):
        logger.info("Another sidecar is acting, so this one stands by")
        while not _lock(descriptor):
            beat(ready=True)
            time.sleep(0.5)


def _lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
