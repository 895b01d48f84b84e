"""Decides what is worth a message to the webhook: a new cause, and a pool that is or was short."""

from collections.abc import Callable

from jetty_watchdog.pool.incident import Incident
from jetty_watchdog.pool.model import Reason
from jetty_watchdog.pool.snapshot import Snapshot

REPEAT_AFTER = 24 * 3600
MOST_CAUSES = 1000
PATIENCE = 90  # Longer than an ordinary replacement, also of an application that starts slowly.
PATIENCE_WHEN_GRAVE = 15
INTENDED = (Reason.FLAGGED, Reason.RECYCLED, Reason.UNKNOWN)

Send = Callable[[str, str, str], None]  # The event, the pool and a sentence.


class Alerts:
    def __init__(self, pool: str, send: Send) -> None:
        self._pool = pool
        self._send = send
        self._told_at: dict[tuple[str, str], float] = {}
        self._short_since: float | None = None
        self._is_degraded = False

    def incident(self, incident: Incident, now: float) -> None:
        self._told_at = {key: at for key, at in self._told_at.items() if now - at < REPEAT_AFTER}
        cause, death = (incident.kind, incident.group), incident.death
        if death.reason in INTENDED or cause in self._told_at or len(self._told_at) > MOST_CAUSES:
            return
        self._told_at[cause] = now
        self._send("cause", self._pool, f"{incident.worker} died: {death.summary}")

    def see(self, snapshot: Snapshot) -> None:
        count = f"{len(snapshot.serving)} of {snapshot.replicas} workers serve"
        if self._is_degraded and snapshot.is_whole:
            self._is_degraded = False
            self._send("whole", self._pool, f"The pool {self._pool} is whole again: {count}")
        # A deploy has twice the workers, of which half are to go.
        if not snapshot.is_short or (snapshot.deploying and snapshot.serving):
            self._short_since = None
            return
        if self._short_since is None:
            self._short_since = snapshot.now
        patience = (
            PATIENCE if snapshot.serving and not snapshot.start_delays else PATIENCE_WHEN_GRAVE
        )
        if snapshot.now - self._short_since >= patience and not self._is_degraded:
            self._is_degraded = True
            self._send("degraded", self._pool, f"The pool {self._pool} is degraded: {count}")
