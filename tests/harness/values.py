"""Snapshots in a few words. Worker 2 is named w2, has the id id2 and the address ip2."""

from dataclasses import fields

from jetty_watchdog.evidence.messages import Phase, Report
from jetty_watchdog.evidence.overrun import Overrun, Standing
from jetty_watchdog.pool import actions, policy
from jetty_watchdog.pool.exits import WorkerExit
from jetty_watchdog.pool.model import Container, Reading, Slot, Worker
from jetty_watchdog.pool.snapshot import Snapshot

LEDGER = ("com.shop.Ledger.add(Ledger.java:88)",)
LOOP = Overrun("GET /report", "r1", 3.0, "RUNNABLE", LEDGER, True, (), (), Standing.WARM)
QUIET = {
    **{"requests": 0, "overruns": 0, "runaway_share": 0, "worn": "", "version": "1"},
    **{"age": 0, "served": 0, "limit": 3, "rules": ()},
}


def report(n, phase="ready", **changes):
    return Report(
        **{"container": f"id{n}", "run": f"run{n}", "phase": Phase(phase)} | QUIET | changes
    )


def worker(n, phase="ready", state="running", silence=0, **changes):
    """Each change goes to the report, the container or the worker, whichever has that field."""

    def of(shape):
        return {f.name: changes.pop(f.name) for f in fields(shape) if f.name in changes}

    own, said = of(Worker), of(Report)
    container = {"id": f"id{n}", "name": f"w{n}", "state": state, "address": f"ip{n}"} | changes
    heard = report(n, phase, **said) if phase and state == "running" else None
    return Worker(Container(**container), Reading(heard, silence), **own)


def dead(n, **more):
    return worker(n, **{"overrun": LOOP, **more})


def exit_of(n, status=0, **more):
    return WorkerExit("jetty", f"id{n}", f"w{n}", status, **more)


def slot(n, **changes):
    return Slot(
        **{"name": f"s{n}", "route": f"id{n}", "address": f"ip{n}", "active": True} | changes
    )


def pool(*workers, slots=None, **more):
    """Unless told otherwise, each ready worker is in rotation, and one slot is free."""
    if slots is None:
        slots = [*(slot(w.id.removeprefix("id")) for w in workers if w.ready), Slot("free")]
    return Snapshot(workers, tuple(slots), **more)


def planned(snapshot):
    """The plan, an action to a line."""

    def line(action):
        match action:
            case actions.Replace(w, death, drain):
                return f"{'drain' if drain else 'kill'} {w.name}: {death.reason}"
            case actions.Retire(w):
                return f"retire {w.name}"
            case actions.Kill(w):
                return f"end the drain of {w.name}"
            case actions.StartClone(w):
                return f"start {w.name}"
            case actions.Wait(w, why):
                return f"{w.name} {why}"
            case actions.Activate(s, w):
                return f"open {s.name} for {w.name}"
            case actions.Deactivate(s, why):
                return f"close {s.name}: {why}"
            case actions.StartNew(names):
                return f"start {', '.join(names)} on trial"
            case actions.Reject(why):
                return f"reject: {f'{why.name} has ended' if isinstance(why, Worker) else why}"
            case actions.Finish(_, failure) if failure:
                return f"finish: {failure}"
        return type(action).__name__.lower()

    return [line(action) for action in policy.plan(snapshot)]


def replaced(snapshot):
    return [each.worker.name for each in policy.plan(snapshot) if isinstance(each, actions.Replace)]
