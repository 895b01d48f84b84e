"""Tells which servlet API an application needs.

Jetty cannot. In the wrong environment it starts no servlet, and serves the application's files.
"""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.releases import confined
from jetty_watchdog.releases.webapps import Application

NAMES = {"ee8": "javax.servlet", "ee10": "jakarta.servlet", "ee11": "jakarta.servlet 6.1"}
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)

USE = re.compile(rb"(javax|jakarta)/servlet/")
USE_IN_A_PAGE = re.compile(rb"""(javax|jakarta)\.(?:servlet\.(?:\w+\.)*[A-Z*]|tags\.)""")
ANNOTATION = re.compile(rb"(javax|jakarta)/servlet/annotation/Web(?:Servlet|Filter|Listener);")
INITIALIZER = re.compile(r"META-INF/services/(javax|jakarta)\.servlet\.ServletContainerInitializer")
DECLARED = re.compile(rb"<(?:\w+:)?(?:servlet|filter|listener)-class>\s*([\w.$]+)")
CLASS_NAME = re.compile(rb"[\w$]+(?:/[\w$]+)+")
COMMENT = re.compile(rb"(?s)<!--.*?-->")
PAGES = (".jsp", ".jspx", ".jspf", ".tag", ".tagx")


def environment_of(application: Application, unpacked: Path) -> str:
    if chosen := _chosen(application):
        return chosen
    with ExitStack() as jars:
        contents = _Contents(unpacked, jars)
        doubtful = False
        for apis in contents.evidence():
            if len(apis) == 1:
                return "ee8" if apis == {"javax"} else contents.jakarta_environment()
            doubtful |= bool(apis)
        if not doubtful:  # No code in it depends on the choice, and an old descriptor runs on both.
            return "ee8" if contents.descriptor and not contents.is_new() else "ee10"
    raise SetupError(
        f"{application.source.name} uses both javax.servlet and jakarta.servlet, and nothing in it "
        f"shows which it runs on. Put a file {application.name}.properties beside it, with "
        "environment=ee8 for javax or environment=ee10 for jakarta."
    )


def _chosen(application: Application) -> str | None:
    if not application.properties:
        return None
    with confined.pinned(application.properties, application.root) as file:
        text = file.read_text("utf-8-sig", "replace")
    match = re.search(r"""(?im)^\s*environment\s*[=:]\s*["']?([^\s"']*)""", text)
    if match and match[1].lower() not in NAMES:
        raise SetupError(
            f"{application.name}.properties has environment={match[1]}. Write ee8 for "
            "javax.servlet, ee10 for jakarta.servlet up to 6.0, or ee11 for 6.1."
        )
    return match[1].lower() if match else None


class _Contents:
    def __init__(self, application: Path, open_jars: ExitStack) -> None:
        self._application = application
        self._classes = application / "WEB-INF/classes"
        self._jars = sorted(application.glob("WEB-INF/lib/*.jar"))
        self._members: dict[str, zipfile.ZipFile] = {}
        self._initializers: set[str] = set()
        for jar in self._jars:
            with suppress(*DAMAGE):  # Jetty reports a bad jar.
                archive = open_jars.enter_context(zipfile.ZipFile(jar))
                self._members |= dict.fromkeys(archive.namelist(), archive)
                if not jar.name.startswith("logback"):  # Applications of either kind have it.
                    found = map(INITIALIZER.fullmatch, archive.namelist())
                    self._initializers |= {match[1] for match in found if match}
        web_xml = application / "WEB-INF/web.xml"
        self.descriptor = COMMENT.sub(b"", web_xml.read_bytes()) if web_xml.is_file() else b""

    def evidence(self) -> Iterator[set[str]]:
        """The APIs that each kind of sign points to, the most telling kind first."""
        yield {api for name in DECLARED.findall(self.descriptor) for api in self._api_of(name)}
        own = [file.read_bytes() for file in self._classes.rglob("*.class")]
        yield _found(ANNOTATION, own)
        yield _found(USE, own)
        pages = (file for file in self._application.rglob("*") if file.suffix in PAGES)
        library = [code for name in self._members if USE.search(code := self._class(name))]
        yield (
            _found(USE_IN_A_PAGE, [page.read_bytes() for page in pages if page.is_file()])
            | _found(ANNOTATION, library)
            | self._initializers
        )
        # An old descriptor proves nothing, because many a port to Jakarta has kept it.
        yield {"jakarta"} if self.is_new() else set()
        yield _found(USE, library)

    def is_new(self) -> bool:
        return b"jakarta.ee/xml/ns" in self.descriptor

    def jakarta_environment(self) -> str:
        declared = re.search(rb"""<web-app[^>]*\sversion\s*=\s*["']6\.1""", self.descriptor)
        spring_7 = any(jar.name.startswith("spring-web-7.") for jar in self._jars)
        return "ee11" if declared or spring_7 else "ee10"

    def _api_of(self, name: bytes) -> set[str]:
        """A class may know the API only through a superclass, which is among those it names."""
        names = {name.replace(b".", b"/")}
        for _ in range(4):
            codes = [self._class(f"{each.decode()}.class") for each in names]
            if apis := _found(USE, [*names, *codes]):
                return apis
            names = {each for code in codes for each in CLASS_NAME.findall(code)}
        return set()

    def _class(self, name: str) -> bytes:
        with suppress(OSError, *DAMAGE):
            if name.endswith(".class") and name in self._members:
                return self._members[name].read(name)
            if name.endswith(".class"):
                return (self._classes / name.lstrip("/")).read_bytes()
        return b""


def _found(sign: re.Pattern[bytes], texts: list[bytes]) -> set[str]:
    return {api.decode() for text in texts for api in sign.findall(text)}
