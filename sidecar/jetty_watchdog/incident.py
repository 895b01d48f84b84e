from dataclasses import dataclass

from jetty_watchdog.model import Cause, Container
from jetty_watchdog.overrun import Overrun


@dataclass(frozen=True)
class Incident:
    """One replacement, as far as it has come."""

    run: str
    container: Container
    cause: Cause
    overrun: Overrun | None
    bystanders: int
    lost: int | None = None
    seconds: float | None = None
    log: str | None = None
