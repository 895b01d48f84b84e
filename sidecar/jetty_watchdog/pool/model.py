"""What one pass knows about the pool. All of it is frozen, and none of it does I/O."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

from jetty_watchdog.common.config import MAIN_POOL
from jetty_watchdog.evidence.overrun import Overrun

MARK = ".dead"

# In seconds without a heartbeat.
SILENT_AFTER = 2
FROZEN_AFTER = 15


class Phase(StrEnum):
    STARTING = "starting"
    READY = "ready"
    DRAINING = "draining"


class Cause(StrEnum):
    OVERRUN = "overrun"
    FLAGGED = "flagged"
    FROZEN = "frozen"
    RECYCLED = "recycled"
    UNKNOWN = "unknown"
    OUT_OF_MEMORY = "out of memory"
    OOM_KILLED = "oom killed"
    KILLED = "killed"
    EXITED = "exited"
    NODE_LOST = "node lost"


REASONS = {
    Cause.FLAGGED: "its status was set to dead in the database",
    Cause.FROZEN: f"its JVM has not answered for {FROZEN_AFTER}s",
    Cause.UNKNOWN: "its replacement had begun before the sidecar started",
}


@dataclass(frozen=True)
class Container:
    """A worker as Docker lists it."""

    id: str  # The short form, which is also its host name and its route.
    name: str  # Without the mark.
    state: str  # Docker's, or "scheduled" for a Swarm task that has no process yet.
    address: str | None = None
    marked: bool = False  # The sidecar has begun to replace it.
    replaces: str | None = None  # The id of the container that it was cloned from.
    pool: str = MAIN_POOL
    volumes: frozenset[tuple[str, str]] = frozenset()  # Those that no two pools may share, by path.
    refilled: bool = False  # Swarm starts another in its place, however it ends.
    fault: str | None = None  # Why Swarm cannot start it.

    @property
    def name_in_docker(self) -> str:
        return self.name + MARK if self.marked else self.name

    @property
    def is_only_created(self) -> bool:
        """By Compose, for an `up` that is under way or as the model for a deploy."""
        return self.state == "created" and self.replaces is None

    @property
    def is_in_a_swap(self) -> bool:
        return self.marked or (self.state == "created" and self.replaces is not None)


def fault_of(container: Container, all_workers: Iterable[Container]) -> str | None:
    """`extends` hands a new pool the main one's volumes, unless it names its own."""
    for other in all_workers if container.pool != MAIN_POOL else ():
        if other.pool != container.pool and (shared := container.volumes & other.volumes):
            path = min(shared)[0]
            return (
                f"it shares {path} with the pool {other.pool}. Give it a volume of its own there."
            )
    return container.fault


@dataclass(frozen=True)
class Report:
    """A worker as it describes itself to the probe."""

    run: str
    phase: Phase
    requests: int = 0  # Open requests, runaways aside.
    overrun: Overrun | None = None  # The first.
    overruns: int = 0
    runaway_share: float = 0  # Of its threads. At a half, the worker exits on its own.
    worn: str = ""  # Why it is due for recycling.
    version: str = ""
    age: int = 0
    served: int = 0
    limit: float = 0
    rules: tuple[str, ...] = ()  # Of TIME_LIMITS.

    @property
    def strained(self) -> bool:
        return self.runaway_share >= 0.25


@dataclass(frozen=True)
class Reading:
    """What the probe has heard from a process that is still there."""

    report: Report | None = None
    silence: int = 0  # Whole seconds since.


@dataclass(frozen=True)
class Row:
    """A worker as the table `workers` has it."""

    run: str
    container: str
    name: str | None
    status: str
    overrun: Overrun | None = None
    pool: str = MAIN_POOL


@dataclass(frozen=True)
class Slot:
    """A place in mod_jk's list."""

    name: str
    route: str = ""
    address: str | None = None
    active: bool = False
    failed: bool = False
    connections: int = 0
    apache: str = ""  # Each has a list of its own.


@dataclass(frozen=True)
class Death:
    cause: Cause
    run: str | None
    overrun: Overrun | None = None
    reason: str = ""  # Where neither the cause nor the overrun says it all.

    def __str__(self) -> str:
        return self.reason or str(self.overrun or REASONS[self.cause])


