"""The `jetty-watchdog` command."""

import argparse
import inspect
import signal
import sys
from collections.abc import Callable
from importlib.metadata import version

from loguru import logger

from jetty_watchdog.commands import doctor, incidents, limits, pool, services
from jetty_watchdog.commands.output import Exit
from jetty_watchdog.common import log, settings
from jetty_watchdog.common.config import MAIN_POOL
from jetty_watchdog.common.errors import SetupError, UnreachableError

EXITS = "Exit status: 0 well, 1 refused or not well, 2 wrong usage, 3 a part does not answer."


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(description="Hard time limits for Java servlets.", epilog=EXITS)
    top.add_argument("--version", action="version", version=version("jetty-watchdog"))
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def add(command: Callable[..., Exit | None]) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            command.__name__, help=command.__doc__, description=command.__doc__
        )
        sub.set_defaults(command=command)
        takes = inspect.signature(command).parameters
        if "as_json" in takes:
            sub.add_argument("--json", dest="as_json", action="store_true", help="for scripts")
        if "pool" in takes:
            sub.add_argument("pool", nargs="?", default=MAIN_POOL, metavar="POOL")
        return sub

    add(pool.status)
    add(incidents.incidents).add_argument("number", nargs="?", type=int, metavar="ID")
    add(pool.replace).add_argument("worker", metavar="WORKER", help="its name or its id")
    add(pool.pause)
    add(pool.resume)
    quarantine = add(pool.quarantine)
    quarantine.add_argument("action", nargs="?", choices=["list", "release"], default="list")
    quarantine.add_argument("entry", nargs="?", metavar="ID", help="from the list, or `all`")
    add(limits.limits)
    add(doctor.doctor)
    add(services.run)
    add(services.dashboard)
    add(services.init)
    add(services.bake)
    add(services.swarm)
    add(services.pools)
    stage = add(services.stage)
    stage.add_argument("--keep-release", action="store_true", help="take the current one")
    deploy = add(services.deploy)
    deploy.add_argument("--check", action="store_true", help="only see that it can")
    deploy.add_argument("--cancel", action="store_true", help="call off the one under way")
    add(services.rollback)
    return top


def main() -> None:
    arguments = vars(parser().parse_args())
    command = arguments.pop("command")
    is_a_service = command in (services.run, services.init)
    log.configure(settings.text("LOG_FORMAT") if is_a_service else "")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0 if is_a_service else 143))
    signal.signal(signal.SIGINT, lambda *_: sys.exit(0 if is_a_service else 130))
    try:
        sys.exit(command(**arguments))
    except SetupError as error:
        if "as_json" in arguments:
            print(log.printable(str(error)), file=sys.stderr)
        else:
            logger.error(str(error))
        sys.exit(Exit.UNKNOWN if isinstance(error, UnreachableError) else Exit.NOT_WELL)
