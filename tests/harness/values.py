"""Snapshots in a few words. Worker 2 is named w2, has the id id2 and the address ip2."""

from jetty_watchdog.evidence.overrun import Overrun
from jetty_watchdog.pool.model import Container, Phase, Reading, Report, Slot, Snapshot, Worker

LOOP = Overrun("GET /report", "r1", 3.0, "RUNNABLE", ("com.shop.Ledger.add(Ledger.java:88)",))


def worker(
    n,
    phase="ready",
    state="running",
    overrun=None,
    requests=0,
    silence=0,
    flags=(),
    in_hand=False,
    **container,
):
    heard = phase and state == "running"
    report = Report(f"run{n}", Phase(phase), requests, overrun) if heard else None
    fields = {"id": f"id{n}", "name": f"w{n}", "state": state, "address": f"ip{n}", **container}
    return Worker(Container(**fields), Reading(report, silence), flags, in_hand)


def dead(n, **more):
    return worker(n, **{"overrun": LOOP, **more})


def slot(n, **changes):
    fields = {"name": f"s{n}", "route": f"id{n}", "address": f"ip{n}", "active": True}
    return Slot(**fields | changes)


def pool(*workers, slots=None, **more):
    """Unless told otherwise, each ready worker is in rotation, and one slot is free."""
    if slots is None:
        slots = [*(slot(w.id.removeprefix("id")) for w in workers if w.ready), Slot("free")]
    return Snapshot(workers, tuple(slots), **more)
