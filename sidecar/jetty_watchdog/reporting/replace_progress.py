"""What the command `replace` is told after each pass, until a successor serves or cannot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from jetty_watchdog.common import hints
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.pool.actions import Action, Wait
from jetty_watchdog.pool.snapshot import Snapshot
from jetty_watchdog.reporting import status

# Seconds. The sidecar goes on after either; only the command stops following it.
WAIT_FOR_APACHE = 30
LONGEST_REPLACEMENT = 1800


@dataclass(frozen=True)
class Replacement:
    waiting: tuple[str, ...]
    successor: str | None  # Its id, once it serves.
    serving: int
    size: int


def of_replacement(
    name: str, run: str, snapshot: Snapshot, actions: Sequence[Action], seconds: float
) -> Replacement:
    """Raises if only the operator can bring it further."""
    successor = next((w.id for w in snapshot.serving if w.name == name and w.run != run), None)
    if not successor:
        for obstacle in _obstacles(name, run, snapshot, actions, seconds):
            raise SetupError(obstacle)
    holders = [worker for worker in snapshot.workers if worker.name == name]
    waiting = tuple(status.waits_of(holders, snapshot, actions))
    return Replacement(waiting, successor, len(snapshot.serving), snapshot.size)


def _obstacles(
    name: str, run: str, snapshot: Snapshot, actions: Sequence[Action], seconds: float
) -> Iterator[str]:
    holders = [worker for worker in snapshot.workers if worker.name == name]
    waits = [each for each in actions if isinstance(each, Wait) and each.worker.name == name]
    awaits_its_turn = any(wait.worker.run == run and not wait.for_operator for wait in waits)
    for wait in waits:
        if wait.for_operator and (wait.worker.run != run or wait.worker.barred):
            yield f"{name} {wait.why}"
    if not any(worker.member or worker.running for worker in holders):
        yield f"{name} was stopped or removed, so it gets no successor."
    if name in snapshot.start_delays:
        yield f"The new {name} fails to start. See: {hints.logs()}"
    if awaits_its_turn and snapshot.paused:
        yield f"Replacements are paused, so {name} waits for: jetty-watchdog resume"
    if awaits_its_turn and snapshot.start_delays:
        failing = min(snapshot.start_delays)
        yield f"{name} waits for {failing}, which fails to start. See: {hints.logs()}"
    if not snapshot.list_can_change and seconds > WAIT_FOR_APACHE:
        yield f"{name} waits for Apache. To see why, run: jetty-watchdog doctor"
    if seconds > LONGEST_REPLACEMENT:
        yield f"{name} has no successor yet, and the sidecar goes on. See: jetty-watchdog status"
