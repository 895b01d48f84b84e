"""The `jetty-watchdog` command."""

import argparse
import os
import signal
import sys
import threading
from importlib.metadata import version
from pathlib import Path

from loguru import logger

from jetty_watchdog import log, release, secrets
from jetty_watchdog.errors import SetupError
from jetty_watchdog.loop import Sidecar


def run() -> None:
    """Be the sidecar: replace dead workers and keep the worker list right."""
    # There is nothing to wind down: the next sidecar reads from Docker what is left to do.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    signal.signal(signal.SIGINT, lambda *_: sys.exit())
    threading.excepthook = _die_with_thread
    Sidecar().run()


def init() -> None:
    """Generate the secrets and take the release from WEBAPPS. Compose runs this first."""
    secrets.generate(Path("/secrets"))
    release.prepare(os.environ.get("WEBAPPS", ""))


def _die_with_thread(failure: threading.ExceptHookArgs) -> None:
    """Docker restarts a sidecar that exits, whereas one without a thread would limp on unseen."""
    logger.opt(exception=failure.exc_value).critical("A thread of the sidecar failed")
    os._exit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description="Hard time limits for Java servlets.")
    parser.add_argument("--version", action="version", version=version("jetty-watchdog"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (run, init):
        commands.add_parser(command.__name__, help=command.__doc__).set_defaults(command=command)
    arguments = parser.parse_args()
    log.configure()
    try:
        arguments.command()
    except SetupError as error:
        logger.error(str(error))
        sys.exit(1)
