"""Which dead or worn worker is replaced now, and which waits its turn."""

from collections.abc import Iterator

from jetty_watchdog.evidence.messages import Phase
from jetty_watchdog.pool.actions import Action, Kill, Replace, StartClone, Wait
from jetty_watchdog.pool.model import Death, Reason, Worker
from jetty_watchdog.pool.rollout import Stage
from jetty_watchdog.pool.snapshot import Snapshot
from jetty_watchdog.pool.stall import died_waiting


def plan(snapshot: Snapshot) -> Iterator[Action]:
    yield from _of_the_dead(snapshot)
    yield from _of_the_worn(snapshot)


def _of_the_dead(snapshot: Snapshot) -> Iterator[Action]:
    rollout = snapshot.rollout
    # A deploy that is not accepted may yet be undone, so the pool must hold without its workers.
    unproven = rollout.new if rollout and rollout.stage is Stage.ADMITTED else ()
    outgoing = rollout.outgoing if rollout else ()
    workers = [worker for worker in snapshot.workers if worker.name not in unproven]
    ids = {worker.id for worker in workers}
    most_out = max(1, (snapshot.size - len(unproven)) // 2)
    serving = {worker.name for worker in snapshot.serving if worker.name not in unproven}
    # A silent worker is coming too: it answers again, or it is replaced.
    coming = {w.name for w in workers if w.member and (snapshot.has_free_slot or not w.ready)}
    coming -= serving
    # Workers that the operator has added are not out for replacement, if they can be told apart.
    successors = {w.name for w in workers if w.container.replaces or w.container.self_replacing}
    out = coming & (successors | {w.name for w in workers if w.leaving})

    # The frozen first, so that the others' turns take account of them.
    for worker in sorted(workers, key=lambda worker: not worker.frozen):
        container, death, own = worker.container, worker.death, {worker.name}
        draining = container.being_retired or (container.being_replaced and container.marked)
        if draining and worker.frozen:
            yield Kill(worker)
        if container.being_replaced or container.state == "removing" or worker.name in outgoing:
            continue
        if container.is_unstarted_clone and container.replaces not in ids:
            yield StartClone(worker)
        if death is None or not worker.member:  # One that the operator stops is not a member.
            continue

        if snapshot.paused and not worker.leaving:
            why = "is not replaced while replacements are paused"
        elif worker.leaving or worker.frozen:
            why = None  # It serves nobody, so there is nothing to wait for.
        elif not snapshot.list_can_change:
            why = "waits for Apache, which could not take up its successor"
        elif snapshot.spacing_out and _can_sit_out_a_stall(worker):
            why = "keeps serving for now, since replacements have not helped"
        elif len(out - own) >= most_out:
            why = f"waits its turn: at most {most_out} may be out at once"
        elif worker.phase is Phase.READY and not serving - own and coming - own:
            why = "keeps serving until another worker is ready"
        else:
            why = None

        if why:
            yield Wait(worker, why)
        else:
            yield Replace(worker, death, drain=not worker.frozen)
            out, coming, serving = out | own, coming | own, serving - own


def _can_sit_out_a_stall(worker: Worker) -> bool:
    return worker.ready and died_waiting(worker) and not (worker.report and worker.report.strained)


def _of_the_worn(snapshot: Snapshot) -> Iterator[Replace | Wait]:
    """One at a time, and only while nothing else is going on."""
    members = [worker for worker in snapshot.workers if worker.member]
    if snapshot.paused or snapshot.deploying:
        return
    if not (snapshot.is_settled and snapshot.list_can_change):
        return
    if any(worker.death or not worker.ready for worker in members):
        return
    if worn := [(w.report, w) for w in members if w.report and w.report.worn]:
        report, worker = max(worn, key=lambda pair: pair[0].age)
        if len(snapshot.serving) > 1:
            yield Replace(worker, Death(Reason.RECYCLED, report.run, report.worn), drain=True)
        else:
            yield Wait(worker, "is due for recycling, but the only worker. Scale up to allow it.")
