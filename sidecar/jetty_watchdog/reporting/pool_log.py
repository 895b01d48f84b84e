"""Turns the passes into the log that an operator reads: each change once, as it happens."""

import math
from collections.abc import Iterable, Sequence

from loguru import logger

from jetty_watchdog.common.formatting import requests
from jetty_watchdog.pool.exits import Ending
from jetty_watchdog.pool.model import Cause, Snapshot
from jetty_watchdog.pool.policy import Action, Deactivate, Replace, Wait
from jetty_watchdog.pool.quarantine import Entry
from jetty_watchdog.reporting.incidents import Casebook

LONG_START = 300


class Story:
    def __init__(self, casebook: Casebook, began_at: float) -> None:
        self._began_at = began_at
        self._casebook = casebook
        self._found_dead: dict[str, float] = {}
        self._waits: set[tuple[str, str]] = set()
        self._complain_at: dict[str, float] = {}
        self._serving: set[str] = set()
        self._stalled_at: str | None = None
        self._pauses: dict[str, int] = {}
        self._told_at: dict[str, float] = {}

    def tell(
        self, snapshot: Snapshot, actions: Sequence[Action], endings: Iterable[Ending], now: float
    ) -> None:
        on_trial = {worker.id for worker in snapshot.workers if worker.on_trial}
        self._casebook.ended([each for each in endings if each.container not in on_trial], now)
        self._deaths(snapshot, now)
        self._departures(snapshot, actions, now)
        self._new_waits(actions)
        self._long_starts(snapshot, now)
        self._arrivals(snapshot, now)
        self._casebook.follow(snapshot)

    def stall(self, place: str | None) -> None:
        if place and not self._stalled_at:
            logger.error(
                f"Requests wait in vain on every worker, at {place}. If something that they share "
                "has stalled, new workers will not cure it, so replacements will be spaced out."
            )
        elif self._stalled_at and not place:
            logger.info(f"Requests no longer overrun at {self._stalled_at}")
        self._stalled_at = place

    def quarantine(self, entries: frozenset[Entry], now: float) -> None:
        """One bad page is quarantined for client after client, which is worth a line a minute."""
        self._told_at = {line: at for line, at in self._told_at.items() if now - at < 60}
        for entry in entries:
            # A sidecar that has just started hears of old entries too.
            old = entry.due - entry.pause < self._began_at
            if old or entry.pause == self._pauses.get(entry.key, 0) or self._stalled_at:
                continue
            if entry.pause:
                line = f"{entry.request} is in quarantine for {entry.pause}s for its client"
            else:
                line = f"{entry.request} is out of quarantine"
            if line not in self._told_at:
                self._told_at[line] = now
                logger.info(line)
        self._pauses = {entry.key: entry.pause for entry in entries}

    def _deaths(self, snapshot: Snapshot, now: float) -> None:
        found_dead = {}
        for worker in snapshot.workers:
            if (death := worker.death) and not worker.barred:
                found_dead[worker.id] = self._found_dead.get(worker.id, now)
                if worker.id not in self._found_dead and not self._casebook.is_replacing(worker.id):
                    logger.warning(f"{worker.name} is dead: {death}")
        self._found_dead = found_dead

    def _departures(self, snapshot: Snapshot, actions: Sequence[Action], now: float) -> None:
        closed = {a.slot.route: a.reason for a in actions if isinstance(a, Deactivate)}
        count = _count(sum(worker.id not in closed for worker in snapshot.in_rotation), snapshot)
        for action in actions:
            if isinstance(action, Replace) and not self._casebook.is_replacing(action.worker.id):
                if action.death.cause is Cause.RECYCLED:
                    logger.info(f"{action.worker.name} is recycled: {action.death}")
                found_at = self._found_dead.get(action.worker.id, now)
                incident = self._casebook.open(action, found_at, now)
                how = (
                    f"finishing {requests(incident.bystanders)}" if action.drain else "to be killed"
                )
                logger.info(f"{action.worker.name} is out of rotation, {how} {count}")
        for worker in snapshot.workers:
            if worker.id in closed and not self._casebook.is_replacing(worker.id):
                logger.info(f"{worker.name} is out of rotation: {closed[worker.id]} {count}")

    def _new_waits(self, actions: Sequence[Action]) -> None:
        waits = {(a.worker.id, a.reason): a for a in actions if isinstance(a, Wait)}
        for key, wait in waits.items():
            if key not in self._waits:
                level = "ERROR" if wait.for_operator else "INFO"
                logger.log(level, f"{wait.worker.name} {wait.reason}")
        # A worker's reasons can take turns, and each is worth one line.
        waiting = {container for container, _ in waits}
        self._waits = {key for key in self._waits | waits.keys() if key[0] in waiting}

    def _long_starts(self, snapshot: Snapshot, now: float) -> None:
        starting = [worker for worker in snapshot.workers if worker.starting and worker.running]
        self._complain_at = {w.id: self._complain_at.get(w.id, now + LONG_START) for w in starting}
        for worker in starting:
            if now >= self._complain_at[worker.id]:
                self._complain_at[worker.id] = math.inf
                logger.warning(
                    f"{worker.name} has been starting for {LONG_START // 60} minutes, and is left "
                    "alone until START_LIMIT"
                )

    def _arrivals(self, snapshot: Snapshot, now: float) -> None:
        if snapshot.slots is None:
            return
        serving = snapshot.in_rotation
        before, self._serving = self._serving, {worker.id for worker in serving}
        count = _count(len(serving), snapshot)
        for worker in serving:
            if (
                worker.ready
                and not self._casebook.close(worker, count, now)
                and worker.id not in before
            ):
                logger.info(f"{worker.name} is in rotation {count}")


def _count(serving: int, snapshot: Snapshot) -> str:
    return f"({serving} of {max(serving, snapshot.size)} serving)"
