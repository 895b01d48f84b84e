"""Carries out what is done to one worker, each on its own thread, so none waits for another."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from loguru import logger

from jetty_watchdog.clients.docker import ERRORS
from jetty_watchdog.orchestrators.compose import clone
from jetty_watchdog.orchestrators.compose.engine import Engine, ImageGoneError
from jetty_watchdog.orchestrators.compose.events import Events
from jetty_watchdog.orchestrators.compose.threads import Threads
from jetty_watchdog.pool.actions import Kill, Replace, Retire, StartClone, WorkerAction
from jetty_watchdog.pool.exits import WorkerExit
from jetty_watchdog.pool.model import Container


class Replacer:
    def __init__(self, engine: Engine, events: Events, threads: Threads) -> None:
        self._engine = engine
        self._events = events
        self._threads = threads
        self._under_way: dict[str, WorkerAction] = {}
        self._last_error: dict[str, str] = {}

    def under_way(self) -> dict[str, WorkerAction]:
        """By worker's name."""
        return self._under_way.copy()

    def carry_out(self, action: WorkerAction) -> None:
        worker = action.worker.container
        match action:
            case Replace(drain=drain):
                self._begin(action, partial(self._replace, worker, drain))
            case Retire():
                self._begin(action, partial(self._retire, worker))
            case StartClone():
                self._begin(action, partial(self._engine.start, worker.id))
            case Kill():
                self._threads.start(partial(self._kill, worker))

    def _replace(self, worker: Container, drain: bool) -> None:
        """It is safe to repeat after any step."""
        # Nothing in a container's state shows who stopped it, but only one SIGTERM is ours.
        before = self._events.sigterms(worker.id)
        if before and not worker.marked:
            return
        self._engine.mark(worker)
        try:
            ended = self._stop(worker, drain)
        finally:  # Also if the call fails: the next try could not tell.
            if by_operator := self._events.sigterms(worker.id) - before > 1:
                self._engine.unmark(worker)
        self._events.add_exit(replace(ended, by_operator=by_operator))
        if by_operator:
            return
        try:
            self._swap(worker)
        except ImageGoneError:
            logger.warning(f"The image of {worker.name} is gone, so it is restarted and not cloned")
            self._engine.start(worker.id)
            self._engine.unmark(worker)

    def _swap(self, worker: Container) -> None:
        model = clone.successor(self._engine.inspect(worker.id), worker.name)
        others = self._engine.workers([worker.pool])
        begun = next((other.id for other in others if other.replaces == worker.id), None)
        successor = self._engine.create(model, begun)
        if self._engine.remove(worker.id):
            self._engine.start(successor)
        else:  # The operator has removed the worker meanwhile.
            self._engine.remove(successor)

    def _retire(self, worker: Container) -> None:
        self._events.add_exit(self._stop(worker, drain=True))
        self._engine.remove(worker.id)

    def _stop(self, worker: Container, drain: bool) -> WorkerExit:
        self._engine.stop(worker.id, drain)
        return self._engine.exit_of(worker)

    def _kill(self, worker: Container) -> None:
        """The thread that waits for its drain carries on from there."""
        with suppress(*ERRORS):
            self._engine.kill(worker.id)

    def _begin(self, action: WorkerAction, work: Callable[[], None]) -> None:
        # A worker and its clone share a name, and one pass can plan for both.
        if self._under_way.setdefault(action.worker.name, action) is action:
            self._threads.start(partial(self._run, action, work))

    def _run(self, action: WorkerAction, work: Callable[[], None]) -> None:
        """A failed action is not repeated here: the next pass looks at what is left to do."""
        name = action.worker.name
        try:
            work()
            self._last_error.pop(name, None)
        except ERRORS as error:
            if not self._engine.is_gone(action.worker.id):
                if self._last_error.get(name) != str(error):
                    verb = "retire" if isinstance(action, Retire) else "replace"
                    logger.error(f"Cannot {verb} {name} yet, and will try again: {error}")
                self._last_error[name] = str(error)
                self._threads.back_off()
        del self._under_way[name]