@dataclass(frozen=True)
class Worker:
    container: Container
    reading: Reading = Reading()
    flags: tuple[Row, ...] = ()  # Its container's dead rows, from any run.
    in_hand: bool = False  # One of the sidecar's threads is replacing or starting it.
    terminated: bool = False  # Docker has sent this run a SIGTERM.
    condemned: bool = False  # By the `replace` command.
    on_trial: bool = False  # A deploy has started it, and has not accepted it yet.
    fault: str | None = None  # What in its set-up keeps it from serving.

    @property
    def id(self) -> str:
        return self.container.id

    @property
    def name(self) -> str:
        return self.container.name

    @property
    def phase(self) -> Phase | None:
        return self.reading.report.phase if self.reading.report else None

    @property
    def running(self) -> bool:
        return self.container.state == "running"

    @property
    def silent(self) -> bool:
        return self.reading.silence >= SILENT_AFTER

    @property
    def frozen(self) -> bool:
        return self.reading.silence >= FROZEN_AFTER

    @property
    def stopping(self) -> bool:
        """Either sign counts: events can be missed, and a frozen JVM cannot say so."""
        return self.terminated or self.phase is Phase.DRAINING

    @property
    def leaving(self) -> bool:
        """A task can bear no mark, so it is by its drain that the next sidecar knows."""
        return self.container.marked or self.in_hand or (self.container.refilled and self.stopping)

    @property
    def barred(self) -> bool:
        return self.on_trial or self.fault is not None

    @property
    def ready(self) -> bool:
        """It would serve a request now. A dead worker does, until its turn comes."""
        up = self.running and self.phase is Phase.READY
        return up and not (self.silent or self.leaving or self.barred)

    @property
    def starting(self) -> bool:
        if self.container.state == "created":
            return self.container.replaces is not None
        booting = self.running and self.phase in (None, Phase.STARTING) and not self.stopping
        return booting or self.container.state in ("restarting", "scheduled")

    @property
    def member(self) -> bool:
        """It counts towards the pool's size: the operator has not stopped or paused it."""
        present = self.leaving or self.starting or (self.running and not self.stopping)
        return present and not self.barred

    @property
    def death(self) -> Death | None:
        report = self.reading.report
        run = report.run if report else None
        if report and report.overrun:
            return Death(Cause.OVERRUN, run, report.overrun)
        for flag in self.flags:
            # A flag counts only for the run that raised it. Under a mark, that run may be over.
            if flag.run == run or self.container.marked:
                return Death(
                    Cause.OVERRUN if flag.overrun else Cause.FLAGGED, flag.run, flag.overrun
                )
        if self.condemned:
            return Death(Cause.FLAGGED, run, reason="the operator has asked for its replacement")
        if self.frozen:
            return Death(Cause.FROZEN, run)
        return Death(Cause.UNKNOWN, run) if self.container.marked else None

    def is_in(self, slot: Slot) -> bool:
        return slot.active and (slot.route, slot.address) == (self.id, self.container.address)


@dataclass(frozen=True)
class Snapshot:
    workers: tuple[Worker, ...]
    slots: tuple[Slot, ...] | None  # None while no Apache answers.
    paused: bool = False  # By the operator: no replacement may begin.
    deploying: bool = False
    silent_apaches: int = 0

    @property
    def lists(self) -> list[list[Slot]]:
        """The slots of each Apache that answers."""
        return [list(each) for _, each in groupby(self.slots or (), lambda slot: slot.apache)]

    @property
    def size(self) -> int:
        """By name, since a worker and its clone stand side by side for a moment."""
        return len({worker.name for worker in self.workers if worker.member})

    @property
    def in_rotation(self) -> tuple[Worker, ...]:
        return self._listed_in(self.slots or ())

    def _listed_in(self, slots: Iterable[Slot]) -> tuple[Worker, ...]:
        active = {(slot.route, slot.address) for slot in slots if slot.active}
        return tuple(w for w in self.workers if (w.id, w.container.address) in active)

    @property
    def whole(self) -> bool:
        """Every worker that should serve does, as far as there are slots."""
        if self.slots is None:
            return False
        due = sum(
            w.member or (w.container.state == "created" and not w.barred) for w in self.workers
        )
        return all(
            sum(worker.ready for worker in self._listed_in(slots)) >= min(due, len(slots))
            for slots in self.lists
        )
