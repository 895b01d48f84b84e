"""All that differs between Compose and Swarm: how workers are listed, and how one is ended."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from jetty_watchdog.common.config import Pool
from jetty_watchdog.pool.exits import Ending
from jetty_watchdog.pool.model import Container, Snapshot
from jetty_watchdog.pool.policy import Kill, Replace, StartClone


@dataclass(frozen=True)
class Listing:
    """The workers of all pools. The sets are of containers' ids, as `Worker` explains them."""

    containers: Sequence[Container]
    apaches: Sequence[str]  # The address of each one's status worker.
    in_hand: frozenset[str]
    terminated: frozenset[str]
    on_trial: frozenset[str] = frozenset()
    deploying: frozenset[str] = frozenset()  # Of pools' names.


class Orchestrator(Protocol):
    project: str

    def stand_by(self) -> None:
        """Returns once this sidecar is the one to act."""

    def follow(self) -> None:
        """Wakes the loop whenever a listing may have changed. Never returns."""

    def look(self, pools: Sequence[Pool]) -> Listing: ...

    def take_endings(self, pool: str) -> list[Ending]: ...

    def carry_out(self, action: Replace | Kill | StartClone) -> None:
        """Only begins it, so that no worker waits for another."""

    def remember(self, pool: Pool, snapshot: Snapshot, pauses: Mapping[str, int]) -> None:
        """Leaves what a starting Apache or worker reads. `pauses` is by workers' names."""
