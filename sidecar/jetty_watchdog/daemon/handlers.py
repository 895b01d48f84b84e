"""Answers the operator's commands, on the control socket's threads."""

import threading
import time
from collections.abc import Callable, Mapping

from loguru import logger

from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.rpc import PAUSED
from jetty_watchdog.common.types import Json
from jetty_watchdog.daemon.reconciler import Keeper

PATIENCE = 15


class Desk:
    def __init__(self, keepers: Mapping[str, Keeper], wake: Callable[[], None]) -> None:
        self._keepers = keepers
        self._wake = wake
        self._passes = threading.Condition()
        self._begun = self._ended = 0
        self._status: Json = {}

    @property
    def paused(self) -> bool:
        return PAUSED.exists()

    def begin_pass(self) -> int:
        self._begun += 1
        return self._begun

    def end_pass(self, number: int, status: Json) -> None:
        with self._passes:
            self._ended, self._status = number, status
            self._passes.notify_all()

    def status(self) -> Json:
        """From a pass that began after the question."""
        with self._passes:
            begun = self._begun
            self._wake()
            if not self._passes.wait_for(lambda: self._ended > begun, PATIENCE):
                raise SetupError("The sidecar completes no pass. Run: jetty-watchdog doctor")
            return self._status

    def replace(self, run: str) -> None:
        if self.paused:
            raise SetupError("Replacements are paused. Run: jetty-watchdog resume")
        for keeper in list(self._keepers.values()):
            keeper.condemned.add(run)
        self._wake()

    def pause(self) -> None:
        if not self.paused:
            PAUSED.touch()
            logger.warning("Replacements are paused, until: jetty-watchdog resume")
        self.status()

    def resume(self) -> None:
        if self.paused:
            PAUSED.unlink(missing_ok=True)
            logger.info("Replacements go on")
        self.status()

    def release(self, prefix: str) -> list[str]:
        """Lifts the quarantine of the entries whose ids begin so, and returns their requests."""
        requests = []
        for keeper in list(self._keepers.values()):
            relay = keeper.probes.relay
            entries = [e for e in relay.news.quarantine if e.pause and e.key.startswith(prefix)]
            relay.hear(entry.lifted(time.monotonic()) for entry in entries)
            requests += [entry.request for entry in entries]
        self.status()
        return requests
