"""The lines that a worker sends on the probe: see ProbeServer.java."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct, field

from jetty_watchdog.evidence.decoding import Count, Seconds, Text, Texts, Total, decode
from jetty_watchdog.evidence.notices import Notice
from jetty_watchdog.evidence.overrun import Overrun

Run = Annotated[str, Meta(pattern=r"\A[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\Z")]


class Phase(StrEnum):
    STARTING = "starting"
    READY = "ready"
    DRAINING = "draining"


class QuarantineEntry(Struct, frozen=True):
    """It goes both ways. The rules are the workers': see Quarantine.java."""

    key: Text
    version: Total
    request: Text
    strikes: Count
    duration: Count = field(name="pause")  # Zero unless the request is refused.
    due_in: Annotated[float, Meta(gt=-1e9, lt=1e9)]
    retrying: bool = field(name="on_trial")


@dataclass(frozen=True)
class Report:
    """A worker as it describes itself, at each change and at each heartbeat."""

    container: Text
    run: Run  # Of the container: each start has another.
    phase: Phase
    requests: Count  # Open requests, runaways aside.
    overruns: Total
    runaway_share: float  # Of its threads. At a half, the worker exits on its own.
    worn: Text  # Why it is due for recycling, if it is.
    version: Text
    age: Count
    served: Total
    limit: Seconds
    rules: Texts  # Of TIME_LIMITS.
    overrun: Overrun | None = None  # The first. It is large, and comes once on each connection.
    quarantine: tuple[QuarantineEntry, ...] = ()  # It comes when it has changed.

    @property
    def strained(self) -> bool:
        return self.runaway_share >= 0.25


class _Head(Struct):
    note: str | None = None


def read(line: bytes) -> Report | Notice:
    """Raises ValueError for anything else."""
    message: Report | Notice = decode(line, Notice if decode(line, _Head).note else Report)
    return message
