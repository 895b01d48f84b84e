"""The sidecar's log, which tells of changes and never of ticks."""

import json
import sys
import time
import traceback
from typing import TYPE_CHECKING, TextIO

from loguru import logger

if TYPE_CHECKING:
    from loguru import Record

TEXT = "{time:HH:mm:ss.SSS} <level>{level: <8}</level> {message}"


def configure(style: str = "", stream: TextIO | None = None) -> None:
    """`style` is the setting LOG_FORMAT."""
    logger.configure(
        handlers=[
            {
                "sink": stream or sys.stdout,
                "format": _as_json if style.lower() == "json" else TEXT,
                "diagnose": False,  # It would print variables, and secrets with them.
                "backtrace": False,
            }
        ],
        patcher=_keep_to_one_line,
    )
    if style.lower() not in ("", "text", "json"):
        logger.error(f"LOG_FORMAT={style} is not understood. Write text or json.")


def _as_json(record: "Record") -> str:
    fields = {
        "time": record["time"].isoformat(timespec="milliseconds"),
        "level": record["level"].name.lower(),
        "message": record["message"],
        **record["extra"],
    }
    if record["exception"]:
        fields["exception"] = "".join(traceback.format_exception(*record["exception"]))
    record["extra"] = {"line": json.dumps(fields)}
    return "{extra[line]}\n"


def _keep_to_one_line(record: "Record") -> None:
    record["message"] = printable(record["message"])


def printable(text: str) -> str:
    """No text from a request or an application can forge a line or steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


class Outage:
    """Says once that something has been out for `patience` seconds, and once that it is back."""

    def __init__(self, subject: str, consequence: str, patience: float = 0) -> None:
        self._subject = subject
        self._consequence = consequence
        self._patience = patience
        self._since: float | None = None
        self._told = False

    def failed(self, error: Exception) -> None:
        if self._since is None:
            self._since = time.monotonic()
        if not self._told and time.monotonic() - self._since >= self._patience:
            self._told = True
            detail = " ".join(str(error).split())
            logger.warning(f"{self._subject} is unavailable, so {self._consequence}: {detail}")

    def worked(self) -> None:
        if self._told:
            logger.info(f"{self._subject} is back")
        self._since, self._told = None, False
