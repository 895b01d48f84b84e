"""What all workers of a pool should know. The probes share it, so a change waits for no pass."""

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace

import msgspec

from jetty_watchdog.pool.quarantine import Quarantined, merged


@dataclass(frozen=True)
class News:
    quarantine: frozenset[Quarantined] = frozenset()
    warm_up: frozenset[str] = frozenset()  # See warm_up.py.

    def to_line(self, now: float) -> bytes:
        entries = [each.as_of(now) for each in self.quarantine]
        return msgspec.json.encode({"quarantine": entries, "warm_up": self.warm_up}) + b"\n"


class Broadcast:
    def __init__(self) -> None:
        self.news = News()
        self._changed = threading.Condition()

    def add_quarantined(self, heard: Iterable[Quarantined]) -> None:
        with self._changed:
            known = merged([*self.news.quarantine, *heard], time.monotonic())
            self.news = replace(self.news, quarantine=known)
            self._changed.notify_all()

    def set_warm_up(self, methods: frozenset[str]) -> None:
        with self._changed:
            if methods != self.news.warm_up:
                self.news = replace(self.news, warm_up=methods)
                self._changed.notify_all()

    def await_change(self, known: News, timeout: float) -> News:
        with self._changed:
            self._changed.wait_for(lambda: self.news != known, timeout)
            return self.news
