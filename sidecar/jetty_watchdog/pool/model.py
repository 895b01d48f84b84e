"""A worker, as one pass knows it from the orchestrator, the probe and the database."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from jetty_watchdog.common.config import MAIN_POOL
from jetty_watchdog.evidence.messages import Phase, Report
from jetty_watchdog.evidence.overrun import Overrun

# In seconds without a heartbeat.
SILENT_AFTER = 2
FROZEN_AFTER = 15


class Reason(StrEnum):
    """Why a worker ends. The table `incidents` has it in the column `cause`."""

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


@dataclass(frozen=True)
class Death:
    reason: Reason
    run: str | None
    summary: str
    overrun: Overrun | None = None

    @staticmethod
    def by(overrun: Overrun, run: str) -> "Death":
        return Death(Reason.OVERRUN, run, str(overrun), overrun)


@dataclass(frozen=True)
class Flag:
    """A dead row of the table `workers`."""

    pool: str
    container: str
    death: Death


@dataclass(frozen=True)
class Container:
    """A worker as the orchestrator lists it."""

    id: str  # The short form, which is also its host name and its route.
    name: str  # Its successor has the same.
    state: str  # Docker's, or "scheduled" while it has no process yet.
    address: str | None = None
    pool: str = MAIN_POOL
    image: str = ""  # Its id.
    volumes: frozenset[tuple[str, str]] = frozenset()  # Those that no two pools may share, by path.
    fault: str | None = None  # Why the orchestrator cannot start or end it.
    replaces: str | None = None  # The id of the container that it was cloned from.
    self_replacing: bool = False  # However it ends, another is started in its place.
    marked: bool = False  # A sidecar has begun to replace it. This outlasts that sidecar.
    being_replaced: bool = False  # A thread of this sidecar is replacing or starting it.
    being_retired: bool = False  # A thread of this sidecar is ending it for a deploy.
    terminated: bool = False  # This run has been told to stop.
    is_template: bool = False  # It only holds the image and settings for the next deploy.

    @property
    def is_unstarted_clone(self) -> bool:
        return self.state == "created" and self.replaces is not None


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
class Reading:
    """What the probe has heard from a process that is still there."""

    report: Report | None = None
    silence: int = 0  # Whole seconds since.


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
class Worker:
    container: Container
    reading: Reading = Reading()
    flags: tuple[Death, ...] = ()  # Those of its container in the database, from any run.
    condemned: bool = False  # By the `replace` command.
    on_trial: bool = False  # A deploy has started it, and has not admitted it.
    fault: str | None = None  # What in its set-up keeps it from serving.

    @property
    def id(self) -> str:
        return self.container.id

    @property
    def name(self) -> str:
        return self.container.name

    @property
    def report(self) -> Report | None:
        return self.reading.report

    @property
    def run(self) -> str | None:
        return self.report.run if self.report else None

    @property
    def phase(self) -> Phase | None:
        return self.report.phase if self.report else None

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
        """Any sign counts: events can be missed, and a frozen JVM cannot say so."""
        container = self.container
        return container.terminated or container.being_retired or self.phase is Phase.DRAINING

    @property
    def leaving(self) -> bool:
        """It is on its way out, and a successor will follow."""
        container = self.container
        by_itself = container.self_replacing and self.stopping
        marked = container.marked and not container.being_retired
        return marked or container.being_replaced or by_itself

    @property
    def barred(self) -> bool:
        return self.on_trial or self.fault is not None

    @property
    def ready(self) -> bool:
        """It would serve a request now. A dead worker does, until its turn comes."""
        up = self.running and self.phase is Phase.READY and not self.container.being_retired
        return up and not (self.silent or self.leaving or self.barred)

    @property
    def starting(self) -> bool:
        booting = self.running and self.phase in (None, Phase.STARTING) and not self.stopping
        due = self.container.state in ("restarting", "scheduled")
        return booting or due or self.container.is_unstarted_clone

    @property
    def member(self) -> bool:
        """It counts towards the pool's size: nobody has stopped or paused it."""
        present = self.leaving or self.starting or (self.running and not self.stopping)
        return present and not (self.barred or self.container.being_retired)

    @property
    def death(self) -> Death | None:
        if self.report and self.report.overrun:
            return Death.by(self.report.overrun, self.report.run)
        for flag in self.flags:
            # A flag counts only for the run that raised it. Under a mark, that run may be over.
            if flag.run == self.run or self.container.marked:
                return flag
        if self.condemned:
            return Death(Reason.FLAGGED, self.run, "the operator has asked for its replacement")
        if self.frozen:
            return Death(Reason.FROZEN, self.run, f"its JVM has not answered for {FROZEN_AFTER}s")
        if self.container.marked:
            summary = "its replacement had begun before the sidecar started"
            return Death(Reason.UNKNOWN, self.run, summary)
        return None

    def is_in(self, slot: Slot) -> bool:
        return slot.active and (slot.route, slot.address) == (self.id, self.container.address)
