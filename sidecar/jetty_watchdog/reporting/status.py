"""The status document, which the commands, the dashboard and the metrics show."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from jetty_watchdog.common.config import Pool
from jetty_watchdog.evidence.messages import Phase
from jetty_watchdog.pool.actions import Action, Wait
from jetty_watchdog.pool.model import Worker
from jetty_watchdog.pool.quarantine import Quarantined
from jetty_watchdog.pool.snapshot import Snapshot

ID_LENGTH = 8
MOST_RUNS = 1000


class State(StrEnum):
    SERVING = "serving"
    DEAD = "dead"
    STARTING = "starting"
    ON_TRIAL = "on trial"
    DRAINING = "draining"
    SILENT = "silent"
    IDLE = "idle"
    STOPPED = "stopped"


@dataclass(frozen=True)
class WorkerStatus:
    name: str
    id: str
    state: State
    in_rotation: bool
    phase: Phase | None
    fault: str | None
    run: str | None
    age: int | None
    requests: int | None
    served: int | None
    version: str | None


@dataclass(frozen=True)
class RefusedRequest:
    id: str
    request: str
    overruns: int
    trial_in: int


@dataclass(frozen=True)
class PoolStatus:
    name: str
    route: str
    size: int
    serving: int
    whole: bool
    size_after_up: int | None  # If it is another than now.
    limit: float | None
    rules: tuple[str, ...]
    workers: tuple[WorkerStatus, ...]
    waiting: tuple[str, ...]  # For people.
    overruns: dict[str, int]  # By kind.
    quarantine: tuple[RefusedRequest, ...]


@dataclass(frozen=True)
class Status:
    project: str
    paused: bool
    pools: tuple[PoolStatus, ...]


class OverrunCount:
    """All overruns on a worker count under the kind of its first, the only one with evidence."""

    def __init__(self) -> None:
        self.by_kind: Counter[str] = Counter()
        self._by_run: dict[str, int] = {}

    def see(self, snapshot: Snapshot) -> None:
        last_reports = [each.report for each in snapshot.exits if each.report]
        for report in (*last_reports, *(worker.report for worker in snapshot.workers)):
            if report and report.overrun:
                known = self._by_run.pop(report.run, 0)
                count = self._by_run[report.run] = max(1, report.overruns, known)
                self.by_kind[report.overrun.diagnosis.kind.value] += count - known
        while len(self._by_run) > MOST_RUNS:
            del self._by_run[next(iter(self._by_run))]


def of_pool(
    pool: Pool,
    snapshot: Snapshot,
    actions: Sequence[Action],
    quarantine: Iterable[Quarantined],
    overruns: OverrunCount,
) -> PoolStatus:
    serving = {worker.id for worker in snapshot.serving}
    report = next((worker.report for worker in snapshot.workers if worker.report), None)
    keeps_its_size = snapshot.deploying or pool.size_at_up == snapshot.replicas
    return PoolStatus(
        name=pool.name,
        route=pool.route,
        size=snapshot.size,
        serving=len(serving),
        whole=snapshot.is_whole,
        size_after_up=None if keeps_its_size else pool.size_at_up,
        limit=report.limit if report else None,
        rules=report.rules if report else (),
        workers=tuple(_of_worker(worker, worker.id in serving) for worker in snapshot.workers),
        waiting=tuple(dict.fromkeys(_waits(snapshot, actions))),
        overruns=dict(overruns.by_kind),
        quarantine=tuple(
            RefusedRequest(
                each.entry.key[:ID_LENGTH],
                each.entry.request,
                overruns=each.entry.strikes,
                trial_in=max(0, math.ceil(each.due - snapshot.now)),
            )
            for each in sorted(quarantine, key=lambda each: -each.due)
            if each.entry.duration
        ),
    )


def _of_worker(worker: Worker, is_serving: bool) -> WorkerStatus:
    report = worker.report
    return WorkerStatus(
        name=worker.name,
        id=worker.id,
        state=_state(worker, is_serving),
        in_rotation=is_serving,
        phase=worker.phase,
        fault=worker.fault,
        run=worker.run,
        age=report.age if report else None,
        requests=report.requests if report else None,
        served=report.served if report else None,
        version=report.version if report else None,
    )


def _state(worker: Worker, is_serving: bool) -> State:
    if is_serving:
        return State.DEAD if worker.death else State.SERVING
    if worker.on_trial:
        return State.ON_TRIAL
    if worker.starting:
        return State.STARTING
    if worker.leaving or (worker.running and worker.stopping):
        return State.DRAINING
    if worker.running:
        return State.SILENT if worker.silent else State.IDLE
    return State.STOPPED


def _waits(snapshot: Snapshot, actions: Sequence[Action]) -> Iterator[str]:
    if snapshot.slots is None:
        yield "Apache does not answer, so its worker list cannot change"
    elif snapshot.change_refused:
        yield "Apache refuses a change to its worker list"
    elif snapshot.silent_apaches:
        yield f"{snapshot.silent_apaches} of the Apaches cannot be given the worker list"
    if snapshot.deploying:
        yield "A deploy is under way"
    yield from waits_of(snapshot.workers, snapshot, actions)


def waits_of(
    workers: Sequence[Worker], snapshot: Snapshot, actions: Sequence[Action]
) -> Iterator[str]:
    ids = {worker.id for worker in workers}
    for action in actions:
        if isinstance(action, Wait) and action.worker.id in ids:
            yield f"{action.worker.name} {action.why}"
    for worker in workers:
        fails_to_start = worker.starting and worker.name in snapshot.start_delays
        if worker.container.state == "restarting" or fails_to_start:
            yield f"{worker.name} has ended, and Docker will restart it"
        elif worker.starting:
            yield f"{worker.name} is starting"
        elif worker.report and worker.stopping:
            yield f"{worker.name} is finishing its requests: {worker.report.requests} left"
