"""Takes releases from WEBAPPS, and decides when `up` does: no replacement may change a version."""

import json
import os
import shutil
import socket
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from loguru import logger

from jetty_watchdog.common import settings
from jetty_watchdog.common.config import MAIN_POOL, Pool, Site
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.files import write_whole
from jetty_watchdog.releases import links, unpacking, webapps
from jetty_watchdog.releases.links import DEMO, NOTHING, RELEASES, ReleaseLinks
from jetty_watchdog.releases.webapps import FOLDER, Application


def needs_release(started: bool, same_settings: bool, same_init: bool, in_use: bool) -> bool:
    """The init container lasts through `scale`, `stop` and `up`, until `down`."""
    # A new image or setting also makes a new one. Workers that run on must keep their version.
    return not started or not (in_use or (same_init and same_settings))


def prepare(site: Site) -> None:
    """Makes sure that each pool has its release. If one cannot be taken, no pool gets a new one."""
    with _taking():
        taken = {pool: _take(pool, site) for pool in site.pools if _is_due(pool)}
        for pool in site.pools:
            own = ReleaseLinks(pool)
            if pool in taken:
                _serve(taken[pool], own)
            elif settings.text("WEBAPPS") and (_differs(pool, site) or not _has_settings(pool)):
                logger.warning(_difference(pool))
            if not own.deploy_record():
                own.end_trials()
            write_whole(own.folder / "last-up", socket.gethostname())


def _serve(release: str, own: ReleaseLinks) -> None:
    """Only a release that has served, and that this one differs from, is worth going back to."""
    origins = (RELEASES / each / "origin" for each in (release, own.release("current")))
    if own.has_started and len({each.exists() and each.read_text() for each in origins}) > 1:
        own.promote(release, own.release("current"), previous_container=None)
    else:
        own.point("current", release)


def take_if_changed(site: Site) -> dict[str, str]:
    """For an orchestrator that tells each worker its release. Returns each pool's."""
    with _taking():
        for pool in site.pools:
            (own := ReleaseLinks(pool)).create()
            is_there = (own.folder / "current").exists()
            if not is_there or _differs(pool, site) or not _has_settings(pool):
                own.promote(_take(pool, site), own.release("current"), previous_container=None)
        return {pool.name: ReleaseLinks(pool).release("current") for pool in site.pools}


def stage(pool: Pool, site: Site, keep_release: bool) -> None:
    with _taking():
        own = ReleaseLinks(pool)
        own.stage(None if keep_release else _take(pool, site))


def bake(out: Path) -> None:
    applications = _applications(f"{FOLDER}")
    unpacking.build(applications, unpacking.data_dirs(settings.text("DATA_DIRS")), out)


@contextmanager
def _taking() -> Iterator[None]:
    with links.lock(RELEASES, wait=True):
        try:
            yield
        except OSError as error:
            raise SetupError(
                f"Cannot copy WEBAPPS={settings.text('WEBAPPS')}: {error}. Check that the disk has "
                "room."
            ) from error
        finally:
            links.remove_unused()


def _is_due(pool: Pool) -> bool:
    own = ReleaseLinks(pool)
    own.create()
    last_up = own.folder / "last-up"
    return needs_release(
        own.has_started,
        own.has_started and _has_settings(pool),
        last_up.exists() and last_up.read_text() == socket.gethostname(),
        own.has_started and links.is_in_use(own.release("current")),
    )


def _has_settings(pool: Pool) -> bool:
    return (ReleaseLinks(pool).folder / "current/settings").read_text() == _settings(pool)


def _settings(pool: Pool) -> str:
    folders = list(map(str, unpacking.data_dirs(settings.text("DATA_DIRS"))))
    return json.dumps([settings.text("WEBAPPS"), folders, pool.path])


def _applications(label: str) -> list[Application]:
    if FOLDER.exists() and not FOLDER.is_dir():
        raise SetupError(f"{label} is a file. Set it to the folder that holds the WAR.")
    applications = webapps.find(FOLDER) if FOLDER.exists() else []
    if not applications:
        raise SetupError(
            f"{label} is missing or holds no application. Check the path and put a WAR there "
            "(ROOT.war serves /), or unset WEBAPPS for the demo."
        )
    return applications


def _share(pool: Pool, site: Site) -> Sequence[Application]:
    return webapps.share(_applications(f"WEBAPPS={settings.text('WEBAPPS')}"), pool, site.pools)


def _take(pool: Pool, site: Site) -> str:
    if not settings.text("WEBAPPS"):
        return DEMO
    applications = _share(pool, site)
    if not applications:  # Its image may hold one. If not, its workers say so.
        return NOTHING
    origin = webapps.fingerprint(applications)
    release = RELEASES / uuid.uuid4().hex
    try:
        unpacking.build(applications, unpacking.data_dirs(settings.text("DATA_DIRS")), release)
        if webapps.fingerprint(_share(pool, site)) != origin:
            raise SetupError("WEBAPPS changed while it was read. Run the command again.")
    except BaseException:
        shutil.rmtree(release, ignore_errors=True)
        raise
    (release / "settings").write_text(_settings(pool))
    os.sync()  # After a power cut, no link may lead to half a release.
    return release.name


def _differs(pool: Pool, site: Site) -> bool:
    try:
        origin = (ReleaseLinks(pool).folder / "current/origin").read_text()
        return origin != webapps.fingerprint(webapps.share(webapps.find(FOLDER), pool, site.pools))
    except SetupError:
        return True
    except OSError:  # The demo has no release, and the sidecar cannot read a private folder.
        return False


def _difference(pool: Pool) -> str:
    return (
        "WEBAPPS differs from the release that is serving, which new workers also get. To serve "
        f"the folder, run: ./deploy{'' if pool.name == MAIN_POOL else ' ' + pool.name}"
    )


def watch() -> NoReturn:
    """Says once when the folder has come to differ from a pool's release."""
    told: set[Pool] = set()
    while True:
        began, site = time.thread_time(), Site.read()
        differing = {pool for pool in site.pools if _differs(pool, site)}
        for pool in differing - told:
            if not ReleaseLinks(pool).is_staged:
                logger.warning(_difference(pool))
        told = differing
        # A large unpacked application is looked at less often.
        time.sleep(max(5, 500 * (time.thread_time() - began)))
