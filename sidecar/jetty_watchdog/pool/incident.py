from dataclasses import dataclass, replace
from typing import Self

from jetty_watchdog.evidence.diagnosis import Diagnosis, Kind
from jetty_watchdog.pool.model import Death, Reason

KINDS = {Reason.FROZEN: "freeze", Reason.OUT_OF_MEMORY: "memory", Reason.OOM_KILLED: "memory"}
ALL_KINDS = sorted({*map(str, Kind), *(KINDS.get(reason, reason.value) for reason in Reason)})


@dataclass(frozen=True)
class Incident:
    """One death of a worker, as far as it has come."""

    run: str
    container: str
    worker: str | None
    pool: str
    death: Death
    found_at: float  # On the monotonic clock.
    version: str | None = None
    bystanders: int | None = None  # When it left rotation.
    timeline: tuple[tuple[float, str], ...] = ()  # In seconds from `found_at`.
    drained: bool = False  # It has ended, and had finished every bystander.
    lost: int | None = None
    seconds: float | None = None
    log: str | None = None

    @property
    def kind(self) -> str:
        """With `group`, it is equal for the incidents of one cause."""
        reason = self.death.reason
        return self._diagnosis.kind.value if self._diagnosis else KINDS.get(reason, reason.value)

    @property
    def group(self) -> str:
        return self._diagnosis.group if self._diagnosis else ""

    @property
    def _diagnosis(self) -> Diagnosis | None:
        overrun = self.death.overrun
        return overrun.diagnosis if overrun and self.death.reason is Reason.OVERRUN else None

    def then(self, event: str, now: float) -> Self:
        return replace(self, timeline=(*self.timeline, (round(now - self.found_at, 3), event)))
