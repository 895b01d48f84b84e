"""A deploy or a rollback, as far as it has come. deploys.py moves it from stage to stage."""

from dataclasses import dataclass
from enum import StrEnum

from jetty_watchdog.pool.exits import WorkerExit


class Stage(StrEnum):
    PLANNED = "planned"
    ON_TRIAL = "on trial"  # The new workers start, and get no traffic.
    ADMITTED = "admitted"  # They go into rotation beside the old ones.
    ACCEPTED = "accepted"  # Their release is the current one, and the old workers go.
    REJECTED = "rejected"  # The new workers go.
    FINISHED = "finished"


@dataclass(frozen=True)
class Rollout:
    old: tuple[str, ...]  # Workers by name, which a replacement keeps.
    new: tuple[str, ...]
    began_at: float  # On the monotonic clock.
    stage: Stage = Stage.PLANNED
    is_accepted: bool = False  # This outlasts the stage.
    is_rollback: bool = False
    busy: bool = False  # A step is under way.
    cancelled: bool = False  # By the operator.
    interrupted: bool = False  # An earlier sidecar began it.
    admitted_at: float = 0
    failure: str | None = None
    failed_start: WorkerExit | None = None  # If that is the failure.

    def keeps_out(self, name: str) -> bool:
        return name in self.new and self.stage in (Stage.PLANNED, Stage.ON_TRIAL, Stage.REJECTED)

    @property
    def outgoing(self) -> tuple[str, ...]:
        return {Stage.ACCEPTED: self.old, Stage.REJECTED: self.new}.get(self.stage, ())
