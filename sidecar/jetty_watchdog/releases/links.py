"""Which release a pool's workers take. The worker's entrypoint.sh reads the same layout.

/releases/ID/              a release: see unpacking.py
/releases/SHELF/current    a link to the release that a starting worker takes
/releases/SHELF/previous   the one before it, and previous.json, the container that ran it
/releases/SHELF/next       the one that the next deploy tries
/releases/SHELF/trials/    by container, links that come before `current`
/releases/SHELF/pauses/    by container, or on Swarm by name, the seconds to wait before a start
/releases/SHELF/last-up    the init container that last ran

Workers cannot list /releases, and all of its names are secrets, so a pool reads only its own.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from jetty_watchdog.common.config import Pool
from jetty_watchdog.common.files import write_whole

RELEASES = Path("/releases")
NOTHING = "none"  # For a pool that runs the demo, or an image with its application baked in.


class Shelf:
    def __init__(self, pool: Pool) -> None:
        self.folder = RELEASES / pool.shelf

    def create(self) -> None:
        RELEASES.chmod(0o711)
        for name in ("trials", "pauses"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)

    def release(self, link: str) -> str:
        path = self.folder / link
        return path.readlink().name if path.is_symlink() else NOTHING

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

    def end_trials(self) -> None:
        for link in [self.folder / "next", *(self.folder / "trials").iterdir()]:
            link.unlink(missing_ok=True)

    @property
    def is_staged(self) -> bool:
        return (self.folder / "next").is_symlink()

    @property
    def has_started(self) -> bool:
        return (self.folder / "current/started").exists()

    def mark_started(self) -> None:
        if (self.folder / "current").exists() and not self.has_started:
            (self.folder / "current/started").touch()

    def set_pauses(self, seconds: Mapping[str, int]) -> None:
        for file in (self.folder / "pauses").glob("*"):
            if file.name not in seconds:
                file.unlink()
        for container, pause in seconds.items():
            write_whole(self.folder / "pauses" / container, str(pause))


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
    shelves = set(RELEASES.glob("pool-*"))
    links = [link for shelf in shelves for link in [*shelf.iterdir(), *shelf.glob("trials/*")]]
    wanted = {link.readlink() for link in links if link.is_symlink()}
    for entry in set(RELEASES.iterdir()) - shelves - wanted:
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
