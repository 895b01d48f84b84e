"""Turns applications into a release, a folder that a worker runs as it is.

webapps/NAME/            an application, unpacked, and NAME.properties, for Jetty
environments             the Jetty environments that they need
seeds/, seeds.id         what they ship in DATA_DIRS, which are links into /data
version, packages        for incidents: a label, and the packages of their own code
origin                   the fingerprint of what it was made from
"""

import hashlib
import os
import re
import shutil
import time
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from loguru import logger

from jetty_watchdog.common import settings
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.releases import confined, jndi, servlet_api, webapps
from jetty_watchdog.releases.webapps import Application

DATA = Path("/data/webapps")
NOT_COPIED = (".git", ".svn", ".hg")
# Reading the descriptors of Jetty's tag libraries is a tenth of a small application's start.
WITHOUT_JSTL = "jetty.deploy.containerScanJarPattern=.*servlet-api-[^/]*[.]jar$\n"
TEMPLATES = (*servlet_api.PAGES, ".xsp", ".ftl", ".ftlh")
SHARED_ROOTS = ("org.apache", "org.eclipse", "com.github", "io.github", "co.uk", "uk.co")


def data_dirs(typed: str) -> list[PurePosixPath]:
    folders = {PurePosixPath(item.replace("\\", "/").lstrip("/")) for item in settings.items(typed)}
    for folder in folders:
        holds_code = Path("WEB-INF/classes").is_relative_to(folder) or folder.match("WEB-INF/lib")
        if ".." in folder.parts or holds_code:
            raise SetupError(
                f'In DATA_DIRS, "{folder}" is not a folder for data inside the application. Write '
                "it like uploads, WEB-INF/index."
            )
    return sorted(folder for folder in folders if folders.isdisjoint(folder.parents))


def build(applications: Sequence[Application], kept: Sequence[PurePosixPath], out: Path) -> None:
    origin = webapps.fingerprint(applications)  # First, since it refuses bad links.
    environments, packages, versions = set(), set(), []
    for application in applications:
        target = out / "webapps" / application.name
        unpack(application, target)
        environment = servlet_api.environment_of(application, target)
        jndi.translate(application, target)
        for folder in kept:
            _keep(target / folder, Path(application.name, folder), out / "seeds")
        path = "".join(f"\\u{unit:04x}" for unit in _utf16(application.path or "/"))
        properties = f"environment={environment}\njetty.deploy.contextPath={path}\n"
        if not kept and not _has_pages(target):
            properties += WITHOUT_JSTL
        target.with_name(f"{target.name}.properties").write_text(properties)
        environments.add(environment)
        packages |= _packages(target)
        versions += _version(target)
        api = servlet_api.NAMES[environment]
        logger.info(f"Released {application.source.name} at {application.path or '/'}, on {api}")

    needed = environments if len(environments) == 1 else servlet_api.NAMES
    (out / "environments").write_text(",".join(needed))
    (out / "packages").write_text("\n".join(sorted(packages)))
    (out / "version").write_text(" ".join([*versions[:3], origin[:7]]))
    (out / "origin").write_text(origin)
    (out / "seeds.id").write_text(hashlib.sha256(f"{origin}{kept}".encode()).hexdigest()[:32])


def context_paths(release: Path) -> list[str] | None:
    """Empty for the root. None if there is no such release, as for a baked image."""
    texts = "".join(
        file.read_text() for file in release.glob("webapps/*.properties") if file.is_file()
    )
    escaped = re.findall(r"contextPath=(.*)", texts)
    paths = (bytes.fromhex(each.replace("\\u", "")).decode("utf-16-be") for each in escaped)
    return [path.rstrip("/") for path in paths] or None


def unpack(application: Application, target: Path) -> None:
    """Copies a folder or unpacks a WAR, readable by any user, and with the files' own times."""
    if application.source.is_dir():
        _copy(application.source, application.root, target)
    else:
        _unzip(application.source, application.root, target)
    if application.overlay:
        _copy(application.overlay, application.root, target)
    for path in [target, *target.rglob("*")]:
        path.chmod(0o755 if path.stat().st_mode & 0o111 else 0o644)


def _copy(folder: Path, root: Path, target: Path) -> None:
    for name, source in confined.walk(folder, root, NOT_COPIED):
        if source.is_dir():
            (target / name).mkdir(parents=True, exist_ok=True)
        else:
            shutil.copyfile(source, target / name)
            shutil.copystat(source, target / name)


def _unzip(war: Path, root: Path, target: Path) -> None:
    try:
        with confined.pinned(war, root) as file, zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                modified = time.mktime((*member.date_time, 0, 0, -1))
                os.utime(archive.extract(member, target), (modified, modified))
    except servlet_api.DAMAGE as error:
        raise SetupError(
            f"{war.name} is corrupt or only half copied ({error}). Copy it into WEBAPPS again."
        ) from error
    if not webapps.is_application(target):
        raise SetupError(
            f"{war.name} is not a web application: it has no WEB-INF folder. Build it as a WAR."
        )


def _keep(folder: Path, name: Path, seeds: Path) -> None:
    if folder.is_file():
        raise SetupError(f"In DATA_DIRS, {name} is a file. Name a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (seeds / name).parent.mkdir(parents=True, exist_ok=True)
    folder.rename(seeds / name)
    folder.symlink_to(DATA / name)


def _has_pages(application: Path) -> bool:
    """Or anything else that may use a tag library."""
    names = [file.name for file in application.rglob("*")]
    for jar in application.glob("WEB-INF/lib/*.jar"):
        with suppress(*servlet_api.DAMAGE), zipfile.ZipFile(jar) as archive:
            names += [name for name in archive.namelist() if name.startswith("META-INF/resources/")]
    descriptor = application / "WEB-INF/web.xml"
    is_configured = descriptor.is_file() and b"jsp" in descriptor.read_bytes().lower()
    return is_configured or any(name.lower().endswith(TEMPLATES) for name in names)


def _utf16(text: str) -> memoryview:
    return memoryview(text.encode("utf-16")[2:]).cast("H")


def _packages(application: Path) -> set[str]:
    """Like `com.shop.`, so that the application's own jars count too."""
    classes = application / "WEB-INF/classes"
    found = set()
    for folder in {file.parent for file in classes.rglob("*.class")} - {classes}:
        parts = folder.relative_to(classes).parts
        found.add(".".join(parts[: 3 if ".".join(parts[:2]) in SHARED_ROOTS else 2]) + ".")
    return found


def _version(application: Path) -> list[str]:
    files = [application / "META-INF/MANIFEST.MF", *application.glob("META-INF/maven/*/*/pom.pr*")]
    text = "\n".join(file.read_text("latin-1") for file in files if file.is_file())
    return re.findall(r"(?ma)^(?:Implementation-Version: |version=)([\w.+-]{1,40})", text)[:1]
