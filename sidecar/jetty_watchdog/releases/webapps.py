"""Reads the operator's WEBAPPS folder: which applications it holds, and a copy of each."""

import hashlib
import os
import shutil
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from jetty_watchdog.errors import SetupError

SIGNS_OF_AN_APPLICATION = ("WEB-INF", "index.html", "index.jsp")
APIS = ("javax", "jakarta")
INITIALIZER = "META-INF/services/{}.servlet.ServletContainerInitializer"
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


def find(folder: Path) -> dict[str, Path]:
    """The applications by name. Other files stay behind: whatever is deployed is public."""
    if (folder / "WEB-INF").is_dir():
        return {"ROOT": folder}
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    found = {_name(entry.name): entry for entry in entries if _is_application(entry)}
    wars: dict[str, Path] = {}
    for war in entries:
        if war.suffix.lower() == ".war" and not war.is_dir():
            other = wars.setdefault(_name(war.stem), war)
            if other != war:
                raise SetupError(f"{other.name} and {war.name} have one path. Remove one of them.")
    # A folder beside the WAR of the same name is what another server unpacked.
    return found | wars


def _name(stem: str) -> str:
    stem = stem.removesuffix(".war")  # Build tools also give that ending to unpacked applications.
    return "ROOT" if stem.upper() == "ROOT" else stem


def _is_application(folder: Path) -> bool:
    return any((folder / sign).exists() for sign in SIGNS_OF_AN_APPLICATION)


def fingerprint(applications: dict[str, Path]) -> str:
    """Changes when any file does. It reads no contents, so that it is cheap to repeat."""
    digest = hashlib.sha256()
    for name, source in sorted(applications.items()):
        for file in _files(source):
            status = file.stat()
            entry = (name, str(file.relative_to(source)), status.st_size, status.st_mtime_ns)
            digest.update(ascii(entry).encode())
    return digest.hexdigest()


def _files(source: Path) -> Iterator[Path]:
    if not source.is_dir():
        yield source
    for folder, folders, names in os.walk(source, followlinks=True):
        folders.sort()
        yield from (Path(folder, name) for name in sorted(names))


def unpack(source: Path, target: Path) -> None:
    """Copies a folder or unpacks a WAR, readable by any user, and with the files' own times."""
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns(".git", ".svn", ".hg"))
    else:
        _unzip(source, target)
    if _needs_javax(target):
        raise SetupError(
            f"{source.name} is built on javax.servlet, and workers run only jakarta.servlet "
            "applications. Deploy its Jakarta EE build."
        )
    for path in [target, *target.rglob("*")]:
        path.chmod(0o755 if path.stat().st_mode & 0o111 else 0o644)


def _needs_javax(application: Path) -> bool:
    """Jetty would deploy it without a word, start none of its servlets, and serve its files."""
    apis: set[str] = set()
    for path in application.glob("WEB-INF/classes/**/*.class"):
        code = path.read_bytes()
        apis.update(api for api in APIS if f"{api}/servlet/".encode() in code)
    # Many libraries mention one API or both. Only a framework that starts the application tells.
    for jar in () if apis else application.glob("WEB-INF/lib/*.jar"):
        with suppress(*DAMAGE), zipfile.ZipFile(jar) as archive:  # Jetty reports a bad jar.
            apis.update(api for api in APIS if INITIALIZER.format(api) in archive.namelist())
    return apis == {"javax"}


def _unzip(war: Path, target: Path) -> None:
    try:
        with zipfile.ZipFile(war) as archive:
            for member in archive.infolist():
                modified = time.mktime((*member.date_time, 0, 0, -1))
                os.utime(archive.extract(member, target), (modified, modified))
    except DAMAGE as error:
        raise SetupError(
            f"{war.name} is corrupt or only half copied ({error}). Copy it into WEBAPPS again."
        ) from error
    if not _is_application(target):
        raise SetupError(
            f"{war.name} is not a web application: it has no WEB-INF folder. Build it as a WAR."
        )
