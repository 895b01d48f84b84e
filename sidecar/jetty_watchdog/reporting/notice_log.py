"""Puts the workers' notices into the log, each once for a pool."""

from loguru import logger

from jetty_watchdog.evidence import stacks
from jetty_watchdog.evidence.notices import BusyThread, Notice, Remark, Slow

MOST_REMEMBERED = 1000
MOST_FRAMES = 12


class NoticeLog:
    def __init__(self) -> None:
        self._told: dict[str, float] = {}

    def tell(self, worker: str, notice: Notice) -> None:
        match notice:
            case Remark(text) if self._is_news(text):
                logger.warning(f"{worker} {text}")
            case BusyThread(thread, seconds, stack) if self._is_news(stacks.method(notice.place)):
                logger.warning(
                    f'{worker} has a thread "{thread}" that has burnt CPU for {seconds:g}s '
                    f"outside any request, at {notice.place}. It is left alone."
                )
                _log_stack(stack, notice.place)
            case Slow(request, request_id, seconds) if self._is_news(
                notice.diagnosis.group, seconds
            ):
                logger.warning(
                    f"{worker} was slow: {request} took {seconds:.1f}s, {notice.diagnosis} "
                    f"· request {request_id}"
                )
                _log_stack(notice.diagnosis.stack, notice.diagnosis.place)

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
