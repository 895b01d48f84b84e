"""Finds the places where one new worker after another dies of its first request.

That may be the application's lazy start-up, so workers give it a chance to end: see WarmUp.java.
"""

from jetty_watchdog.evidence import stacks
from jetty_watchdog.evidence.diagnosis import Kind
from jetty_watchdog.evidence.overrun import Overrun, Standing
from jetty_watchdog.pool.model import Snapshot

MOST_PLACES = 256


class Suspects:
    def __init__(self) -> None:
        self._alive_at_first_death: dict[str, set[str]] = {}
        self._suspected: set[str] = set()
        self._hangs: set[str] = set()

    @property
    def methods(self) -> frozenset[str]:
        return frozenset(self._suspected - self._hangs)

    def see(self, snapshot: Snapshot) -> None:
        for worker in snapshot.workers:
            overrun = worker.reading.report and worker.reading.report.overrun
            if not overrun:
                continue
            methods = set(map(stacks.method, overrun.stack))
            if overrun.standing is Standing.HAD_ITS_CHANCE:
                self._hangs |= self._suspected & methods
            elif place := _where_it_may_start_up(overrun):
                if place in self._alive_at_first_death:
                    if worker.id not in self._alive_at_first_death[place]:
                        self._suspected.add(place)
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
