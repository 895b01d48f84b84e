"""What a plan can ask for."""

from dataclasses import dataclass

from jetty_watchdog.pool.model import Death, Slot, Worker


@dataclass(frozen=True)
class Activate:
    """Points a slot at a worker, clears its error state and opens it."""

    slot: Slot
    worker: Worker


@dataclass(frozen=True)
class Deactivate:
    slot: Slot
    why: str


@dataclass(frozen=True)
class Replace:
    worker: Worker
    death: Death
    drain: bool  # A frozen worker would finish nothing, so it is killed at once.


@dataclass(frozen=True)
class Retire:
    """Drains and removes a worker, with no successor."""

    worker: Worker


@dataclass(frozen=True)
class Kill:
    """Ends the drain of a worker that has frozen in it."""

    worker: Worker


@dataclass(frozen=True)
class StartClone:
    """The last step of a replacement that was interrupted."""

    worker: Worker


@dataclass(frozen=True)
class StartNew:
    """Starts a deploy's workers on trial."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class Admit:
    """Lets a deploy's workers have slots."""

    at: float


@dataclass(frozen=True)
class Accept:
    """Makes a deploy's release the current one."""

    workers: tuple[Worker, ...]


@dataclass(frozen=True)
class Reject:
    why: str | Worker  # For a worker that has ended, its exit tells.


@dataclass(frozen=True)
class Finish:
    kept: tuple[Worker, ...] = ()  # Those that were to go, but that the pool cannot spare.
    failure: str | None = None


@dataclass(frozen=True)
class Wait:
    worker: Worker
    why: str
    for_operator: bool = False  # The wait does not end by itself.


ListChange = Activate | Deactivate
WorkerAction = Replace | Retire | Kill | StartClone
DeployStep = StartNew | Admit | Accept | Reject | Finish
Action = ListChange | WorkerAction | DeployStep | Wait
