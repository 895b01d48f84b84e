from dataclasses import dataclass

from jetty_watchdog.model import Cause
from jetty_watchdog.overrun import Overrun


@dataclass(frozen=True)
class Incident:
    """One death of a worker, as far as it has come."""

    run: str
    container: str
    worker: str
    cause: Cause
    overrun: Overrun | None
    found_at: float  # On the monotonic clock.
    bystanders: int
    lost: int | None = None
    seconds: float | None = None
    log: str | None = None
