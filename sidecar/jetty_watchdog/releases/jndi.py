"""Gives an application the JNDI entries that it declares for Tomcat in META-INF/context.xml."""

import re
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from loguru import logger

from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.releases.webapps import Application

DOCTYPE = (
    '<!DOCTYPE Configure PUBLIC "-//Jetty//Configure//EN" "https://jetty.org/configure_10_0.dtd">\n'
)
# From the attributes of Tomcat's pools to the properties of HikariCP.
PROPERTIES = {
    "url": "jdbcUrl",
    "driverClassName": "driverClassName",
    "username": "username",
    "password": "password",
    "maxTotal": "maximumPoolSize",
    "maxActive": "maximumPoolSize",
    "minIdle": "minimumIdle",
    "defaultAutoCommit": "autoCommit",
    "defaultReadOnly": "readOnly",
    "defaultCatalog": "catalog",
    "validationQuery": "connectionTestQuery",
}
UNLIMITED = "100"


def translate(application: Application, unpacked: Path) -> None:
    """An application that has a jetty-env.xml of its own is left as it is."""
    source, target = unpacked / "META-INF/context.xml", unpacked / "WEB-INF/jetty-env.xml"
    if not source.is_file() or target.exists():
        return
    where = f"META-INF/context.xml of {application.source.name}"
    try:
        context = ElementTree.fromstring(source.read_bytes().lstrip() or b"<Context/>")
    except ElementTree.ParseError as error:
        raise SetupError(f"{where} is not well-formed: {error}. An & must be &amp;.") from error

    configure = Element("Configure", id="application")
    for entry in context:
        name = entry.get("name", "")
        if entry.tag == "Environment":
            _environment_entry(configure, name, entry)
        elif entry.tag == "Parameter":
            call = SubElement(configure, "Call", name="setInitParameter")
            for text in (name, entry.get("value", "")):
                _fill(SubElement(call, "Arg", type="String"), text)
        elif entry.tag == "Resource" and entry.get("url"):
            _data_source(configure, name, entry)
        elif entry.tag in ("Resource", "ResourceLink"):
            logger.warning(
                f'In {where}, "{name}" is left out, because it is no data source with a url. If '
                f"it is needed, define it in {application.name}.overlay/WEB-INF/jetty-env.xml."
            )
    if len(configure):
        target.parent.mkdir(exist_ok=True)
        target.write_text(DOCTYPE + ElementTree.tostring(configure, "unicode"), encoding="utf-8")


def _bind(configure: Element, kind: str, name: str) -> Element:
    """Also where web.xml does not refer to it, as Tomcat does."""
    new = SubElement(configure, "New", {"class": f"org.eclipse.jetty.plus.jndi.{kind}"})
    SubElement(SubElement(new, "Arg"), "Ref", refid="application")
    SubElement(new, "Arg").text = name
    return new


def _environment_entry(configure: Element, name: str, entry: Element) -> None:
    new = _bind(configure, "EnvEntry", name)
    _fill(SubElement(new, "Arg", type=entry.get("type", "String")), entry.get("value", ""))
    SubElement(new, "Arg", type="boolean").text = str(entry.get("override") == "false")


def _data_source(configure: Element, name: str, entry: Element) -> None:
    new = _bind(configure, "Resource", name)
    pool = SubElement(
        SubElement(new, "Arg"), "New", {"class": "com.zaxxer.hikari.HikariDataSource"}
    )
    for attribute, value in {"minIdle": "0", **entry.attrib}.items():
        if setter := PROPERTIES.get(attribute):
            unlimited = setter == "maximumPoolSize" and value.strip() in ("-1", "0")
            _fill(SubElement(pool, "Set", name=setter), UNLIMITED if unlimited else value)
    for pair in entry.get("connectionProperties", "").split(";"):
        if "=" in pair:
            call = SubElement(pool, "Call", name="addDataSourceProperty")
            for text in pair.split("=", 1):
                _fill(SubElement(call, "Arg", type="String"), text.strip())
    SubElement(SubElement(new, "Call", name="bindToENC"), "Arg").text = name


def _fill(element: Element, text: str) -> None:
    """`${NAME}` becomes the worker's system property or environment variable of that name."""
    element.text, *rest = re.split(r"\$\{([^}]+)\}", text)
    for name, tail in zip(rest[::2], rest[1::2], strict=True):
        variable, has_default, default = name.partition(":-")
        value = SubElement(element, "SystemProperty", name=variable)
        fallback = default if has_default else f"${{{name}}}"
        SubElement(SubElement(value, "Default"), "Env", name=variable, default=fallback)
        value.tail = tail
