"""Which run an exit belongs to. Docker may have restarted the container before it is told."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from jetty_watchdog.evidence.messages import Report
from jetty_watchdog.pool.exits import WorkerExit

MOST_RUNS = 4  # Of one container.
KEPT_FOR = 30  # Seconds after a container has gone, in which its exit may still be told.


@dataclass(frozen=True)
class _Run:
    first_heard: float
    last: Report


class Runs:
    """The last report of each run whose exit has not been told."""

    def __init__(self) -> None:
        self._runs: dict[str, dict[str, _Run]] = {}  # By container and run, the oldest first.
        self._listed_at: dict[str, float] = {}

    def hear(self, report: Report, now: float) -> None:
        runs = self._runs.setdefault(report.container, {})
        runs[report.run] = _Run(runs[report.run].first_heard if report.run in runs else now, report)
        if len(runs) > MOST_RUNS:
            del runs[next(iter(runs))]

    def with_report(self, ended: WorkerExit) -> WorkerExit:
        runs = self._runs.get(ended.container, {})
        over = [runs.pop(key) for key in list(runs) if runs[key].first_heard < ended.at]
        return replace(ended, report=over[-1].last) if over else ended

    def forget_all_but(self, containers: Collection[str], now: float) -> None:
        listed_at = self._listed_at | dict.fromkeys(containers, now)
        self._listed_at = {key: at for key, at in listed_at.items() if now - at < KEPT_FOR}
        self._runs = {key: runs for key, runs in self._runs.items() if key in self._listed_at}
