"""The commands that Compose, an image's build, ./deploy and ./upgrade run."""

import json
import os
import sys
import threading
from pathlib import Path

from loguru import logger

from jetty_watchdog.commands.output import Exit, say
from jetty_watchdog.common import log, rpc
from jetty_watchdog.common.config import Site
from jetty_watchdog.daemon.loop import Sidecar
from jetty_watchdog.releases import staging
from jetty_watchdog.reporting.deploy_progress import Progress
from jetty_watchdog.setup import volumes


def run() -> None:
    """Be the sidecar: replace dead workers and keep the worker list right."""
    # It needs no winding down: the next sidecar reads from Docker what is left to do.
    threading.excepthook = _die_with_thread
    Sidecar().run()


def _die_with_thread(failure: threading.ExceptHookArgs) -> None:
    """Docker restarts a sidecar that exits, whereas one without a thread would limp on unseen."""
    logger.opt(exception=failure.exc_value).critical("A thread of the sidecar failed")
    os._exit(1)


def dashboard() -> None:
    """Be the dashboard."""
    from jetty_watchdog.dashboard import app  # The sidecar has no use for a web framework.

    app.serve()


def init() -> None:
    """Generate the secrets and routes, and take releases from WEBAPPS. Compose runs this first."""
    site = volumes.plan()
    files = volumes.files(site)
    staging.prepare(site)
    volumes.write(files)


def bake() -> None:
    """In an image's build: make the applications in /webapps into a release at /release."""
    staging.bake(Path("/release"))


def swarm() -> None:
    """For `make swarm-up`: turn Compose's model into a stack file, and create what that needs."""
    from jetty_watchdog.setup.swarm import up

    log.configure(stream=sys.stderr)
    json.dump(up.prepare(json.load(sys.stdin)), sys.stdout)


def pools() -> None:
    """For ./upgrade: print the name of each pool."""
    say(*(pool.name for pool in Site.read().pools))


def stage(pool: str, keep_release: bool) -> None:
    """The first half of ./deploy: take the next release from WEBAPPS."""
    site = Site.read(volumes.FOLDER / "sidecar")
    staging.stage(site.pool(pool), site, keep_release)


def deploy(pool: str, check: bool, cancel: bool) -> Exit | None:
    """The second half of ./deploy: change over to new workers."""
    if check or cancel:
        rpc.tell("check_deploy" if check else "cancel_deploy", pool=pool)
        return None
    return _follow_deploy(pool, is_rollback=False)


def rollback(pool: str) -> Exit:
    """Change back to the release, image and settings from before the current release."""
    return _follow_deploy(pool, is_rollback=True)


def _follow_deploy(pool: str, is_rollback: bool) -> Exit:
    for progress in rpc.follow("deploy", Progress, pool=pool, is_rollback=is_rollback):
        for line in progress.lines:
            logger.log(line.level, line.text)
        if progress.finished:
            break
    return Exit.NOT_WELL if progress.failed else Exit.WELL
