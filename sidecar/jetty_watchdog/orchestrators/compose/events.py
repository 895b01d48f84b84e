"""Follows Docker's events, to wake the loop and for what no container's state shows afterwards."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from queue import SimpleQueue

import tenacity

from jetty_watchdog.clients.docker import ERRORS
from jetty_watchdog.common.types import Json
from jetty_watchdog.orchestrators.compose.clone import MARK
from jetty_watchdog.orchestrators.compose.engine import COMPOSE, Engine
from jetty_watchdog.orchestrators.compose.threads import Threads
from jetty_watchdog.pool.exits import WorkerExit


class Events:
    def __init__(self, engine: Engine, threads: Threads) -> None:
        self.pools: Collection[str] = ()
        self._engine = engine
        self._threads = threads
        self._exits: defaultdict[str, SimpleQueue[WorkerExit]] = defaultdict(SimpleQueue)
        self._of_this_run: dict[str, Counter[str]] = {}

    def sigterms(self, container: str) -> int:
        return self._of_this_run.get(container, Counter())["kill 15"]

    def add_exit(self, ended: WorkerExit) -> None:
        self._exits[ended.pool].put(ended)

    def take_exits(self, pool: str) -> list[WorkerExit]:
        return [self._exits[pool].get() for _ in range(self._exits[pool].qsize())]

    @tenacity.retry(retry=tenacity.retry_if_exception_type(ERRORS), wait=tenacity.wait_fixed(0.25))
    def follow(self) -> None:
        """Never returns."""
        # A container may have started anew while nobody listened, unless it is being replaced.
        self._of_this_run = {key: seen for key, seen in self._of_this_run.items() if seen["rename"]}
        events = self._engine.events()
        self._threads.wake()
        for event in events:
            age = max(0, time.time() - event["timeNano"] / 1e9)
            actor = event["Actor"]
            self.note(
                event["Action"], actor["ID"][:12], actor["Attributes"], time.monotonic() - age
            )
            self._threads.wake()
        raise tenacity.TryAgain  # A broken stream just ends.

    def note(self, action: str, container: str, attributes: Json, at: float) -> None:
        if action in ("start", "destroy"):
            self._of_this_run.pop(container, None)
            return
        seen = self._of_this_run.setdefault(container, Counter())
        seen[f"kill {attributes['signal']}" if action == "kill" else action] += 1
        pool = attributes.get(f"{COMPOSE}.service", "")
        if action != "die" or pool not in self.pools:
            return
        name, status = attributes["name"], int(attributes["exitCode"])
        unasked = not (seen["kill 15"] or seen["kill 9"])
        if unasked or not name.endswith(MARK):  # The replacer tells of the marked ones.
            ended = WorkerExit(
                pool,
                container,
                name.removesuffix(MARK),
                status,
                unasked=unasked,
                oom_killed=bool(seen["oom"]) and status == 137,  # Else only a child of the JVM was.
                at=at,
            )
            self._threads.start(partial(self._complete, ended))

    def _complete(self, ended: WorkerExit) -> None:
        # One that stays down was stopped, by a signal from before the sidecar was listening.
        unasked = ended.unasked and not self._engine.stays_down(ended.container)
        self.add_exit(replace(ended, unasked=unasked, log=self._engine.last_lines(ended.container)))
