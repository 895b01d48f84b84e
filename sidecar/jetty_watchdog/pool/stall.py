"""Notices when requests wait in vain on every worker, as they do behind a stalled database.

New workers cure nothing then, and each one costs a cold start, so replacements are spaced out.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from jetty_watchdog.evidence.diagnosis import Kind
from jetty_watchdog.pool.model import Worker
from jetty_watchdog.pool.snapshot import Snapshot

MAY_BE_SHARED = (Kind.DATABASE, Kind.NETWORK, Kind.WAIT)
FIRST_GAP = 10
LONGEST_GAP = 600
QUIET = 15  # With no overrun for this long, and two limits more, a streak is over.


def died_waiting(worker: Worker) -> bool:
    """A loop or a monitor is the JVM's own affair. Other waits may be for something shared."""
    report = worker.report
    return bool(report and report.overrun and report.overrun.diagnosis.kind in MAY_BE_SHARED)


@dataclass(frozen=True)
class Streak:
    """Workers that died waiting, with no quiet spell between their overruns."""

    deaths: int = 0
    replacements: int = 0
    last_replacement: float = 0
    quiet_at: float = 0
    stalled_at: str | None = None  # The place, from the moment that every worker has died so.
    overruns: Mapping[str, int] = field(default_factory=dict)  # By run, as last seen.

    def after(self, snapshot: Snapshot) -> Self:
        now = snapshot.now
        streak = self if now < self.quiet_at else type(self)()
        overruns, place = {}, None
        for worker in filter(died_waiting, snapshot.workers):
            report = worker.report
            assert report and report.overrun
            overruns[report.run], place = report.overruns, report.overrun.diagnosis.place
            if report.overruns != self.overruns.get(report.run):
                streak = replace(
                    streak,
                    deaths=streak.deaths + (report.run not in self.overruns),
                    quiet_at=now + QUIET + 2 * report.overrun.limit,
                )

        everywhere = all(died_waiting(worker) for worker in snapshot.workers if worker.ready)
        if everywhere and streak.deaths >= max(2, snapshot.size) and not streak.stalled_at:
            streak = replace(streak, stalled_at=place)
        return replace(streak, overruns=overruns)

    def after_replacing(self, workers: Iterable[Worker], now: float) -> Self:
        count = sum(died_waiting(worker) and not worker.leaving for worker in workers)
        if not count:
            return self
        return replace(self, replacements=self.replacements + count, last_replacement=now)

    def is_spacing_out(self, size: int, now: float) -> bool:
        """Each worker is replaced once without delay, in case that is the cure."""
        if not self.stalled_at or self.replacements < size:
            return False
        doublings = min(self.replacements - size, 10)
        return now < self.last_replacement + min(FIRST_GAP << doublings, LONGEST_GAP)
