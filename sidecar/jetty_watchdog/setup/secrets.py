"""Generates each secret once, into the volume of the one service that it belongs to."""

import secrets
from collections.abc import Container
from itertools import count
from pathlib import Path

from jetty_watchdog.common.config import Login
from jetty_watchdog.common.files import write_whole

FIRST_PORT = 8009


def kept(path: Path, prefix: str = "", length: int = 32) -> str:
    if not path.exists():
        write_whole(path, prefix + secrets.token_hex(length))
    return path.read_text()


def login(volume: Path) -> Login:
    """Roles belong to a whole PostgreSQL server, which several projects may share."""
    role = kept(volume / "db-role", f"watchdog_{volume.name.replace('-', '_')}_", 4)
    return Login(role, kept(volume / "db-password"))


def port(volume: Path, taken: Container[int]) -> int:
    path = volume / "port"
    if not path.exists() or int(path.read_text()) in taken:
        write_whole(path, str(next(free for free in count(FIRST_PORT) if free not in taken)))
    return int(path.read_text())
