"""Decides what is worth a message to the webhook: a new cause, and a pool that is or was short."""

from collections.abc import Callable

from jetty_watchdog.pool.incident import Incident
from jetty_watchdog.pool.model import Cause, Snapshot

REPEAT_AFTER = 24 * 3600
MOST_CAUSES = 1000
PATIENCE = 90  # Longer than an ordinary replacement, also of an application that starts slowly.
PATIENCE_WHEN_GRAVE = 15
INTENDED = (Cause.FLAGGED, Cause.RECYCLED, Cause.UNKNOWN)


class Alerts:
    def __init__(self, send: Callable[[str, str, str], None]) -> None:
        """`send` takes the event, the pool and a sentence."""
        self._send = send
        self._told_at: dict[tuple[str, str, str], float] = {}
        self._short_since: dict[str, float] = {}
        self._degraded: set[str] = set()

    def incident(self, incident: Incident, now: float) -> None:
        self._told_at = {key: at for key, at in self._told_at.items() if now - at < REPEAT_AFTER}
        cause = incident.pool, incident.kind, incident.group
        if incident.cause in INTENDED or cause in self._told_at or len(self._told_at) > MOST_CAUSES:
            return
        self._told_at[cause] = now
        self._send("cause", incident.pool, f"{incident.worker} died: {incident.summary}")

    def see(self, pool: str, snapshot: Snapshot, fails_to_start: bool, now: float) -> None:
        if snapshot.deploying:  # Twice the workers, of which half are to go.
            self._short_since.pop(pool, None)
            return
        due = len({worker.name for worker in snapshot.workers if not worker.on_trial})
        serving = sum(worker.ready for worker in snapshot.in_rotation)
        count = f"{serving} of {due} workers serve"
        if serving >= due:
            self._short_since.pop(pool, None)
            if pool in self._degraded:
                self._degraded.remove(pool)
                self._send("whole", pool, f"The pool {pool} is whole again: {count}")
            return
        patience = PATIENCE_WHEN_GRAVE if fails_to_start or not serving else PATIENCE
        if now - self._short_since.setdefault(pool, now) >= patience and pool not in self._degraded:
            self._degraded.add(pool)
            self._send("degraded", pool, f"The pool {pool} is degraded: {count}")
