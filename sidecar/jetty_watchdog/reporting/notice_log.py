"""Puts the workers' notes into the log, each once for a pool, and into the database."""

from collections.abc import Iterable
from typing import Protocol

from loguru import logger

from jetty_watchdog.evidence import stacks
from jetty_watchdog.evidence.notices import BusyThread, Note, Remark, Slow, Timing

MOST_REMEMBERED = 1000
MOST_FRAMES = 12


class Archive(Protocol):
    def keep(self, pool: str, note: Slow | Timing) -> None: ...


class Notebook:
    def __init__(self, pool: str, archive: Archive) -> None:
        self._pool = pool
        self._archive = archive
        self._told: dict[str, float] = {}

    def take(self, notes: Iterable[tuple[str, Note]]) -> None:
        for worker, note in notes:
            match note:
                case Remark(text) if self._is_news(text):
                    logger.warning(f"{worker} {text}")
                case BusyThread(name, seconds, place, stack) if self._is_news(stacks.method(place)):
                    logger.warning(
                        f'{worker} has a thread "{name}" that has burnt CPU for {seconds:g}s '
                        f"outside any request, at {place}. It is left alone."
                    )
                    _log_stack(stack, place)
                case Slow(request, request_id, seconds, diagnosis):
                    self._archive.keep(self._pool, note)
                    if self._is_news(diagnosis.group, seconds):
                        logger.warning(
                            f"{worker} was slow: {request} took {seconds:.1f}s, {diagnosis} "
                            f"· request {request_id}"
                        )
                        _log_stack(diagnosis.stack, diagnosis.place)
                case Timing():
                    self._archive.keep(self._pool, note)

    def _is_news(self, subject: str, seconds: float = 1) -> bool:
        """A slow place is told of again when it has taken twice as long."""
        if seconds < 2 * self._told.get(subject, 0):
            return False
        self._told[subject] = seconds
        if len(self._told) > MOST_REMEMBERED:
            del self._told[next(iter(self._told))]
        return True


def _log_stack(stack: stacks.Stack, place: str) -> None:
    """The frames around the application's own, less the container's."""
    at = stack.index(place) if place in stack else 0
    callers = [frame for frame in stack[at:] if not frame.startswith(stacks.PLATFORM)]
    for frame in [*stack[: min(at, 4)], *callers][:MOST_FRAMES]:
        logger.info(f"    at {frame}")
