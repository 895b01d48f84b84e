"""Carries out the slow actions, each on its own thread, so that no worker waits for another."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from loguru import logger

from jetty_watchdog.clients.docker import ERRORS
from jetty_watchdog.orchestrators.compose.engine import (
    Engine,
    ImageGoneError,
    WorkerGoneError,
    is_gone,
)
from jetty_watchdog.orchestrators.compose.events import Events
from jetty_watchdog.pool.exits import Ending
from jetty_watchdog.pool.model import Container

RETRY_AFTER = 2


class Replacer:
    def __init__(self, engine: Engine, events: Events, wake: Callable[[], None]) -> None:
        self._engine = engine
        self._events = events
        self._wake = wake
        self._lock = threading.Lock()
        self._in_hand: set[str] = set()
        self._last_error: dict[str, str] = {}

    def in_hand(self) -> frozenset[str]:
        """The names of the workers that a thread is busy with."""
        with self._lock:
            return frozenset(self._in_hand)

    def replace(self, worker: Container, drain: bool) -> None:
        self._spawn(worker, partial(self._replace, worker, drain))

    def start(self, worker: Container) -> None:
        self._spawn(worker, partial(self._engine.start, worker.id))

    def kill(self, worker: Container) -> None:
        """The thread that waits for its drain carries on from there."""

        def send() -> None:
            with suppress(*ERRORS):
                self._engine.kill(worker)

        threading.Thread(target=send, daemon=True).start()

    def _replace(self, worker: Container, drain: bool) -> None:
        # Nothing in a container's state shows who stopped it, but only one SIGTERM is ours.
        before = self._events.sigterms(worker.id)
        if before and not worker.marked:
            return
        self._engine.mark(worker)
        status = self._engine.stop(worker.id, drain)
        log = self._engine.last_lines(worker.id)
        by_operator = self._events.sigterms(worker.id) - before > 1
        self._events.add_ending(
            Ending(worker.id, worker.name, status, log, by_operator=by_operator, pool=worker.pool)
        )
        if by_operator:
            self._engine.unmark(worker)
            return
        try:
            self._engine.swap(worker)
        except ImageGoneError:
            logger.warning(f"The image of {worker.name} is gone, so it is restarted and not cloned")
            self._engine.start(worker.id)
            self._engine.unmark(worker)

    def _spawn(self, worker: Container, action: Callable[[], None]) -> None:
        with self._lock:
            self._in_hand.add(worker.name)
        threading.Thread(target=self._run, args=(worker.name, action), daemon=True).start()

    def _run(self, name: str, action: Callable[[], None]) -> None:
        """A failed action is not repeated here: the next pass looks at what is left to do."""
        try:
            action()
            self._last_error.pop(name, None)
        except WorkerGoneError:
            pass
        except ERRORS as error:
            if not is_gone(error):
                if self._last_error.get(name) != str(error):
                    logger.error(f"Cannot replace {name} yet, and will try again: {error}")
                self._last_error[name] = str(error)
                time.sleep(RETRY_AFTER)
        with self._lock:
            self._in_hand.remove(name)
        self._wake()
