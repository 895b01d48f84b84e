"""Which of mod_jk's slots open and close."""

from collections.abc import Iterator, Mapping, Sequence

from jetty_watchdog.pool.actions import Action, Activate, Deactivate, Replace, Retire, Wait
from jetty_watchdog.pool.model import Slot, Worker
from jetty_watchdog.pool.snapshot import Snapshot

Going = Mapping[str, Replace | Retire]  # By worker's id, what this pass does to it.


def plan(snapshot: Snapshot, going: Going) -> Iterator[Action]:
    for slots in snapshot.lists:
        yield from _of_one_apache(snapshot, slots, going)
    for worker in snapshot.workers:
        if worker.fault:
            yield Wait(worker, f"gets no traffic: {worker.fault}", for_operator=True)


def _of_one_apache(snapshot: Snapshot, slots: Sequence[Slot], going: Going) -> Iterator[Action]:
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
        elif why := _why_close(slot, worker, going):
            yield Deactivate(slot, why)

    # A new address makes mod_jk close the slot's connections under a lock that all requests need,
    # and each one to a peer that is still there can take 100 ms.
    free.sort(key=lambda slot: (slot.route in workers, slot.connections))
    for worker in unplaced.values():
        if free:
            yield Activate(free.pop(0), worker)
        elif not snapshot.deploying:  # In a deploy, the old workers make room.
            why = f"gets no traffic: at most {len(slots)} workers can serve. Scale down."
            yield Wait(worker, why, for_operator=True)


def _why_close(slot: Slot, worker: Worker | None, going: Going) -> str | None:
    if worker is None:
        return "it is gone"
    if worker.container.being_retired or isinstance(going.get(worker.id), Retire):
        return "a deploy retires it"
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
