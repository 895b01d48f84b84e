"""What the policy carries from one pass to the next. A new sidecar can begin without it."""

from collections.abc import Iterable
from dataclasses import replace

from jetty_watchdog.pool import backoff
from jetty_watchdog.pool.actions import Action, Replace
from jetty_watchdog.pool.snapshot import Snapshot
from jetty_watchdog.pool.stall import Streak
from jetty_watchdog.pool.warm_up import Suspects


class Memory:
    def __init__(self) -> None:
        self.suspects = Suspects()
        self._streak = Streak()
        self._start_delays: dict[str, int] = {}

    def complete(self, snapshot: Snapshot) -> Snapshot:
        """Learns from what was observed, and adds its conclusions."""
        self.suspects.see(snapshot)
        self._streak = self._streak.after(snapshot)
        self._start_delays = backoff.start_delays(self._start_delays, snapshot)
        return replace(
            snapshot,
            start_delays=self._start_delays,
            stalled_at=self._streak.stalled_at,
            spacing_out=self._streak.is_spacing_out(snapshot.size, snapshot.now),
        )

    def note(self, done: Iterable[Action], now: float) -> None:
        replaced = (action.worker for action in done if isinstance(action, Replace))
        self._streak = self._streak.after_replacing(replaced, now)
