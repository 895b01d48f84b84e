"""Lets the commands' threads wait for the loop's passes."""

import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.types import Wake
from jetty_watchdog.daemon.reconciler import Outcome
from jetty_watchdog.reporting.status import Status

PATIENCE = 15


@dataclass(frozen=True)
class Pass:
    number: int
    status: Status
    pools: Mapping[str, Outcome]


class Passes:
    def __init__(self, wake: Wake) -> None:
        self._wake = wake
        self._ended = threading.Condition()
        self._begun = 0
        self._last: Pass | None = None

    def begin(self) -> int:
        self._begun += 1
        return self._begun

    def end(self, ended: Pass) -> None:
        with self._ended:
            self._last = ended
            self._ended.notify_all()

    def from_now_on(self) -> Iterator[Pass]:
        """The first has begun after this call. A slow reader skips to the latest."""
        seen = self._begun
        self._wake()
        while True:
            latest = self._after(seen)
            seen = latest.number
            yield latest

    def _after(self, number: int) -> Pass:
        with self._ended:
            self._ended.wait_for(lambda: self._last and self._last.number > number, PATIENCE)
            if self._last and self._last.number > number:
                return self._last
        raise SetupError("The sidecar completes no pass. Run: jetty-watchdog doctor")
