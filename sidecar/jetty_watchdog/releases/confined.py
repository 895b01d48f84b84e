"""Reads files in WEBAPPS, and follows no link out of it: `init` can read every secret."""

import errno
import os
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path

from jetty_watchdog.common.errors import SetupError

BROKEN = {errno.ENOENT: "to nothing", errno.ENOTDIR: "to nothing", errno.ELOOP: "in a circle"}


@contextmanager
def pinned(path: Path, root: Path) -> Iterator[Path]:
    """Yields a path that leads to the file that was checked, whatever becomes of `path`."""
    try:
        descriptor = os.open(path, os.O_PATH)  # This reads nothing, and waits for no pipe.
    except OSError as error:
        if error.errno in BROKEN and path.is_symlink():
            raise _refusal(path, root, BROKEN[error.errno]) from error
        raise
    try:
        handle = Path(f"/proc/self/fd/{descriptor}")
        if not f"{handle.readlink()}/".startswith(f"{os.path.realpath(root)}/"):
            raise _refusal(path, root, "out of the folder")
        if not (handle.is_file() or handle.is_dir()):
            raise SetupError(
                f"{path.relative_to(root)} in WEBAPPS is neither a file nor a folder. Remove it."
            )
        yield handle
    finally:
        os.close(descriptor)


def check(path: Path, root: Path) -> None:
    with pinned(path, root):
        pass


def walk(top: Path, root: Path, skipped: Container[str] = ()) -> Iterator[tuple[Path, Path]]:
    """Yields `top` and all below it: the path from `top`, and a pinned one, good for one step.

    A folder comes first, then its files by name, then its folders. Fingerprints depend on that.
    """

    def visit(path: Path, name: Path, above: frozenset[Path]) -> Iterator[tuple[Path, Path]]:
        with pinned(path, root) as handle:
            yield name, handle
            if not handle.is_dir():
                return
            real = handle.readlink()
            if any(folder.is_relative_to(real) for folder in above):
                raise _refusal(path, root, "in a circle")
            children = sorted((entry.is_dir(), entry.name) for entry in handle.iterdir())
        for _, child in children:
            if child not in skipped:
                yield from visit(path / child, name / child, above | {real})

    return visit(top, Path(), frozenset())


def _refusal(path: Path, root: Path, where: str) -> SetupError:
    below_root = (each for each in (path, *path.parents) if root in each.parents)
    link = next((each for each in below_root if each.is_symlink()), None)
    if link is None:
        return SetupError("WEBAPPS changed while it was read. Run the command again.")
    return SetupError(
        f"In WEBAPPS, the link {link.relative_to(root)} -> {link.readlink()} leads {where}. Remove "
        "it, or replace it with a copy or with a relative link within the folder."
    )
