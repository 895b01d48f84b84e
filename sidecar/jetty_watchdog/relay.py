"""Carries the quarantine from worker to worker. Its rules are in the workers: Quarantine.java."""

import math
import threading
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Self

MOST_ENTRIES = 256
FORGET_AFTER = 3600


@dataclass(frozen=True)
class Entry:
    key: str
    version: int
    request: str
    strikes: int
    pause: int  # Zero unless the request is refused.
    due: float  # On the sidecar's monotonic clock.
    on_trial: bool

    @classmethod
    def from_json(cls, data: Any, now: float) -> Self:
        due = now + float(data["due_in"])
        if not math.isfinite(due):
            raise ValueError("not a time")
        return cls(
            key=str(data["key"])[:64],
            version=int(data["version"]) % 2**63,
            request=str(data["request"])[:512],
            strikes=int(data["strikes"]) % 2**31,
            pause=int(data["pause"]) % 2**31,
            due=due,
            on_trial=bool(data["on_trial"]),
        )

    def to_json(self, now: float) -> dict[str, Any]:
        fields = asdict(self)
        return {"due_in": round(fields.pop("due") - now, 3), **fields}


def merged(entries: Iterable[Entry], now: float) -> frozenset[Entry]:
    """The highest version of each entry, and of equal ones the first."""
    newest: dict[str, Entry] = {}
    for entry in entries:
        if entry.key not in newest or entry.version > newest[entry.key].version:
            newest[entry.key] = entry
    recent = [entry for entry in newest.values() if entry.due > now - FORGET_AFTER]
    return frozenset(sorted(recent, key=lambda entry: -entry.due)[:MOST_ENTRIES])


class Relay:
    """The pool's entries. The probes' threads share them, so that a change waits for no pass."""

    def __init__(self) -> None:
        self.entries: frozenset[Entry] = frozenset()
        self._changed = threading.Condition()

    def hear(self, entries: Iterable[Entry]) -> None:
        with self._changed:
            self.entries = merged([*self.entries, *entries], time.monotonic())
            self._changed.notify_all()

    def await_change(self, known: frozenset[Entry], timeout: float) -> frozenset[Entry]:
        with self._changed:
            self._changed.wait_for(lambda: self.entries != known, timeout)
            return self.entries
