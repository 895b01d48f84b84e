"""Finds the places where one new worker after another dies of its first request.

That may be the application's lazy start-up, so workers give it a chance to end: see WarmUp.java.
"""

from jetty_watchdog.evidence import stacks
from jetty_watchdog.evidence.diagnosis import Kind
from jetty_watchdog.evidence.overrun import Overrun, Standing
from jetty_watchdog.pool.snapshot import Snapshot

MOST_PLACES = 256


class Suspects:
    """What is known of one version says nothing about another."""

    def __init__(self) -> None:
        self._by_version: dict[str, _Places] = {}

    @property
    def methods(self) -> frozenset[str]:
        """All workers get the same list, so during a deploy it has what both versions share."""
        each = [frozenset(places.suspected - places.hangs) for places in self._by_version.values()]
        return frozenset.intersection(*each) if each else frozenset()

    def see(self, snapshot: Snapshot) -> None:
        reports = {w.id: w.reading.report for w in snapshot.workers if w.reading.report}
        if not reports:  # As while a pool of one is replaced.
            return
        versions = {report.version for report in reports.values()}
        self._by_version = {each: self._by_version.get(each, _Places()) for each in versions}
        for worker, report in reports.items():
            if report.overrun:
                self._by_version[report.version].see(worker, report.overrun, snapshot)


class _Places:
    def __init__(self) -> None:
        self._alive_at_first_death: dict[str, set[str]] = {}
        self.suspected: set[str] = set()
        self.hangs: set[str] = set()

    def see(self, worker: str, overrun: Overrun, snapshot: Snapshot) -> None:
        if overrun.standing is Standing.HAD_ITS_CHANCE:
            self.hangs |= self.suspected & set(map(stacks.method, overrun.stack))
        elif place := _where_it_may_start_up(overrun):
            if place in self._alive_at_first_death:
                if worker not in self._alive_at_first_death[place]:
                    self.suspected.add(place)
            elif len(self._alive_at_first_death) < MOST_PLACES:
                self._alive_at_first_death[place] = {each.id for each in snapshot.workers}


def _where_it_may_start_up(overrun: Overrun) -> str | None:
    seen = [sample.stack for sample in overrun.all_samples]
    shared = stacks.shared_part(seen)
    kind = overrun.diagnosis.kind
    spins = kind is Kind.LOOP and all(len(stack) == len(shared) for stack in seen)
    if overrun.standing is not Standing.COLD or spins or kind in (Kind.DEADLOCK, Kind.LOCK):
        return None
    culprit = stacks.culprit(shared, overrun.packages)
    return culprit and stacks.method(culprit)
