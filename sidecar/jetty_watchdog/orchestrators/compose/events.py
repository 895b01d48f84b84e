"""Follows Docker's events, to wake the loop and for what no container's state shows afterwards."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue

import tenacity

from jetty_watchdog.clients.docker import ERRORS
from jetty_watchdog.common.types import Json
from jetty_watchdog.orchestrators.compose.engine import COMPOSE, Engine
from jetty_watchdog.pool.exits import Ending


class Events:
    def __init__(self, engine: Engine, wake: Callable[[], None]) -> None:
        self._endings: defaultdict[str, SimpleQueue[Ending]] = defaultdict(SimpleQueue)
        self.pools: Collection[str] = ()
        self._engine = engine
        self._wake = wake
        self._of_this_run: dict[str, Counter[str]] = {}

    def sigterms(self, container: str) -> int:
        return self._of_this_run.get(container, Counter())["kill 15"]

    def add_ending(self, ending: Ending) -> None:
        self._endings[ending.pool].put(ending)

    def take_endings(self, pool: str) -> list[Ending]:
        return [self._endings[pool].get() for _ in range(self._endings[pool].qsize())]

    @tenacity.retry(retry=tenacity.retry_if_exception_type(ERRORS), wait=tenacity.wait_fixed(0.25))
    def follow(self) -> None:
        """Never returns."""
        # A container may have started anew while nobody listened, unless it is being replaced.
        self._of_this_run = {key: seen for key, seen in self._of_this_run.items() if seen["rename"]}
        events = self._engine.events()
        self._wake()
        for event in events:
            self._note(event["Action"], event["Actor"]["ID"][:12], event["Actor"]["Attributes"])
            self._wake()
        raise tenacity.TryAgain  # A broken stream just ends.

    def _note(self, action: str, container: str, attributes: Json) -> None:
        pool = attributes.get(f"{COMPOSE}.service", "")
        if pool not in self.pools:
            return
        if action in ("start", "destroy"):
            self._of_this_run.pop(container, None)
            return
        seen = self._of_this_run.setdefault(container, Counter())
        seen[f"kill {attributes['signal']}" if action == "kill" else action] += 1
        if action == "die" and not seen["kill 15"] and not seen["kill 9"]:
            status = int(attributes["exitCode"])
            oom_killed = bool(seen["oom"]) and status == 137  # Else only a child of the JVM was.
            name = attributes["name"]
            ending = Ending(container, name, status, "", True, oom_killed=oom_killed, pool=pool)
            threading.Thread(target=self._report_crash, args=[ending], daemon=True).start()

    def _report_crash(self, ending: Ending) -> None:
        with suppress(*ERRORS):
            # One that stays down was stopped, by a signal from before the sidecar was listening.
            if self._engine.is_up(ending.container):
                self.add_ending(replace(ending, log=self._engine.last_lines(ending.container)))
                self._wake()
