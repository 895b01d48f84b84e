"""A pool as the commands, the dashboard and the metrics show it."""

import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from jetty_watchdog.common.config import Pool
from jetty_watchdog.common.types import Json
from jetty_watchdog.pool.model import Snapshot, Worker
from jetty_watchdog.pool.policy import Action, Wait
from jetty_watchdog.pool.quarantine import Entry

STATES = ("serving", "dead", "starting", "on trial", "draining", "silent", "idle", "stopped")
ID_LENGTH = 8


class OverrunCount:
    """All overruns on a worker count under the kind of its first, the only one with evidence."""

    def __init__(self) -> None:
        self.by_kind: Counter[str] = Counter()
        self._by_run: dict[str, int] = {}

    def see(self, snapshot: Snapshot) -> None:
        before, self._by_run = self._by_run, {}
        for report in (worker.reading.report for worker in snapshot.workers):
            if report and report.overrun:
                count = self._by_run[report.run] = max(1, report.overruns)
                kind = report.overrun.diagnosis.kind.value
                self.by_kind[kind] += max(0, count - before.get(report.run, 0))


def of_pool(
    pool: Pool,
    snapshot: Snapshot,
    actions: Sequence[Action],
    quarantine: Iterable[Entry],
    overruns: Mapping[str, int],
    failing_to_start: Container[str],
    now: float,
) -> Json:
    serving = {worker.id for worker in snapshot.in_rotation if worker.ready}
    workers = [_of_worker(worker, worker.id in serving) for worker in snapshot.workers]
    names = {worker.name for worker in snapshot.workers if not worker.on_trial}
    reports = [worker.reading.report for worker in snapshot.workers if worker.reading.report]
    return {
        "name": pool.name,
        "route": pool.route,
        "size": snapshot.size,
        "serving": len(serving),
        "whole": snapshot.whole and all(w["state"] in ("serving", "on trial") for w in workers),
        "size_after_up": None if snapshot.deploying else _if_other(pool.size_at_up, len(names)),
        "limit": reports[0].limit if reports else None,
        "rules": reports[0].rules if reports else (),
        "workers": workers,
        "waiting": list(dict.fromkeys(_waits(snapshot, actions, failing_to_start))),
        "overruns": dict(overruns),
        "quarantine": [
            {
                "id": entry.key[:ID_LENGTH],
                "request": entry.request,
                "overruns": entry.strikes,
                "trial_in": max(0, math.ceil(entry.due - now)),
            }
            for entry in sorted(quarantine, key=lambda entry: -entry.due)
            if entry.pause
        ],
    }


def _if_other(configured: int | None, live: int) -> int | None:
    return None if configured == live else configured


def _of_worker(worker: Worker, in_rotation: bool) -> Json:
    report = worker.reading.report
    return {
        "name": worker.name,
        "id": worker.id,
        "state": _state(worker, in_rotation),
        "in_rotation": in_rotation,
        "phase": worker.phase,
        "fault": worker.fault,
        "run": report and report.run,
        "age": report and report.age,
        "requests": report and report.requests,
        "served": report and report.served,
        "version": report and report.version,
    }


def _state(worker: Worker, in_rotation: bool) -> str:
    if in_rotation:
        return "dead" if worker.death else "serving"
    if worker.on_trial:
        return "on trial"
    if worker.starting:
        return "starting"
    if worker.leaving or (worker.running and worker.stopping):
        return "draining"
    if worker.running:
        return "silent" if worker.silent else "idle"
    return "stopped"


def _waits(
    snapshot: Snapshot, actions: Sequence[Action], failing_to_start: Container[str]
) -> Iterator[str]:
    if snapshot.slots is None:
        yield "Apache does not answer, so its worker list cannot change"
    elif snapshot.silent_apaches:
        yield f"{snapshot.silent_apaches} of the Apaches cannot be given the worker list"
    if snapshot.deploying:
        yield "A deploy is under way"
    for action in actions:
        if isinstance(action, Wait):
            yield f"{action.worker.name} {action.reason}"
    for worker in snapshot.workers:
        report = worker.reading.report
        if worker.container.state == "restarting" or (
            worker.starting and worker.name in failing_to_start
        ):
            yield f"{worker.name} has ended, and Docker will restart it"
        elif worker.starting:
            yield f"{worker.name} is starting"
        elif report and worker.stopping:
            yield f"{worker.name} is finishing its requests: {report.requests} left"
