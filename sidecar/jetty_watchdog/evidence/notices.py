"""What a worker tells of once, apart from its state: see Notes.java."""

from dataclasses import dataclass
from typing import Any

from jetty_watchdog.evidence import stacks
from jetty_watchdog.evidence.diagnosis import Diagnosis, diagnose
from jetty_watchdog.evidence.overrun import seconds
from jetty_watchdog.evidence.pages import pattern_of
from jetty_watchdog.evidence.stacks import Sample, Stack


@dataclass(frozen=True)
class Remark:
    text: str  # The rest of a sentence that begins with the worker's name.


@dataclass(frozen=True)
class Slow:
    request: str
    request_id: str
    seconds: float
    diagnosis: Diagnosis


@dataclass(frozen=True)
class BusyThread:
    name: str
    seconds: float
    place: str
    stack: Stack


@dataclass(frozen=True)
class Timing:
    """Requests for one page that took 100 ms or more."""

    method: str
    pattern: str
    count: int
    longest: float


Note = Remark | Slow | BusyThread | Timing


def parse(data: Any) -> Note:
    packages = stacks.texts(data.get("packages", ()))
    match data["note"]:
        case "remark":
            return Remark(stacks.text(data["text"]))
        case "slow":
            request, request_id = stacks.text(data["request"]), stacks.text(data["request_id"])
            diagnosis = diagnose([Sample.from_json(data)], None, packages)
            return Slow(request, request_id, seconds(data["seconds"]), diagnosis)
        case "busy thread":
            name, stack = stacks.text(data["thread"]), stacks.texts(data["stack"])
            return BusyThread(name, seconds(data["seconds"]), stacks.place(stack, packages), stack)
        case "timing":
            method, _, path = stacks.text(data["request"]).partition(" ")
            count = int(data["count"]) % 2**31
            return Timing(method[:20], pattern_of(path), count, seconds(data["seconds"]))
    raise ValueError("not a note")
