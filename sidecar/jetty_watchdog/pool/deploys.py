"""The next step of a deploy. No old worker goes before Apache has taken up the new ones."""

from collections.abc import Iterator, Sequence, Set

from jetty_watchdog.evidence.messages import Phase
from jetty_watchdog.pool.actions import (
    Accept,
    Action,
    Admit,
    Finish,
    Reject,
    Retire,
    StartNew,
    Wait,
)
from jetty_watchdog.pool.model import Worker
from jetty_watchdog.pool.rollout import Rollout, Stage
from jetty_watchdog.pool.snapshot import Snapshot

DEMO = "demo"  # Its version.
ROTATION_LIMIT = 30  # Seconds, enough for a restart of Apache.


def plan(snapshot: Snapshot, replaced: Set[str]) -> Iterator[Action]:
    """`replaced` names the workers whose replacement begins in this pass."""
    rollout = snapshot.rollout
    if rollout is None or rollout.busy:
        return
    match rollout.stage:
        case Stage.PLANNED:
            yield StartNew(rollout.new)
        case Stage.ON_TRIAL | Stage.ADMITTED:
            yield from _verdict(snapshot, rollout)
        case Stage.ACCEPTED | Stage.REJECTED:
            yield from _retirements(snapshot, rollout, replaced)


def _verdict(snapshot: Snapshot, rollout: Rollout) -> Iterator[Action]:
    """A worker that does not start ends itself at START_LIMIT."""
    new = tuple(worker for worker in snapshot.workers if worker.name in rollout.new)
    if objection := next(_objections(snapshot, rollout, new), None):
        yield Reject(objection)
    elif rollout.stage is Stage.ON_TRIAL:
        if all(worker.phase is Phase.READY and not worker.silent for worker in new):
            yield Admit(snapshot.now)
        yield from (Wait(w, "does not answer. Ctrl-C undoes the deploy.") for w in new if w.silent)
    elif _apache_has_taken_up(snapshot, new):
        yield Accept(new)
    elif snapshot.now - rollout.admitted_at > ROTATION_LIMIT:
        yield Reject(
            f"Apache has not taken up the new workers within {ROTATION_LIMIT}s. To see why, run: "
            "jetty-watchdog doctor."
        )
    elif not snapshot.list_can_change:
        yield from (Wait(worker, "waits for Apache to take it up") for worker in new)


def _objections(
    snapshot: Snapshot, rollout: Rollout, new: Sequence[Worker]
) -> Iterator[str | Worker]:
    if rollout.cancelled:
        yield "The deploy was called off."
    for name in sorted(set(rollout.new) - {worker.name for worker in new}):
        yield f"{name} was removed in the deploy."
    has_an_application = any(w.report and w.report.version != DEMO for w in snapshot.workers)
    for worker in new:
        if worker.stopping or worker.container.state == "paused":
            yield f"{worker.name} was stopped in the deploy."
        elif not worker.running:
            yield worker
        elif worker.fault:
            yield f"{worker.name} could get no traffic: {worker.fault}"
        elif worker.frozen:
            yield f"{worker.name} has stopped answering."
        is_the_demo = worker.report and worker.report.version == DEMO
        if is_the_demo and has_an_application and not rollout.is_rollback:
            yield "WEBAPPS is not set, so this would deploy the demo. Set it."


def _apache_has_taken_up(snapshot: Snapshot, new: Sequence[Worker]) -> bool:
    """In a pool of more than half of the slots, the last ones must wait for the old to go."""
    if not (snapshot.list_can_change and all(worker.ready for worker in new)):
        return False
    return not snapshot.has_free_slot or all(worker in snapshot.serving for worker in new)


def _retirements(snapshot: Snapshot, rollout: Rollout, replaced: Set[str]) -> Iterator[Action]:
    # Those that serve come last, and of them the healthy ones.
    order = sorted(
        (worker for worker in snapshot.workers if worker.name in rollout.outgoing),
        key=lambda w: (not w.container.being_retired, w.running, w.ready, not w.death),
    )
    outgoing = list({worker.name: worker for worker in order}.values())
    # An `up` or `scale` meanwhile may have removed some of those that were to stay.
    surplus = max(0, len({worker.name for worker in snapshot.workers}) - len(rollout.new))
    needed, is_for_now = _still_needed(snapshot, rollout, outgoing, replaced)
    due = [worker for worker in outgoing[:surplus] if worker not in needed]
    for worker in due:
        # One that is being replaced is left to that, and its successor is retired.
        if not (worker.container.being_retired or worker.container.being_replaced):
            yield Retire(worker)
    if needed and is_for_now and not rollout.cancelled:
        yield from (Wait(worker, "serves on until the new workers do") for worker in needed)
    elif not due:
        yield Finish(tuple(outgoing), _shortfall(snapshot, rollout, outgoing, needed))


def _still_needed(
    snapshot: Snapshot, rollout: Rollout, outgoing: Sequence[Worker], replaced: Set[str]
) -> tuple[Sequence[Worker], bool]:
    """The old workers that stand in for new ones, and whether waiting will free them."""
    if rollout.stage is Stage.REJECTED:
        return (), False
    if not snapshot.list_can_change:
        return [worker for worker in outgoing if worker.member], True
    # One that the sidecar has not heard from yet may well be serving.
    listed = [w for w in outgoing if w.member and w in snapshot.in_rotation and not w.silent]
    old = [w for w in outgoing if w.ready and w not in listed] + listed
    new = [worker for worker in snapshot.workers if worker.name in rollout.new and worker.member]
    arrived = {worker.name for worker in new if worker in snapshot.serving} - replaced
    coming = {worker.name for worker in new} - arrived - _failing(snapshot, rollout)
    count = min(len(coming), len(old))
    if not snapshot.has_free_slot and any(w.ready and w.name in coming - replaced for w in new):
        count -= 1
    count = max(count, 0 if arrived else 1)
    return old[::-1][:count], bool(coming)


def _failing(snapshot: Snapshot, rollout: Rollout) -> set[str]:
    """The new workers that will not serve without the operator's help."""
    stuck = {worker.name for worker in snapshot.workers if worker.frozen and snapshot.paused}
    return (stuck | snapshot.start_delays.keys()) & set(rollout.new)


def _shortfall(
    snapshot: Snapshot, rollout: Rollout, kept: Sequence[Worker], needed: Sequence[Worker]
) -> str | None:
    names = ", ".join(worker.name for worker in kept)
    if needed:
        return f"The new workers do not all serve, so {names} stay. Deploy again."
    if kept:
        return f"The pool was resized in a deploy, so {names} stay. Deploy again."
    if failing := ", ".join(sorted(_failing(snapshot, rollout))):
        return f"The new release is in service, but {failing} cannot serve. See the sidecar's log."
    return None
