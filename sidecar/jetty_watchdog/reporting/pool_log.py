"""Turns the passes into the log that an operator reads: each change once, as it happens."""

import math
from collections.abc import Mapping, Sequence

from loguru import logger

from jetty_watchdog.common.formatting import requests
from jetty_watchdog.pool.actions import Action, Deactivate, Replace, Wait
from jetty_watchdog.pool.incident import Incident
from jetty_watchdog.pool.model import Reason
from jetty_watchdog.pool.quarantine import Quarantined
from jetty_watchdog.pool.snapshot import Snapshot
from jetty_watchdog.reporting.incidents import Change, Event

LONG_START = 300


class PoolLog:
    def __init__(self, began_at: float) -> None:
        self._began_at = began_at
        self._start_errors: set[str] = set()
        self._waits: set[tuple[str, str]] = set()
        self._complain_at: dict[str, float] = {}
        self._serving: set[str] = set()
        self._stalled_at: str | None = None
        self._quarantined_for: dict[str, int] = {}
        self._told_at: dict[str, float] = {}

    def tell(
        self,
        snapshot: Snapshot,
        actions: Sequence[Action],
        changes: Sequence[Change],
        numbers: Mapping[str, int],
    ) -> None:
        """`numbers` has the ids of stored incidents, by run."""
        self._exits(snapshot)
        self._departures(snapshot, actions, changes)
        self._new_waits(actions)
        self._long_starts(snapshot)
        self._arrivals(snapshot, changes, numbers)
        self._stall(snapshot.stalled_at)

    def quarantine(self, known: frozenset[Quarantined], now: float) -> None:
        """One bad page is quarantined for client after client, which is worth a line a minute."""
        self._told_at = {line: at for line, at in self._told_at.items() if now - at < 60}
        for entry, due in ((each.entry, each.due) for each in known):
            # A sidecar that has just started hears of old entries too.
            old = due - entry.duration < self._began_at
            if old or entry.duration == self._quarantined_for.get(entry.key, 0) or self._stalled_at:
                continue
            if entry.duration:
                line = f"{entry.request} is in quarantine for {entry.duration}s for its client"
            else:
                line = f"{entry.request} is out of quarantine"
            if line not in self._told_at:
                self._told_at[line] = now
                logger.info(line)
        self._quarantined_for = {each.entry.key: each.entry.duration for each in known}

    def _exits(self, snapshot: Snapshot) -> None:
        for ended in snapshot.exits:
            if ended.by_operator:
                logger.info(f"{ended.name} was stopped by hand, so it is not replaced")
            elif (
                ended.is_failed_start and (why := ended.as_failed_start()) not in self._start_errors
            ):
                self._start_errors.add(why)
                logger.error(f"{ended.name} cannot start, and Docker keeps trying: {why}")
        if snapshot.is_settled:
            self._start_errors.clear()

    def _departures(
        self, snapshot: Snapshot, actions: Sequence[Action], changes: Sequence[Change]
    ) -> None:
        closed = {a.slot.route: a.why for a in actions if isinstance(a, Deactivate)}
        count = _count(sum(worker.id not in closed for worker in snapshot.in_rotation), snapshot)
        for change in changes:
            _tell_of(change, count)
        replaced = {action.worker.id for action in actions if isinstance(action, Replace)}
        for worker in snapshot.workers:
            is_told = worker.id in replaced or (worker.leaving and worker.death)
            if worker.id in closed and not is_told:
                logger.info(f"{worker.name} is out of rotation: {closed[worker.id]} {count}")

    def _new_waits(self, actions: Sequence[Action]) -> None:
        waits = {(a.worker.id, a.why): a for a in actions if isinstance(a, Wait)}
        for key, wait in waits.items():
            if key not in self._waits:
                level = "ERROR" if wait.for_operator else "INFO"
                logger.log(level, f"{wait.worker.name} {wait.why}")
        # A worker's reasons can take turns, and each is worth one line.
        waiting = {container for container, _ in waits}
        self._waits = {key for key in self._waits | waits.keys() if key[0] in waiting}

    def _long_starts(self, snapshot: Snapshot) -> None:
        now = snapshot.now
        starting = [worker for worker in snapshot.workers if worker.starting and worker.running]
        self._complain_at = {w.id: self._complain_at.get(w.id, now + LONG_START) for w in starting}
        for worker in starting:
            if now >= self._complain_at[worker.id]:
                self._complain_at[worker.id] = math.inf
                logger.warning(
                    f"{worker.name} has been starting for {LONG_START // 60} minutes, and is left "
                    "alone until START_LIMIT"
                )

    def _arrivals(
        self, snapshot: Snapshot, changes: Sequence[Change], numbers: Mapping[str, int]
    ) -> None:
        if snapshot.slots is None:
            return
        told, self._serving = self._serving, {worker.id for worker in snapshot.in_rotation}
        count = _count(len(self._serving), snapshot)
        for incident, successor in ((c.incident, c.successor) for c in changes if c.successor):
            told.add(successor.id)
            number = numbers.get(incident.run)
            how = "restarted" if successor.id == incident.container else "replaced"
            logger.success(
                f"{successor.name} {how} in {incident.seconds:.1f}s, {_cost(incident)} {count}"
                + (f" · incident {number}" if number else "")
            )
        for worker in snapshot.serving:
            if worker.id not in told:
                logger.info(f"{worker.name} is in rotation {count}")

    def _stall(self, place: str | None) -> None:
        if place and not self._stalled_at:
            logger.error(
                f"Requests wait in vain on every worker, at {place}. If something that they share "
                "has stalled, new workers will not cure it, so replacements will be spaced out."
            )
        elif self._stalled_at and not place:
            logger.info(f"Requests no longer overrun at {self._stalled_at}")
        self._stalled_at = place


def _tell_of(change: Change, count: str) -> None:
    incident = change.incident
    name, death = incident.worker, incident.death
    match change.event:
        case Event.FOUND_DEAD if death.reason is not Reason.RECYCLED:
            logger.warning(f"{name} is dead: {death.summary}")
        case Event.DRAINING:
            if death.reason is Reason.RECYCLED:
                logger.info(f"{name} is recycled: {death.summary}")
            finishing = requests(incident.bystanders or 0)
            logger.info(f"{name} is out of rotation, finishing {finishing} {count}")
        case Event.KILLING:
            logger.info(f"{name} is out of rotation, to be killed {count}")
        case Event.CRASHED if change.exit:
            why = change.exit.as_crash().summary
            logger.error(f"{name} has ended, and Docker restarts it: {why}")


def _cost(incident: Incident) -> str:
    if incident.drained:
        return "no request lost"
    if incident.lost is None:
        return "losing what was in flight"
    return f"losing what was in flight: {requests(incident.lost)} at its last heartbeat"


def _count(serving: int, snapshot: Snapshot) -> str:
    return f"({serving} of {max(serving, snapshot.size)} serving)"
