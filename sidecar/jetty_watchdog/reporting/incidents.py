"""Follows each death to its end, for the log and for the table `incidents`."""

import uuid
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Protocol

from loguru import logger

from jetty_watchdog.common.formatting import requests
from jetty_watchdog.pool.exits import CANNOT_START, Ending
from jetty_watchdog.pool.incident import Incident
from jetty_watchdog.pool.model import Cause, Phase, Report, Snapshot, Worker
from jetty_watchdog.pool.policy import Replace

LONGEST_PAUSE = 60


class Archive(Protocol):
    def record(self, incident: Incident) -> None: ...
    def number(self, run: str) -> int | None: ...


@dataclass
class _Case:
    incident: Incident
    crashed: bool  # Docker restarts the same container, where the sidecar would clone it.
    cost: str = "no request lost"

    def is_closed_by(self, worker: Worker) -> bool:
        incident, report = self.incident, worker.reading.report
        if worker.id == incident.container:
            return bool(report and report.run != incident.run)
        # In a rolling update, the worker of that name may also be its forerunner.
        return worker.name == incident.worker and not worker.stopping


class Casebook:
    def __init__(self, archive: Archive, last_heard: dict[str, Report]) -> None:
        self._archive = archive
        self._cases: dict[str, _Case] = {}
        self._last_heard = last_heard
        self._start_errors: set[str] = set()
        self._failed_starts: Counter[str] = Counter()

    @property
    def pauses(self) -> dict[str, int]:
        """By worker that fails to start. Docker's own back-off forgets a slow attempt."""
        return {key: min(1 << (n - 1), LONGEST_PAUSE) for key, n in self._failed_starts.items()}

    def is_replacing(self, container: str) -> bool:
        return container in self._cases and not self._cases[container].crashed

    def open(self, action: Replace, found_at: float, now: float) -> Incident:
        worker, death, report = action.worker, action.death, action.worker.reading.report
        incident = Incident(
            run=death.run or str(uuid.uuid4()),
            container=worker.id,
            worker=worker.name,
            pool=worker.container.pool,
            cause=death.cause,
            summary=str(death),
            overrun=death.overrun,
            version=report.version if report else None,
            found_at=found_at,
            bystanders=report.requests if report else 0,
            timeline=((0, "due for recycling" if death.cause is Cause.RECYCLED else "found dead"),),
        ).then("out of rotation", now)
        self._file(_Case(incident, crashed=False))
        return incident

    def ended(self, endings: Iterable[Ending], now: float) -> None:
        for ending in endings:
            report = self._last_heard.pop(ending.container, None)
            if self.is_replacing(ending.container):
                self._stopped(self._cases[ending.container], ending, report, now)
            elif ending.unasked and report and report.phase is not Phase.STARTING:
                self._crashed(ending, report, now)
            elif ending.node_lost and ending.status != CANNOT_START:
                # The sidecar that had heard from it was on the same node.
                self._crashed(ending, Report(str(uuid.uuid4()), Phase.STARTING), now)
            elif ending.unasked and not ending.node_lost:
                self._failed_to_start(ending)

    def _stopped(self, case: _Case, ending: Ending, report: Report | None, now: float) -> None:
        if case.incident.log is None:  # An action that is tried again reports again.
            self._file(_ended(case, ending, report, ending.is_clean, now))
        if ending.by_operator:
            logger.info(f"{ending.name} was stopped by hand, so it is not replaced")

    def _crashed(self, ending: Ending, report: Report, now: float) -> None:
        cause, reason = ending.as_crash()
        last_resort = bool(report.overrun) and report.phase is Phase.DRAINING
        if last_resort:
            cause, reason = Cause.OVERRUN, "runaways held half of its threads"
        logger.error(f"{ending.name} has ended, and Docker restarts it: {reason}")
        incident = Incident(
            run=report.run,
            container=ending.container,
            worker=ending.name,
            pool=ending.pool,
            cause=cause,
            summary=reason,
            overrun=report.overrun,
            version=report.version,
            found_at=now,
            bystanders=report.requests,
        )
        drained = last_resort and ending.is_clean
        self._file(_ended(_Case(incident, crashed=True), ending, report, drained, now))

    def _failed_to_start(self, ending: Ending) -> None:
        reason = ending.as_failed_start()
        self._failed_starts[ending.name] += 1
        if reason not in self._start_errors:
            self._start_errors.add(reason)
            logger.error(f"{ending.name} cannot start, and Docker keeps trying: {reason}")

    def close(self, worker: Worker, count: str, now: float) -> bool:
        """For a worker in rotation: closes the case that was waiting for it, if there is one."""
        case = next((case for case in self._cases.values() if case.is_closed_by(worker)), None)
        if case is None:
            return False
        incident = case.incident.then("its successor serves", now)
        incident = replace(incident, seconds=now - incident.found_at)
        del self._cases[incident.container]
        self._archive.record(incident)
        number = self._archive.number(incident.run)
        logger.success(
            f"{worker.name} {'restarted' if worker.id == incident.container else 'replaced'} in "
            f"{incident.seconds:.1f}s, {case.cost} {count}"
            + (f" · incident {number}" if number else "")
        )
        return True

    def follow(self, snapshot: Snapshot) -> None:
        """A case stays open while its worker is on the way out or its successor on the way in."""
        workers = snapshot.workers
        live = {worker.name for worker in workers if worker.member}
        self._cases = {key: c for key, c in self._cases.items() if c.incident.worker in live}
        unready = {worker.name for worker in workers if worker.member and not worker.ready}
        for name in self._failed_starts.keys() - unready:
            del self._failed_starts[name]
        if snapshot.whole:
            self._start_errors.clear()

    def _file(self, case: _Case) -> None:
        self._cases[case.incident.container] = case
        self._archive.record(case.incident)


def _ended(case: _Case, ending: Ending, report: Report | None, drained: bool, now: float) -> _Case:
    lost = report.requests if report and not drained else 0
    incident = case.incident.then("its process has ended", now)
    incident = replace(incident, lost=lost, log=ending.log_without_secrets)
    if drained:
        return replace(case, incident=incident)
    cost = "losing what was in flight"
    if report and report.phase is not Phase.STARTING:
        cost += f": {requests(lost)} at its last heartbeat"
    return replace(case, incident=incident, cost=cost)
