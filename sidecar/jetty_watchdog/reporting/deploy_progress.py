"""A deploy in words, for the sidecar's log and for the command that has asked for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from jetty_watchdog.pool.actions import Action, Wait
from jetty_watchdog.pool.rollout import Rollout, Stage
from jetty_watchdog.pool.snapshot import Snapshot


@dataclass(frozen=True)
class Line:
    level: str  # loguru's name for it.
    text: str


@dataclass(frozen=True)
class Progress:
    lines: tuple[Line, ...]  # Those since the last.
    finished: bool
    failed: bool


class DeployLog:
    """Gives each line once."""

    def __init__(self, pool: str, in_detail: bool) -> None:
        self._pool = pool
        self._in_detail = in_detail
        self._told: set[Line] = set()
        self._began_at: float | None = None
        self._is_over = False

    def progress(self, snapshot: Snapshot, actions: Sequence[Action]) -> Progress:
        rollout = snapshot.rollout
        if rollout is None:
            return Progress((), finished=False, failed=False)
        if rollout.began_at != self._began_at:
            self._began_at, self._told, self._is_over = rollout.began_at, set(), False
        lines = [line for line in self._steps(rollout, actions) if line not in self._told]
        self._told.update(lines)
        if rollout.stage is Stage.FINISHED and not self._is_over:
            self._is_over = True
            lines += self._outcome(rollout, snapshot)
        return Progress(tuple(lines), self._is_over, failed=rollout.failure is not None)

    def _steps(self, rollout: Rollout, actions: Sequence[Action]) -> Iterator[Line]:
        if rollout.interrupted:
            outcome = "completed" if rollout.is_accepted else "undone"
            yield Line("WARNING", f"A deploy of {self._pool} was interrupted, and is {outcome}")
            return
        yield Line("INFO", f"Starting {', '.join(rollout.new)} beside the old workers")
        if rollout.is_accepted:
            yield Line("INFO", f"All have started. Draining {', '.join(rollout.old)}")
        for action in actions if self._in_detail else ():
            if isinstance(action, Wait):
                yield Line("INFO", f"{action.worker.name} {action.why}")

    def _outcome(self, rollout: Rollout, snapshot: Snapshot) -> Iterator[Line]:
        if self._in_detail and (ended := rollout.failed_start):
            yield Line("INFO", f"The application's own output, from {ended.name}:")
            for line in ended.log.splitlines():
                if not line.startswith("\tat org.eclipse.jetty."):
                    yield Line("INFO", f"| {line.expandtabs(4)}")
        if rollout.failure:
            yield Line("ERROR", rollout.failure)
        elif rollout.is_accepted:
            reports = (w.report for w in snapshot.workers if w.name in rollout.new and w.report)
            versions = ", ".join(sorted({report.version for report in reports}))
            yield Line("SUCCESS", f"{self._pool} serves {versions or 'its new release'}")
