"""Reads the operator's WEBAPPS folder: which applications it holds, and whose they are."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from jetty_watchdog.common.config import MAIN_POOL, Pool
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.releases import confined

FOLDER = Path("/webapps")
SIGNS_OF_AN_APPLICATION = ("WEB-INF", "index.html", "index.jsp")
OVERLAY = ".overlay"


@dataclass(frozen=True)
class Application:
    name: str
    source: Path  # A WAR or a folder.
    path: str  # Where it is served. Empty for the root.
    root: Path  # WEBAPPS, which no link may leave.
    overlay: Path | None = None  # Files that are laid over its own.
    properties: Path | None = None


def find(folder: Path) -> list[Application]:
    """Other files stay behind: whatever is deployed is public."""
    if (folder / "WEB-INF").is_dir():
        return [Application("ROOT", folder, "", folder)]
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    for link in filter(Path.is_symlink, entries):  # Any of them may be meant as an application.
        confined.check(link, folder)
    beside = {(_name(entry.stem).lower(), entry.suffix.lower()): entry for entry in entries}
    found = {
        _name(entry.name): entry
        for entry in entries
        if is_application(entry) and entry.suffix.lower() != OVERLAY
    }
    wars: dict[str, Path] = {}
    for war in entries:
        if war.suffix.lower() == ".war" and not war.is_dir():
            other = wars.setdefault(_name(war.stem), war)
            if other != war:
                raise SetupError(f"{other.name} and {war.name} have one path. Remove one of them.")
    # A folder beside the WAR of the same name is what another server unpacked.
    applications = [
        Application(
            name,
            source,
            "" if name == "ROOT" else f"/{name}",
            folder,
            beside.pop((name.lower(), OVERLAY), None),
            beside.get((name.lower(), ".properties")),
        )
        for name, source in (found | wars).items()
    ]
    for (_, suffix), entry in beside.items():
        if suffix == OVERLAY:
            raise SetupError(f"{entry.name} belongs to no application. Name it after its WAR.")
    return applications


def _name(stem: str) -> str:
    stem = stem.removesuffix(".war")  # Build tools also give that ending to unpacked applications.
    return "ROOT" if stem.upper() == "ROOT" else stem


def is_application(folder: Path) -> bool:
    return any(os.path.lexists(folder / sign) for sign in SIGNS_OF_AN_APPLICATION)


def share(
    applications: Sequence[Application], pool: Pool, pools: Sequence[Pool]
) -> list[Application]:
    """A pool serves the application of its own name at its route. The main one has the rest."""
    if pool.name != MAIN_POOL:
        own = [each for each in applications if each.name.lower() == pool.name]
        return [replace(each, path=pool.path) for each in own[:1]]
    others = [other for other in pools if other != pool]
    rest = [each for each in applications if each.name.lower() not in {o.name for o in others}]
    for each, other in ((each, other) for each in rest for other in others):
        if other.host == pool.host and other.path and other.path == pool.path + each.path:
            raise SetupError(
                f"{each.source.name} and the route of the pool {other.name} overlap at "
                f"{other.path}. Rename the one or change the other."
            )
    return [replace(each, path=pool.path + each.path) for each in rest]


def fingerprint(applications: Sequence[Application]) -> str:
    """Changes when any file does. It reads no contents, so that it is cheap to repeat."""
    digest = hashlib.sha256()
    for each in sorted(applications, key=lambda application: application.name):
        for source in filter(None, (each.source, each.overlay, each.properties)):
            for name, file in confined.walk(source, each.root):
                if file.is_file():
                    status = file.stat()
                    entry = each.name, str(name), status.st_size, status.st_mtime_ns
                    digest.update(ascii(entry).encode())
    return digest.hexdigest()
