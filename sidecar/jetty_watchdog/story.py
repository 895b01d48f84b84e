"""Turns the passes into the log that an operator reads, and into incidents."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from loguru import logger

from jetty_watchdog.incident import Incident
from jetty_watchdog.model import FROZEN_AFTER, Cause, Death, Snapshot, Worker
from jetty_watchdog.policy import Action, Deactivate, Replace, Wait
from jetty_watchdog.replacer import Stopped

CAUSES = {
    Cause.FLAGGED: "its status was set to dead in the database",
    Cause.FROZEN: f"its JVM has not answered for {FROZEN_AFTER}s",
    Cause.UNKNOWN: "its replacement had begun before the sidecar started",
}


class Archive(Protocol):
    def record(self, incident: Incident) -> None: ...
    def number(self, run: str) -> int | None: ...


@dataclass
class _Case:
    incident: Incident
    found_at: float
    requests: int  # Open on the worker, as last heard.


class Story:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._found_dead: dict[str, float] = {}
        self._cases: dict[str, _Case] = {}
        self._waits: set[tuple[str, str]] = set()
        self._serving: set[str] = set()

    def tell(
        self, snapshot: Snapshot, actions: Sequence[Action], stopped: Iterable[Stopped], now: float
    ) -> None:
        self._deaths(snapshot, now)
        self._new_waits(actions)
        self._departures(snapshot, actions, now)
        for each in stopped:
            self._stopped(each)
        self._arrivals(snapshot, now)
        self._follow_cases(snapshot)

    def _deaths(self, snapshot: Snapshot, now: float) -> None:
        found_dead = {}
        for worker in snapshot.workers:
            known = self._found_dead.get(worker.id)
            death = worker.death
            if death and known is None and worker.id not in self._cases:
                logger.warning(f"{worker.name} is dead: {death.overrun or CAUSES[death.cause]}")
            if death:
                found_dead[worker.id] = now if known is None else known
        self._found_dead = found_dead

    def _new_waits(self, actions: Sequence[Action]) -> None:
        waits = {(a.worker.name, a.reason) for a in actions if isinstance(a, Wait)}
        for name, reason in sorted(waits - self._waits):
            logger.info(f"{name} {reason}")
        self._waits = waits

    def _departures(self, snapshot: Snapshot, actions: Sequence[Action], now: float) -> None:
        closed = {a.slot.route: a.reason for a in actions if isinstance(a, Deactivate)}
        serving = sum(worker.id not in closed for worker in snapshot.in_rotation)
        count = f"({serving} of {snapshot.size} serving)"
        for action in actions:
            if isinstance(action, Replace) and action.worker.id not in self._cases:
                bystanders = self._open_case(action.worker, action.death, now).bystanders
                how = f"finishing {_requests(bystanders)}" if action.drain else "to be killed"
                logger.info(f"{action.worker.name} is out of rotation, {how} {count}")
        for worker in snapshot.workers:
            if worker.id in closed and worker.id not in self._cases:
                logger.info(f"{worker.name} is out of rotation: {closed[worker.id]} {count}")

    def _open_case(self, worker: Worker, death: Death, now: float) -> Incident:
        requests = worker.reading.report.requests if worker.reading.report else 0
        run = death.run or str(uuid.uuid4())
        incident = Incident(run, worker.container, death.cause, death.overrun, requests)
        self._cases[worker.id] = _Case(incident, self._found_dead.get(worker.id, now), requests)
        self._archive.record(incident)
        return incident

    def _stopped(self, stopped: Stopped) -> None:
        case = self._cases.get(stopped.container.id)
        if case is None:
            return
        # A worker exits with 0 only after it has finished every bystander.
        lost = case.requests if stopped.ending.status else 0
        case.incident = replace(case.incident, lost=lost, log=stopped.ending.log)
        self._archive.record(case.incident)
        if stopped.by_operator:
            logger.info(f"{stopped.container.name} was stopped by hand, so it is not replaced")

    def _arrivals(self, snapshot: Snapshot, now: float) -> None:
        if snapshot.slots is None:
            return
        serving = snapshot.in_rotation
        before, self._serving = self._serving, {worker.id for worker in serving}
        count = f"({len(serving)} of {snapshot.size} serving)"
        for worker in serving:
            if case := self._cases.pop(worker.container.replaces or "", None):
                incident = replace(case.incident, seconds=now - case.found_at)
                self._archive.record(incident)
                number = self._archive.number(incident.run)
                logger.success(
                    f"{worker.name} replaced in {incident.seconds:.1f}s, "
                    f"{_requests(incident.lost or 0)} lost {count}"
                    + (f" · incident {number}" if number else "")
                )
            elif worker.id not in before and worker.ready:
                logger.info(f"{worker.name} is in rotation {count}")

    def _follow_cases(self, snapshot: Snapshot) -> None:
        """A case stays open while its worker is on the way out or its successor on the way in."""
        open_cases = set()
        for worker in snapshot.workers:
            if worker.id in self._cases and worker.reading.report:
                self._cases[worker.id].requests = worker.reading.report.requests
            if worker.member:
                open_cases |= {worker.id, worker.container.replaces}
        self._cases = {key: case for key, case in self._cases.items() if key in open_cases}


def _requests(count: int) -> str:
    return {0: "no request", 1: "1 request"}.get(count, f"{count} requests")
