"""All that differs between Compose and Swarm: how workers are listed, started and ended."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from jetty_watchdog.common.config import Pool
from jetty_watchdog.pool.actions import DeployStep, WorkerAction
from jetty_watchdog.pool.exits import WorkerExit
from jetty_watchdog.pool.model import Container
from jetty_watchdog.pool.rollout import Rollout
from jetty_watchdog.pool.snapshot import Snapshot


@dataclass(frozen=True)
class Listing:
    containers: Sequence[Container] = ()  # The workers of all pools.
    apaches: Sequence[str] = ()  # The address of each one's status worker.
    rollouts: Mapping[str, Rollout | None] = field(default_factory=dict)  # By pool.


class Deployer(Protocol):
    """Each call raises SetupError with the reason if it cannot be done."""

    def check(self) -> None:
        """Only sees that a deploy could begin."""

    def begin(self, is_rollback: bool) -> None:
        """The next listing has the rollout, and the plans do the rest."""

    def cancel(self) -> None:
        """Once the new workers are accepted, it is too late."""

    def carry_out(self, step: DeployStep) -> None:
        """Only begins it."""


class Orchestrator(Protocol):
    project: str

    def stand_by(self) -> None:
        """Returns once this sidecar is the one to act."""

    def follow(self) -> None:
        """Wakes the loop whenever a listing may have changed. Never returns."""

    def list_workers(self, pools: Sequence[Pool]) -> Listing: ...

    def local_services(self) -> dict[str, str]:
        """By service, the id of its oldest container that runs on this engine."""

    def take_exits(self, pool: str) -> list[WorkerExit]: ...

    def carry_out(self, action: WorkerAction) -> None:
        """Only begins it, so that no worker waits for another."""

    def deployer(self, pool: Pool) -> Deployer: ...

    def persist(self, pool: Pool, snapshot: Snapshot) -> None:
        """Leaves what a starting Apache or worker reads."""
