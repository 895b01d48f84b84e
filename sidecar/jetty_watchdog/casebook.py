"""Follows each death to its end, for the log and for the table `incidents`."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Protocol

from loguru import logger

from jetty_watchdog.endings import Ending
from jetty_watchdog.incident import Incident
from jetty_watchdog.model import Cause, Phase, Report, Snapshot, Worker
from jetty_watchdog.policy import Replace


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
        restarted = worker.id == incident.container and report and report.run != incident.run
        return bool(restarted) or worker.container.replaces == incident.container


class Casebook:
    def __init__(self, archive: Archive, last_heard: dict[str, Report]) -> None:
        self._archive = archive
        self._cases: dict[str, _Case] = {}
        self._last_heard = last_heard
        self._start_failures: set[str] = set()

    def is_replacing(self, container: str) -> bool:
        return container in self._cases and not self._cases[container].crashed

    def open(self, action: Replace, found_at: float) -> Incident:
        worker, death = action.worker, action.death
        requests = worker.reading.report.requests if worker.reading.report else 0
        run = death.run or str(uuid.uuid4())
        incident = Incident(
            run, worker.id, worker.name, death.cause, death.overrun, found_at, requests
        )
        self._file(_Case(incident, crashed=False))
        return incident

    def ended(self, endings: Iterable[Ending], now: float) -> None:
        for ending in endings:
            report = self._last_heard.pop(ending.container, None)
            if self.is_replacing(ending.container):
                self._stopped(self._cases[ending.container], ending, report)
            elif ending.unasked and report and report.phase is not Phase.STARTING:
                self._crashed(ending, report, now)
            elif ending.unasked:
                self._failed_to_start(ending)

    def _stopped(self, case: _Case, ending: Ending, report: Report | None) -> None:
        # A draining worker exits with 0 only after it has finished every bystander.
        if case.incident.log is None:  # An action that is tried again reports again.
            self._file(_ended(case, ending, report, drained=ending.status == 0))
        if ending.by_operator:
            logger.info(f"{ending.name} was stopped by hand, so it is not replaced")

    def _crashed(self, ending: Ending, report: Report, now: float) -> None:
        cause, reason = ending.as_crash()
        last_resort = bool(report.overrun) and report.phase is Phase.DRAINING
        if last_resort:
            cause, reason = Cause.OVERRUN, "runaways held half of its threads"
        logger.error(f"{ending.name} has ended, and Docker restarts it: {reason}")
        incident = Incident(
            report.run, ending.container, ending.name, cause, report.overrun, now, report.requests
        )
        drained = last_resort and ending.status == 0
        self._file(_ended(_Case(incident, crashed=True), ending, report, drained))

    def _failed_to_start(self, ending: Ending) -> None:
        reason = ending.as_failed_start()
        if reason not in self._start_failures:
            self._start_failures.add(reason)
            logger.error(f"{ending.name} cannot start, and Docker keeps trying: {reason}")

    def close(self, worker: Worker, count: str, now: float) -> bool:
        """For a worker in rotation: closes the case that was waiting for it, if there is one."""
        case = next((case for case in self._cases.values() if case.is_closed_by(worker)), None)
        if case is None:
            return False
        incident = replace(case.incident, seconds=now - case.incident.found_at)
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
        live = {key for w in workers if w.member for key in (w.id, w.container.replaces)}
        self._cases = {key: case for key, case in self._cases.items() if key in live}
        if snapshot.whole:
            self._start_failures.clear()

    def _file(self, case: _Case) -> None:
        self._cases[case.incident.container] = case
        self._archive.record(case.incident)


def _ended(case: _Case, ending: Ending, report: Report | None, drained: bool) -> _Case:
    lost = report.requests if report and not drained else 0
    incident = replace(case.incident, lost=lost, log=ending.log_without_secrets)
    if drained:
        return replace(case, incident=incident)
    cost = f"losing what was in flight: {requests(lost)} at its last heartbeat"
    return replace(case, incident=incident, cost=cost)


def requests(count: int) -> str:
    return {0: "no request", 1: "1 request"}.get(count, f"{count} requests")
