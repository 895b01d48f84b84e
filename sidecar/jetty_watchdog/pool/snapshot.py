"""All that one pass knows about a pool, and the counts that everyone takes from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from jetty_watchdog.pool.exits import WorkerExit
from jetty_watchdog.pool.model import Slot, Worker
from jetty_watchdog.pool.rollout import Rollout, Stage


@dataclass(frozen=True)
class Snapshot:
    workers: tuple[Worker, ...]
    slots: tuple[Slot, ...] | None  # None while no Apache answers.
    now: float = 0  # On the monotonic clock.
    exits: tuple[WorkerExit, ...] = ()  # Since the last pass.
    paused: bool = False  # By the operator: no replacement may begin.
    rollout: Rollout | None = None  # The latest.
    silent_apaches: int = 0
    change_refused: bool = False  # In this pass, by an Apache that shows its list.
    # The rest is what memory.py has concluded from earlier passes.
    start_delays: Mapping[str, int] = field(default_factory=dict)  # By worker that fails to start.
    stalled_at: str | None = None  # The place where requests wait in vain on every worker.
    spacing_out: bool = False  # It is too soon to replace another worker that died waiting.

    @property
    def deploying(self) -> bool:
        return self.rollout is not None and self.rollout.stage is not Stage.FINISHED

    @property
    def list_can_change(self) -> bool:
        return self.slots is not None and not self.change_refused

    @property
    def has_free_slot(self) -> bool:
        return any(not slot.active for slot in self.slots or ())

    @cached_property
    def lists(self) -> list[list[Slot]]:
        """The slots of each Apache that answers."""
        return [list(each) for _, each in groupby(self.slots or (), lambda slot: slot.apache)]

    @cached_property
    def size(self) -> int:
        """How many should serve. By name, since a worker and its clone overlap for a moment."""
        return len({worker.name for worker in self.workers if worker.member})

    @property
    def replicas(self) -> int:
        """The size, and those that are stopped or cannot serve."""
        return len({worker.name for worker in self.workers if not worker.on_trial})

    @cached_property
    def in_rotation(self) -> tuple[Worker, ...]:
        return self._listed_in(self.slots or ())

    @cached_property
    def serving(self) -> tuple[Worker, ...]:
        return tuple(worker for worker in self.in_rotation if worker.ready)

    @cached_property
    def is_settled(self) -> bool:
        """Every worker that should serve does on every Apache, as far as there are slots."""
        due = sum(
            w.member or (w.container.state == "created" and not w.barred) for w in self.workers
        )
        return self.slots is not None and all(
            sum(worker.ready for worker in self._listed_in(slots)) >= min(due, len(slots))
            for slots in self.lists
        )

    @property
    def is_short(self) -> bool:
        return len(self.serving) < self.replicas

    @property
    def is_whole(self) -> bool:
        """Every replica serves, and none is dead."""
        return self.is_settled and not self.is_short and not any(w.death for w in self.serving)

    def _listed_in(self, slots: Iterable[Slot]) -> tuple[Worker, ...]:
        active = {(slot.route, slot.address) for slot in slots if slot.active}
        return tuple(w for w in self.workers if (w.id, w.container.address) in active)
