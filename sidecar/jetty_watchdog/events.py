"""Follows Docker's events, to wake the loop and for what no container's state shows afterwards."""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue

import tenacity

from jetty_watchdog.clone import Json
from jetty_watchdog.endings import Ending
from jetty_watchdog.engine import COMPOSE, ERRORS, Engine


class Events:
    def __init__(self, engine: Engine, wake: Callable[[], None]) -> None:
        self.endings: SimpleQueue[Ending] = SimpleQueue()
        self._engine = engine
        self._wake = wake
        self._of_this_run: dict[str, Counter[str]] = {}

    def sigterms(self, container: str) -> int:
        return self._of_this_run.get(container, Counter())["kill 15"]

    def take_endings(self) -> list[Ending]:
        return [self.endings.get() for _ in range(self.endings.qsize())]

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
        if (attributes.get(f"{COMPOSE}.service"), attributes.get(f"{COMPOSE}.oneoff")) != (
            "jetty",
            "False",
        ):
            return
        if action in ("start", "destroy"):
            self._of_this_run.pop(container, None)
            return
        seen = self._of_this_run.setdefault(container, Counter())
        seen[f"kill {attributes['signal']}" if action == "kill" else action] += 1
        if action == "die" and not seen["kill 15"] and not seen["kill 9"]:
            status = int(attributes["exitCode"])
            oom_killed = bool(seen["oom"]) and status == 137  # Else only a child of the JVM was.
            ending = Ending(container, attributes["name"], status, "", True, oom_killed=oom_killed)
            threading.Thread(target=self._report_crash, args=[ending], daemon=True).start()

    def _report_crash(self, ending: Ending) -> None:
        with suppress(*ERRORS):
            # One that stays down was stopped, by a signal from before the sidecar was listening.
            if self._engine.is_up(ending.container):
                self.endings.put(replace(ending, log=self._engine.last_lines(ending.container)))
                self._wake()
