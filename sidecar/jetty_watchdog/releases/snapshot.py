"""The release: the snapshot of WEBAPPS that workers run, so that no replacement changes a version.

/releases/current        a link to the release that a starting worker takes
/releases/ID/webapps/    its applications, unpacked
/releases/ID/origin      the fingerprint of the folder that it was taken from
/releases/ID/started     present once a worker has served it
/releases/last-up        the init container that last ran, and its WEBAPPS
"""

import fcntl
import json
import os
import shutil
import socket
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from loguru import logger

from jetty_watchdog import webapps
from jetty_watchdog.errors import SetupError
from jetty_watchdog.files import write_whole

FOLDER = Path("/webapps")
RELEASES = Path("/releases")
CURRENT = RELEASES / "current"
LAST_UP = RELEASES / "last-up"
DIFFERS = (
    "WEBAPPS differs from the release that is serving, which new workers also get. "
    "To serve the folder, run: docker compose down && docker compose up -d"
)


@dataclass(frozen=True)
class Up:
    """One run of the init service, whose container lasts through `scale` and `up` until `down`."""

    container: str
    setting: str


def needs_snapshot(up: Up, last: Up | None, started: bool, in_use: bool) -> bool:
    if last is None or not started or up.setting != last.setting:
        return True
    # A new image also makes a new init container. Workers that run on must keep their version.
    return up.container != last.container and not in_use


def prepare(setting: str) -> None:
    """Makes sure that there is a release for WEBAPPS=`setting`. The demo needs none."""
    up = Up(socket.gethostname(), setting.strip())
    if not up.setting:
        return
    last = Up(**json.loads(LAST_UP.read_text())) if LAST_UP.exists() else None
    started = (CURRENT / "started").exists()
    try:
        if needs_snapshot(up, last, started, in_use=started and _in_use(CURRENT)):
            _snapshot(up.setting)
        elif _differs():
            logger.warning(DIFFERS)
    except OSError as error:
        raise SetupError(
            f"Cannot copy WEBAPPS={up.setting}: {error}. Check that the disk has room, and that "
            "no link points out of the folder."
        ) from error
    write_whole(LAST_UP, json.dumps(vars(up)))
    for release in RELEASES.iterdir():
        if release.is_dir() and release.resolve() != CURRENT.resolve() and not _in_use(release):
            shutil.rmtree(release)


def _snapshot(setting: str) -> None:
    if not FOLDER.is_dir():
        raise SetupError(f"WEBAPPS={setting} is a file. Set it to the folder that holds the WAR.")
    applications = webapps.find(FOLDER)
    if not applications:
        raise SetupError(
            f"WEBAPPS={setting} is missing or holds no application. Check the path and put a WAR "
            "there (ROOT.war serves /), or unset WEBAPPS for the demo."
        )
    origin = webapps.fingerprint(applications)
    release = RELEASES / uuid.uuid4().hex
    try:
        for name, source in applications.items():
            webapps.unpack(source, release / "webapps" / name)
        if webapps.fingerprint(webapps.find(FOLDER)) != origin:
            raise SetupError(f"WEBAPPS={setting} changed while it was read. Run `up` again.")
    except BaseException:
        shutil.rmtree(release, ignore_errors=True)
        raise
    (release / "origin").write_text(origin)
    os.sync()  # After a power cut, the link must not lead to half a release.
    link = release / "link"
    link.symlink_to(release.name)
    link.replace(CURRENT)
    for name, source in applications.items():
        logger.info(f"Released {source.name} at /{'' if name == 'ROOT' else name}")


def _in_use(release: Path) -> bool:
    """Every worker holds a shared lock on its release."""
    descriptor = os.open(release, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def mark_started() -> None:
    if CURRENT.exists() and not (CURRENT / "started").exists():
        (CURRENT / "started").touch()


def _differs() -> bool:
    try:
        return (CURRENT / "origin").read_text() != webapps.fingerprint(webapps.find(FOLDER))
    except SetupError:
        return True
    except OSError:  # The demo has no release, and the sidecar cannot read a private folder.
        return False


def watch() -> NoReturn:
    """Says once when the folder has come to differ from the release."""
    told = False
    while True:
        began = time.thread_time()
        differs = _differs()
        if differs and not told:
            logger.warning(DIFFERS)
        told = differs
        # A large unpacked application is looked at less often.
        time.sleep(max(5, 500 * (time.thread_time() - began)))
