from dataclasses import replace

from harness.values import LOOP, pool, worker
from jetty_watchdog.pool.incident import Incident
from jetty_watchdog.pool.model import Cause
from jetty_watchdog.reporting.alerts import Alerts

INCIDENT = Incident("run", "id", "w1", "jetty", Cause.OVERRUN, "it looped", LOOP, "1", 0, 0)


def listen():
    events = []
    return Alerts(lambda event, *_: events.append(event)), events


def test_a_cause_is_told_once_a_day_and_an_intended_replacement_never():
    alerts, events = listen()
    other_line = replace(LOOP, stack=("com.shop.Ledger.add(Ledger.java:89)",))
    for change in ({}, {"overrun": other_line}, {"cause": Cause.RECYCLED}, {"worker": "w2"}):
        alerts.incident(replace(INCIDENT, **change), now=0)
    assert events == ["cause"]
    alerts.incident(replace(INCIDENT, pool="blog"), now=0)
    alerts.incident(INCIDENT, now=25 * 3600)
    assert events == ["cause"] * 3


def test_an_ordinary_replacement_does_not_count_as_degraded():
    alerts, events = listen()
    short, whole = pool(worker(1), worker(2, "starting")), pool(worker(1), worker(2))
    for now, snapshot in [(0, short), (80, short), (81, whole), (100, short), (189, short)]:
        alerts.see("jetty", snapshot, False, now)
    assert events == []
    for now, snapshot in [(190, short), (500, short), (501, whole), (502, whole)]:
        alerts.see("jetty", snapshot, False, now)
    assert events == ["degraded", "whole"]
