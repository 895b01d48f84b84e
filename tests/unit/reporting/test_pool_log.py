from dataclasses import replace

import pytest
from loguru import logger

from harness.values import dead, pool, worker
from jetty_watchdog.pool.exits import Ending
from jetty_watchdog.pool.policy import plan
from jetty_watchdog.pool.quarantine import Entry
from jetty_watchdog.reporting.incidents import Casebook
from jetty_watchdog.reporting.pool_log import Story

JETTY = "2027-01-01 12:00:00.000:WARN :oejs.Response:qtp1-2:"


class Listener:
    def __init__(self):
        self.incidents = {}
        self.lines = []
        self.last_heard = {}
        self.casebook = Casebook(self, self.last_heard)
        self.story = Story(self.casebook, began_at=0)

    def record(self, incident):
        self.incidents[incident.run] = incident

    def number(self, run):
        return 17

    def hears(self, snapshot, *endings, now=0):
        self.lines.clear()
        self.last_heard |= {w.id: w.reading.report for w in snapshot.workers if w.reading.report}
        self.story.tell(snapshot, plan(snapshot), endings, now)
        return self.lines


@pytest.fixture
def log():
    listener = Listener()
    handler = logger.add(lambda message: listener.lines.append(message.record["message"]))
    listener.hears(pool(worker(1), worker(2)))
    yield listener
    logger.remove(handler)


def test_an_idle_pool_logs_nothing(log):
    assert log.hears(pool(worker(1), worker(2, requests=9))) == []


@pytest.mark.parametrize(
    ("status", "lost"),
    [(0, "no request lost"), (137, "losing what was in flight: 1 request at its last heartbeat")],
)
def test_a_replacement_says_what_it_cost(log, status, lost):
    assert log.hears(pool(worker(1), dead(2, requests=4)), now=10) == [
        "w2 is dead: GET /report ran past its 3s limit, "
        "busy at com.shop.Ledger.add(Ledger.java:88)",
        "w2 is out of rotation, finishing 4 requests (1 of 2 serving)",
    ]
    leaving = dead(2, phase="draining", requests=1, marked=True, in_hand=True)
    assert log.hears(pool(worker(1), leaving)) == []
    successor = {"name": "w2", "replaces": "id2"}
    ending = Ending("id2", "w2", status, f"{JETTY} /a;jsessionid=HUSH?b=HUSH&c=HUSH x=1\n/own?a=1")
    assert log.hears(pool(worker(1), worker(3, None, **successor)), ending, now=10.5) == []
    assert log.hears(pool(worker(1), worker(3, **successor)), now=11.3) == [
        f"w2 replaced in 1.3s, {lost} (2 of 2 serving) · incident 17"
    ]
    assert log.incidents["run2"].log == f"{JETTY} /a;jsessionid=…?b=…&c=… x=1\n/own?a=1"
    assert [offset for offset, _ in log.incidents["run2"].timeline] == [0, 0, 0.5, 1.3]


def test_a_quarantine_is_told_when_it_changes_and_not_again_by_the_next_sidecar(log):
    old = Entry("old", 1, "GET /old", strikes=1, pause=30, due=10, on_trial=False)
    new = replace(old, key="new", request="GET /new", due=31)
    log.lines.clear()
    for entry in (new, replace(new, on_trial=True), replace(new, pause=0)):
        log.story.quarantine(frozenset({old, entry, replace(entry, key="another client")}), 5)
    assert log.lines == [
        "GET /new is in quarantine for 30s for its client",
        "GET /new is out of quarantine",
    ]


def test_a_start_that_takes_very_long_is_mentioned_once(log):
    snapshot = pool(worker(1), worker(2, "starting"))
    assert [len(log.hears(snapshot, now=now)) for now in (0, 299, 300, 900)] == [0, 0, 1, 0]


def test_a_crash_is_an_incident_but_a_failed_start_is_one_line(log):
    down = pool(worker(1), worker(2, state="restarting"))
    crash = Ending("id2", "w2", 137, "", unasked=True)
    assert log.hears(down, crash) == [
        "w2 has ended, and Docker restarts it: its process was ended by signal 9"
    ]
    failure = replace(crash, status=78, log="noise\njetty-watchdog: No ledger.\n")
    assert log.hears(down, failure) == ["w2 cannot start, and Docker keeps trying: No ledger."]
    assert log.hears(down, failure) == []
    assert [incident.cause for incident in log.incidents.values()] == ["killed"]


def test_the_pause_before_a_start_doubles_with_each_failure_until_one_works(log):
    down = pool(worker(1), worker(3, state="restarting"))
    pauses = []
    for _ in range(8):
        log.hears(down, Ending("id3", "w3", 78, "", unasked=True))
        pauses.append(log.casebook.pauses["w3"])
    assert pauses == [1, 2, 4, 8, 16, 32, 60, 60]
    log.hears(pool(worker(1), worker(3)))
    assert log.casebook.pauses == {}
