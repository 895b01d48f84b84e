"""What a series of passes leaves in the log, in the database and in the alerts."""

from dataclasses import replace

import msgspec
import pytest
from loguru import logger

from harness.simulation.sidecar import POOL
from harness.values import LOOP, dead, exit_of, pool, report, worker
from jetty_watchdog.evidence.messages import QuarantineEntry
from jetty_watchdog.pool.model import Death, Reason
from jetty_watchdog.pool.policy import plan
from jetty_watchdog.pool.quarantine import Quarantined
from jetty_watchdog.reporting.reporter import Reporter

JETTY = "2027-01-01 12:00:00.000:WARN :oejs.Response:qtp1-2:"
IS_DEAD = f"w2 is dead: GET /report ran past its 3s limit, busy at {LOOP.stack[0]}"


class Listener:
    def __init__(self):
        self.incidents, self.incident_ids, self.lines, self.alerts = {}, {}, [], []
        self.reporter = Reporter("jetty", self, lambda event, *_: self.alerts.append(event), 0)

    def add_incident(self, incident):
        self.incidents[incident.run], self.incident_ids[incident.run] = incident, 17

    def hears(self, *workers, exits=(), quarantine=frozenset(), **more):
        self.lines.clear()
        snapshot = pool(*workers, exits=exits, **more)
        self.status = self.reporter.report(POOL, snapshot, plan(snapshot), [], quarantine)
        return self.lines


@pytest.fixture
def log():
    listener = Listener()
    handler = logger.add(lambda message: listener.lines.append(message.record["message"]))
    listener.hears(worker(1), worker(2))
    yield listener
    logger.remove(handler)


def test_an_idle_pool_logs_nothing(log):
    assert log.hears(worker(1), worker(2, requests=9)) == []


@pytest.mark.parametrize(
    ("status", "lost"),
    [(0, "no request lost"), (137, "losing what was in flight: 1 request at its last heartbeat")],
)
def test_a_replacement_says_what_it_cost(log, status, lost):
    assert log.hears(worker(1), dead(2, requests=4), now=10) == [
        IS_DEAD,
        "w2 is out of rotation, finishing 4 requests (1 of 2 serving)",
    ]
    leaving = dead(2, phase="draining", requests=1, marked=True, being_replaced=True)
    assert log.hears(worker(1), leaving, now=10.1) == []
    successor = {"name": "w2", "replaces": "id2"}
    output = f"{JETTY} /a;jsessionid=HUSH?b=HUSH&c=HUSH x=1\n/own?a=1"
    ended = exit_of(2, status, log=output, report=leaving.report)
    assert log.hears(worker(1), worker(3, None, **successor), exits=[ended], now=10.5) == []
    assert log.hears(worker(1), worker(3, **successor), now=11.3) == [
        f"w2 replaced in 1.3s, {lost} (2 of 2 serving) · incident 17"
    ]
    assert log.incidents["run2"].log == f"{JETTY} /a;jsessionid=…?b=…&c=… x=1\n/own?a=1"
    assert [offset for offset, _ in log.incidents["run2"].timeline] == [0, 0, 0.5, 1.3]
    assert (log.alerts, log.status.overruns) == (["cause"], {"loop": 1})


def test_an_overrun_that_waits_its_turn_is_an_incident_with_its_worker_s_name(log):
    log.hears(worker(1), dead(2), paused=True)
    incident = log.incidents["run2"]
    assert (incident.worker, incident.kind, log.alerts) == ("w2", "loop", ["cause"])


def test_a_freeze_that_passes_in_a_pause_is_no_incident(log):
    log.hears(worker(1), worker(2, silence=99), paused=True)
    assert log.hears(worker(1), worker(2), paused=True, now=1) == [
        "w2 is in rotation (2 of 2 serving)"
    ]
    assert log.incidents == {}


@pytest.mark.parametrize("seen_by_a_pass", [True, False])
def test_an_overrun_on_a_worker_that_is_scaled_away_is_counted(log, seen_by_a_pass):
    draining, lines = dead(2, phase="draining", terminated=True), []
    if seen_by_a_pass:
        lines += log.hears(worker(1), draining, now=1)
        lines += log.hears(worker(1), now=2)
    lines += log.hears(worker(1), exits=[exit_of(2, log="bye", report=draining.report)], now=3)
    assert lines == [IS_DEAD]
    [incident] = log.incidents.values()
    assert (incident.worker, incident.kind, incident.lost, incident.log) == ("w2", "loop", 0, "bye")
    assert log.status.overruns == {"loop": 1}


def test_a_dead_worker_that_crashes_before_its_turn_is_one_incident(log):
    log.hears(worker(1), waiting := dead(2), paused=True)
    crash = exit_of(2, 137, unasked=True, report=waiting.report)
    log.hears(worker(1), worker(2, state="restarting"), exits=[crash], now=1)
    assert log.hears(worker(1), worker(2, run="next"), now=2)[0].startswith("w2 restarted in 2.0s")
    [incident] = log.incidents.values()
    assert incident.kind == "loop"
    assert (1, "its process was ended by signal 9") in incident.timeline


def test_a_recycling_that_another_sidecar_began_stays_one(log):
    flag = Death(Reason.RECYCLED, "run2", "it is old")
    assert log.hears(worker(1), worker(2, "draining", marked=True, flags=(flag,)))[0] == (
        "w2 is recycled: it is old"
    )
    assert log.incidents["run2"].kind == "recycled"


def test_a_quarantine_is_told_when_it_changes_and_not_again_by_the_next_sidecar(log):
    old = QuarantineEntry("old", 1, "GET /old", strikes=1, duration=30, due_in=10, retrying=False)
    new, lines = {"key": "new", "request": "GET /new", "due_in": 31}, []
    for change in (new, new | {"retrying": True}, new | {"duration": 0}):
        changes = {}, change, change | {"key": "another client"}
        known = frozenset(Quarantined(msgspec.structs.replace(old, **each), 0) for each in changes)
        lines += log.hears(worker(1), worker(2), quarantine=known, now=5)
    assert lines == [
        "GET /new is in quarantine for 30s for its client",
        "GET /new is out of quarantine",
    ]


def test_a_start_that_takes_very_long_is_mentioned_once(log):
    workers = worker(1), worker(2, "starting")
    assert [len(log.hears(*workers, now=now)) for now in (0, 299, 300, 900)] == [0, 0, 1, 0]


def test_a_crash_is_an_incident_but_a_failed_start_is_one_line(log):
    down = worker(1), worker(2, state="restarting")
    crash = exit_of(2, 137, unasked=True, report=report(2))
    assert log.hears(*down, exits=[crash]) == [
        "w2 has ended, and Docker restarts it: its process was ended by signal 9"
    ]
    failure = replace(crash, status=78, log="noise\njetty-watchdog: No ledger.\n", report=None)
    assert log.hears(*down, exits=[failure]) == [
        "w2 cannot start, and Docker keeps trying: No ledger."
    ]
    assert log.hears(*down, exits=[failure]) == []
    assert [incident.kind for incident in log.incidents.values()] == ["killed"]
