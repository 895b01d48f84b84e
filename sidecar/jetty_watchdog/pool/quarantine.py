"""What all workers of a pool should know. The quarantine's rules are theirs: Quarantine.java."""

import math
import threading
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from jetty_watchdog.evidence.stacks import text

# The sidecar keeps its own bounds, because it takes nothing from a JVM on trust.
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
            key=text(data["key"], 64),
            version=int(data["version"]) % 2**63,
            request=text(data["request"], 512),
            strikes=int(data["strikes"]) % 2**31,
            pause=int(data["pause"]) % 2**31,
            due=due,
            on_trial=bool(data["on_trial"]),
        )

    def lifted(self, now: float) -> Self:
        """With a version above any that a worker may be giving it in the same moment."""
        version = (self.version + (1 << 20)) % 2**63
        return replace(self, version=version, strikes=0, pause=0, due=now, on_trial=False)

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


@dataclass(frozen=True)
class News:
    quarantine: frozenset[Entry] = frozenset()
    warm_up: frozenset[str] = frozenset()  # See warm_up.py.

    def to_json(self, now: float) -> dict[str, Any]:
        entries = [entry.to_json(now) for entry in self.quarantine]
        return {"quarantine": entries, "warm_up": sorted(self.warm_up)}


class Relay:
    """The probes' threads share it, so that a change waits for no pass."""

    def __init__(self) -> None:
        self.news = News()
        self._changed = threading.Condition()

    def hear(self, entries: Iterable[Entry]) -> None:
        with self._changed:
            known = merged([*self.news.quarantine, *entries], time.monotonic())
            self.news = replace(self.news, quarantine=known)
            self._changed.notify_all()

    def suspect(self, methods: frozenset[str]) -> None:
        with self._changed:
            if methods != self.news.warm_up:
                self.news = replace(self.news, warm_up=methods)
                self._changed.notify_all()

    def await_change(self, known: News, timeout: float) -> News:
        with self._changed:
            self._changed.wait_for(lambda: self.news != known, timeout)
            return self.news
