"""Which release a pool's workers take. A worker's entrypoint.sh only follows a link.

/releases/ID/                 a release: see unpacking.py
/releases/POOL/current        a link to the release that a starting worker takes
/releases/POOL/previous       the one before it, and previous.json, the container that ran it
/releases/POOL/next           the one that the next deploy tries, or `current` if it keeps that
/releases/POOL/workers/NAME   for a deploy's worker: its release while on trial, and then `current`
/releases/POOL/rollout.json   the deploy that is under way
/releases/POOL/pauses/        by container or by name, the seconds to wait before a start
/releases/POOL/last-up        the init container that last ran

Workers cannot list /releases, and all of its names are secrets, so a pool reads only its own.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from jetty_watchdog.common.config import Pool
from jetty_watchdog.common.files import write_whole
from jetty_watchdog.common.types import Json

RELEASES = Path("/releases")
DEMO = "/opt/demo"  # The release that is in every worker's image.
NOTHING = "none"  # For a pool that WEBAPPS has no application for.


@dataclass(frozen=True)
class DeployRecord:
    """All that the next sidecar needs to complete a deploy, or to undo it."""

    old: tuple[str, ...]
    new: tuple[str, ...]
    release: str
    previous: str
    previous_container: str | None
    network: str  # Its id, which tells whether there has been a `down` since.
    accepted: bool = False
    restart_policy: Json = field(default_factory=lambda: {"Name": "unless-stopped"})


class ReleaseLinks:
    def __init__(self, pool: Pool) -> None:
        self.folder = RELEASES / pool.folder

    def create(self) -> None:
        RELEASES.chmod(0o711)
        for name in ("workers", "pauses"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)

    def release(self, link: str) -> str:
        path = self.folder / link
        return str(path.readlink()).removeprefix(f"{RELEASES}/") if path.is_symlink() else NOTHING

    def point(self, link: str, release: str) -> None:
        draft = self.folder / ".link"
        draft.unlink(missing_ok=True)
        draft.symlink_to(RELEASES / release)
        draft.replace(self.folder / link)
        _sync((self.folder / link).parent)

    def promote(self, release: str, previous: str, previous_container: str | None) -> None:
        """It is safe to repeat."""
        if previous_container:
            write_whole(self.folder / "previous.json", previous_container)
        else:
            (self.folder / "previous.json").unlink(missing_ok=True)
        self.point("previous", previous)
        self.point("current", release)

    def previous_container(self) -> str | None:
        path = self.folder / "previous.json"
        return path.read_text() if path.exists() else None

    def stage(self, release: str | None) -> None:
        """None keeps the current one."""
        self.point("next", release or self._current)

    def staged(self) -> str | None:
        return None if self.release("next") == self._current else self.release("next")

    @property
    def _current(self) -> str:
        """In place of a release: whichever is the current one at the time."""
        return f"{self.folder.name}/current"

    def begin_trial(self, worker: str, release: str) -> str:
        """Returns the worker's own link, as its variable RELEASE takes it."""
        self.point(f"workers/{worker}", release)
        return f"{self.folder.name}/workers/{worker}"

    def end_trials(self) -> None:
        (self.folder / "next").unlink(missing_ok=True)
        for link in (f"workers/{each.name}" for each in self.folder.glob("workers/*")):
            if self.release(link) != self._current:
                self.point(link, self._current)

    def deploy_record(self) -> DeployRecord | None:
        path = self.folder / "rollout.json"
        return msgspec.json.decode(path.read_bytes(), type=DeployRecord) if path.exists() else None

    def save_deploy_record(self, record: DeployRecord) -> None:
        write_whole(self.folder / "rollout.json", msgspec.json.encode(record).decode())

    def forget_deploy_record(self) -> None:
        (self.folder / "rollout.json").unlink(missing_ok=True)

    @property
    def is_staged(self) -> bool:
        return (self.folder / "next").is_symlink()

    @property
    def has_started(self) -> bool:
        return (self.folder / "current/started").exists()

    def mark_started(self) -> None:
        if (self.folder / "current").exists() and not self.has_started:
            (self.folder / "current/started").touch()

    def set_start_delays(self, seconds: Mapping[str, int]) -> None:
        for file in (self.folder / "pauses").glob("*"):
            if file.name not in seconds:
                file.unlink()
        for worker, delay in seconds.items():
            write_whole(self.folder / "pauses" / worker, str(delay))


@contextmanager
def lock(path: Path, wait: bool = False) -> Iterator[bool]:
    """Yields whether it got the lock. The kernel frees one when its holder dies."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            yield False
        else:
            yield True
    finally:
        os.close(descriptor)


def is_in_use(release: str) -> bool:
    """Every worker holds a shared lock on its release."""
    with lock(RELEASES / release) as free:
        return not free


def remove_unused() -> None:
    """The caller must hold the lock on /releases, as whoever adds a release does."""
    pools = set(RELEASES.glob("pool-*"))
    links = [link for pool in pools for link in [*pool.iterdir(), *pool.glob("workers/*")]]
    wanted = {link.readlink() for link in links if link.is_symlink()}
    for entry in set(RELEASES.iterdir()) - pools - wanted:
        if entry.is_symlink() or not entry.is_dir():
            entry.unlink()
        elif not is_in_use(entry.name):
            shutil.rmtree(entry)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
