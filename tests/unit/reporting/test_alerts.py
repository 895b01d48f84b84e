from dataclasses import replace

from harness.values import LOOP, dead, pool, worker
from jetty_watchdog.pool.incident import Incident
from jetty_watchdog.pool.model import Death, Reason
from jetty_watchdog.reporting.alerts import Alerts


def listen():
    events = []
    return Alerts("jetty", lambda event, *_: events.append(event)), events


def incident(death):
    return Incident("run", "id", "w1", "jetty", death, found_at=0)


def test_a_cause_is_told_once_a_day_and_an_intended_replacement_never():
    alerts, events = listen()
    other_line = replace(LOOP, stack=("com.shop.Ledger.add(Ledger.java:89)",))
    for death in (Death.by(LOOP, "a"), Death.by(other_line, "b"), Death(Reason.RECYCLED, "c", "")):
        alerts.incident(incident(death), now=0)
    assert events == ["cause"]
    alerts.incident(incident(Death.by(LOOP, "d")), now=25 * 3600)
    assert events == ["cause"] * 2


def test_an_ordinary_replacement_does_not_count_as_degraded():
    alerts, events = listen()
    short, whole = pool(worker(1), worker(2, "starting")), pool(worker(1), worker(2))
    for now, snapshot in [(0, short), (80, short), (81, whole), (100, short), (189, short)]:
        alerts.see(replace(snapshot, now=now))
    assert events == []
    for now, snapshot in [(190, short), (500, short), (501, pool(worker(1), dead(2)))]:
        alerts.see(replace(snapshot, now=now))
    assert events == ["degraded"]
    for now in (502, 503):
        alerts.see(replace(whole, now=now))
    assert events == ["degraded", "whole"]
