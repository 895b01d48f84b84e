from dataclasses import dataclass, replace
from typing import Self

from jetty_watchdog.evidence.diagnosis import Kind
from jetty_watchdog.evidence.overrun import Overrun
from jetty_watchdog.pool.model import Cause

KINDS = {Cause.FROZEN: "freeze", Cause.OUT_OF_MEMORY: "memory", Cause.OOM_KILLED: "memory"}
ALL_KINDS = sorted({*map(str, Kind), *(KINDS.get(cause, cause.value) for cause in Cause)})


@dataclass(frozen=True)
class Incident:
    """One death of a worker, as far as it has come."""

    run: str
    container: str
    worker: str
    pool: str
    cause: Cause
    summary: str
    overrun: Overrun | None
    version: str | None
    found_at: float  # On the monotonic clock.
    bystanders: int
    timeline: tuple[tuple[float, str], ...] = ()  # In seconds from then.
    lost: int | None = None
    seconds: float | None = None
    log: str | None = None

    @property
    def kind(self) -> str:
        """With `group`, it is equal for the incidents of one cause."""
        if self.overrun and self.cause is Cause.OVERRUN:
            return self.overrun.diagnosis.kind.value
        return KINDS.get(self.cause, self.cause.value)

    @property
    def group(self) -> str:
        return self.overrun.diagnosis.group if self.overrun and self.cause is Cause.OVERRUN else ""

    def then(self, event: str, now: float) -> Self:
        return replace(self, timeline=(*self.timeline, (round(now - self.found_at, 3), event)))
