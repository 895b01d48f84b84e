"""Every decision about the pool: a pure function from a snapshot to actions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from jetty_watchdog.pool.model import Cause, Death, Phase, Slot, Snapshot, Worker
from jetty_watchdog.pool.stall import died_waiting


@dataclass(frozen=True)
class Replace:
    worker: Worker
    death: Death
    drain: bool  # A frozen worker would finish nothing, so it is killed at once.


@dataclass(frozen=True)
class Kill:
    """Ends the drain of a worker that has frozen in it."""

    worker: Worker


@dataclass(frozen=True)
class StartClone:
    """The last step of a replacement that was interrupted."""

    worker: Worker


@dataclass(frozen=True)
class Wait:
    worker: Worker
    reason: str
    for_operator: bool = False  # The wait does not end by itself.


@dataclass(frozen=True)
class Activate:
    """Points a slot at a worker, clears its error state and opens it."""

    slot: Slot
    worker: Worker


@dataclass(frozen=True)
class Deactivate:
    slot: Slot
    reason: str


Action = Replace | Kill | StartClone | Wait | Activate | Deactivate


def plan(snapshot: Snapshot, stalled: bool = False) -> list[Action]:
    """`stalled`: it is too soon to replace another worker that died waiting (see stall.py).

    The worker list comes first, so that a slot closes before its worker is told to go.
    """
    replacements = [*_replacements(snapshot, stalled), *_recycling(snapshot)]
    going = {action.worker.id for action in replacements if isinstance(action, Replace)}
    return [*_worker_list(snapshot, going), *replacements]


def _replacements(snapshot: Snapshot, stalled: bool) -> Iterator[Action]:
    workers = snapshot.workers
    ids = {worker.id for worker in workers}
    most_out = max(1, snapshot.size // 2)
    serving = {worker.name for worker in snapshot.in_rotation if worker.ready}
    has_room = any(not slot.active for slot in snapshot.slots or ())
    # A silent worker is coming too: it answers again, or it is replaced.
    coming = {w.name for w in workers if w.member and (has_room or not w.ready)} - serving
    # Workers that the operator has added are not out for replacement. On Swarm nothing tells them.
    successors = {w.name for w in workers if w.container.replaces or w.container.refilled}
    out = coming & (successors | {w.name for w in workers if w.leaving})

    # The frozen first, so that the others' turns take account of them.
    for worker in sorted(workers, key=lambda worker: not worker.frozen):
        container, death, own = worker.container, worker.death, {worker.name}
        if worker.in_hand and container.marked and worker.frozen:
            yield Kill(worker)
        if worker.in_hand or container.state == "removing":
            continue
        if container.state == "created" and container.replaces and container.replaces not in ids:
            yield StartClone(worker)
        if death is None or not worker.member:  # One that the operator stops is not a member.
            continue

        if snapshot.paused and not worker.leaving:
            reason = "is not replaced while replacements are paused"
        elif worker.leaving or worker.frozen:
            reason = None  # It serves nobody, so there is nothing to wait for.
        elif snapshot.slots is None:
            reason = "waits for Apache, which could not take up its successor"
        elif stalled and _can_sit_out_a_stall(worker):
            reason = "keeps serving for now, since replacements have not helped"
        elif len(out - own) >= most_out:
            reason = f"waits its turn: at most {most_out} may be out at once"
        elif worker.phase is Phase.READY and not serving - own and coming - own:
            reason = "keeps serving until another worker is ready"
        else:
            reason = None

        if reason:
            yield Wait(worker, reason)
        else:
            yield Replace(worker, death, drain=not worker.frozen)
            out, coming, serving = out | own, coming | own, serving - own


def _recycling(snapshot: Snapshot) -> Iterator[Replace | Wait]:
    """One at a time, and only while nothing else is going on."""
    members = [worker for worker in snapshot.workers if worker.member]
    if snapshot.paused or snapshot.deploying or not snapshot.whole:
        return
    if any(worker.death or not worker.ready for worker in members):
        return
    worn = [(w.reading.report, w) for w in members if w.reading.report and w.reading.report.worn]
    if worn:
        report, worker = max(worn, key=lambda pair: pair[0].age)
        if len(snapshot.in_rotation) > 1:
            yield Replace(worker, Death(Cause.RECYCLED, report.run, reason=report.worn), drain=True)
        else:
            yield Wait(worker, "is due for recycling, but the only worker. Scale up to allow it.")


def _can_sit_out_a_stall(worker: Worker) -> bool:
    report = worker.reading.report
    return worker.ready and died_waiting(worker) and not (report and report.strained)


def _worker_list(snapshot: Snapshot, going: set[str]) -> Iterator[Activate | Deactivate | Wait]:
    for slots in snapshot.lists:
        yield from _one_list(snapshot, slots, going)
    for worker in snapshot.workers:
        if worker.fault:
            yield Wait(worker, f"gets no traffic: {worker.fault}", for_operator=True)


def _one_list(
    snapshot: Snapshot, slots: Sequence[Slot], going: set[str]
) -> Iterator[Activate | Deactivate | Wait]:
    workers = {worker.id: worker for worker in snapshot.workers}
    unplaced = {w.id: w for w in snapshot.workers if w.ready and w.id not in going}
    free = []

    for slot in slots:
        worker = workers.get(slot.route)
        if worker and worker.id in unplaced:
            # Routes must be unique, so a worker that has had a slot gets the same one again.
            del unplaced[worker.id]
            if slot.failed or not worker.is_in(slot):
                yield Activate(slot, worker)
        elif not slot.active:
            free.append(slot)
        elif reason := _reason_to_close(slot, worker, going):
            yield Deactivate(slot, reason)

    # A new address makes mod_jk close the slot's connections under a lock that all requests need,
    # and each one to a peer that is still there can take 100 ms.
    free.sort(key=lambda slot: (slot.route in workers, slot.connections))
    for worker in unplaced.values():
        if free:
            yield Activate(free.pop(0), worker)
        else:
            reason = f"gets no traffic: at most {len(slots)} workers can serve. Scale down."
            yield Wait(worker, reason, for_operator=not snapshot.deploying)


def _reason_to_close(slot: Slot, worker: Worker | None, going: set[str]) -> str | None:
    if worker is None:
        return "it is gone"
    if worker.leaving or worker.id in going:
        return "it is being replaced"
    if not worker.running:
        return f"it is {worker.container.state}"
    if worker.barred:
        return "it may not serve"
    if not worker.is_in(slot):
        return "its address has changed"
    if worker.silent:
        return "it does not answer"
    if worker.phase is None:
        return None  # Not heard from yet, as when the sidecar has just started.
    return f"it is {worker.phase}"
