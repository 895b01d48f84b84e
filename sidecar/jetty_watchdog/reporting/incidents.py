"""Follows each death to its end. What changes goes on to the log, the alerts and the database."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from jetty_watchdog.pool.actions import Action, Replace
from jetty_watchdog.pool.exits import WorkerExit
from jetty_watchdog.pool.incident import Incident
from jetty_watchdog.pool.model import Death, Reason, Worker
from jetty_watchdog.pool.snapshot import Snapshot

WAIT_FOR_EXIT = 30  # Seconds. A worker can be gone from the listing before its exit is told.


class Event(Enum):
    FOUND_DEAD = auto()
    DRAINING = auto()
    KILLING = auto()
    ENDED = auto()
    CRASHED = auto()
    RECOVERED = auto()


@dataclass(frozen=True)
class Change:
    event: Event
    incident: Incident
    exit: WorkerExit | None = None
    successor: Worker | None = None

    @property
    def is_an_incident(self) -> bool:
        """A freeze can pass and a flag can be moot, so those count once they are acted on."""
        return self.event is not Event.FOUND_DEAD or self.incident.death.overrun is not None


@dataclass
class _Case:
    incident: Incident
    seen_at: float
    is_replaced: bool = False  # By the sidecar.
    has_ended: bool = False
    awaits_successor: bool = False

    def is_about(self, container: str, run: str | None) -> bool:
        """A marked container can start anew, as in a reboot, and is replaced all the same."""
        same_run = self.is_replaced or run in (None, self.incident.run)
        return container == self.incident.container and same_run

    def is_closed_by(self, worker: Worker) -> bool:
        if worker.id == self.incident.container:
            return worker.run != self.incident.run
        # In a rolling update, the worker of that name may also be its forerunner.
        return worker.name == self.incident.worker and not worker.stopping


class IncidentTracker:
    def __init__(self) -> None:
        self._cases: list[_Case] = []

    def follow(self, snapshot: Snapshot, actions: Sequence[Action]) -> list[Change]:
        changes = [
            *(change for each in snapshot.exits for change in self._exit(each, snapshot.now)),
            *self._recoveries(snapshot),
            *self._deaths(snapshot),
            *self._replacements(actions, snapshot.now),
        ]
        self._forget_what_is_over(snapshot)
        return changes

    def _find(self, container: str, run: str | None) -> _Case | None:
        return next((case for case in self._cases[::-1] if case.is_about(container, run)), None)

    def _open(self, incident: Incident) -> _Case:
        self._cases.append(case := _Case(incident, seen_at=incident.found_at))
        return case

    def _deaths(self, snapshot: Snapshot) -> Iterator[Change]:
        for worker in snapshot.workers:
            death = worker.death
            if death is None or (worker.barred and not death.overrun):
                continue
            case = self._find(worker.id, death.run)
            if case is None:
                case = self._open(_of_worker(worker, death, snapshot.now))
                yield Change(Event.FOUND_DEAD, case.incident)
            elif death.overrun and not (case.incident.death.overrun or case.is_replaced):
                case.incident = replace(case.incident, death=death)
                yield Change(Event.FOUND_DEAD, case.incident)
            if worker.stopping and worker.report and case.incident.bystanders is None:
                case.incident = replace(case.incident, bystanders=worker.report.requests)
            case.seen_at = snapshot.now

    def _replacements(self, actions: Sequence[Action], now: float) -> Iterator[Change]:
        for action in (action for action in actions if isinstance(action, Replace)):
            worker, death = action.worker, action.death
            case = self._find(worker.id, death.run) or self._open(_of_worker(worker, death, now))
            if not case.is_replaced:  # An action that has failed is planned again.
                case.is_replaced = case.awaits_successor = True
                incident = _of_worker(worker, death, case.incident.found_at)
                bystanders = worker.report.requests if worker.report else 0
                case.incident = replace(incident, bystanders=bystanders).then(
                    "out of rotation", now
                )
                yield Change(Event.DRAINING if action.drain else Event.KILLING, case.incident)

    def _exit(self, ended: WorkerExit, now: float) -> Iterator[Change]:
        report = ended.report
        case = self._find(ended.container, report.run if report else None)
        if case and case.is_replaced:
            if not case.has_ended:  # An action that is tried again reports again.
                _end(case, ended, now, drained=ended.is_clean)
                yield Change(Event.ENDED, case.incident, ended)
        elif ended.is_crash:
            crash = ended.as_crash()
            if case and case.incident.death.overrun and not case.has_ended:
                case.incident = case.incident.then(crash.summary, now)
            else:
                self._cases = [other for other in self._cases if other is not case]
                case = self._open(_of_exit(ended, crash, now))
            case.awaits_successor = True
            _end(case, ended, now, drained=ended.is_last_resort and ended.is_clean)
            yield Change(Event.CRASHED, case.incident, ended)
        elif report and report.overrun:  # The operator or a deploy has ended a dead worker.
            if case is None:
                case = self._open(_of_exit(ended, Death.by(report.overrun, report.run), now))
                yield Change(Event.FOUND_DEAD, case.incident)
            _end(case, ended, now, drained=ended.is_clean)
            yield Change(Event.ENDED, case.incident, ended)

    def _recoveries(self, snapshot: Snapshot) -> Iterator[Change]:
        for worker in snapshot.serving:
            for case in [c for c in self._cases if c.awaits_successor and c.is_closed_by(worker)]:
                self._cases.remove(case)
                incident = case.incident.then("its successor serves", snapshot.now)
                incident = replace(incident, seconds=snapshot.now - incident.found_at)
                yield Change(Event.RECOVERED, incident, successor=worker)

    def _forget_what_is_over(self, snapshot: Snapshot) -> None:
        members = {worker.name for worker in snapshot.workers if worker.member}
        for case in self._cases:
            case.awaits_successor &= case.incident.worker in members
        self._cases = [case for case in self._cases if _is_open(case, snapshot.now)]


def _is_open(case: _Case, now: float) -> bool:
    if case.awaits_successor:
        case.seen_at = now
    expects_an_exit = not case.has_ended and (case.is_replaced or case.incident.death.overrun)
    return now - case.seen_at <= (WAIT_FOR_EXIT if expects_an_exit else 0)


def _of_worker(worker: Worker, death: Death, now: float) -> Incident:
    return Incident(
        death.run or str(uuid.uuid4()),
        worker.id,
        worker.name,
        worker.container.pool,
        death,
        now,
        version=worker.report.version if worker.report else None,
        timeline=((0, "due for recycling" if death.reason is Reason.RECYCLED else "found dead"),),
    )


def _of_exit(ended: WorkerExit, death: Death, now: float) -> Incident:
    version = ended.report.version if ended.report else None
    run = death.run or str(uuid.uuid4())
    return Incident(run, ended.container, ended.name, ended.pool, death, now, version)


def _end(case: _Case, ended: WorkerExit, now: float, drained: bool) -> None:
    in_flight = ended.report.requests if ended.report else 0
    case.has_ended = True
    case.incident = replace(
        case.incident.then("its process has ended", now),
        bystanders=max(in_flight, case.incident.bystanders or 0),
        drained=drained,
        lost=0 if drained else in_flight if ended.report else None,
        log=ended.log_without_secrets,
    )
