"""The operator has asked for w1's replacement."""

from dataclasses import replace

import pytest

from harness.values import dead, pool, slot, worker
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.pool.policy import plan
from jetty_watchdog.reporting.replace_progress import LONGEST_REPLACEMENT, of_replacement

ASKED = worker(1, condemned=True)
SUCCESSOR = {"name": "w1", "replaces": "id1"}
OUT = worker(2, None, "restarting", replaces="id0")


def progress(snapshot, seconds=0):
    return of_replacement("w1", "run1", snapshot, plan(snapshot), seconds)


def test_it_follows_until_a_successor_serves_even_one_that_is_dead_by_then():
    assert progress(pool(ASKED, OUT, worker(3))).waiting[0].startswith("w1 waits its turn")
    assert progress(pool(worker(9, "starting", **SUCCESSOR))).waiting == ("w1 is starting",)
    assert progress(pool(dead(9, **SUCCESSOR))).successor == "id9"


@pytest.mark.parametrize(
    ("snapshot", "seconds", "message"),
    [
        (pool(worker(2)), 0, "stopped or removed"),
        (pool(worker(1, state="exited")), 0, "stopped or removed"),
        (pool(ASKED, worker(2), paused=True), 0, "paused"),
        (pool(worker(9, None, **SUCCESSOR), start_delays={"w1": 1}), 0, "The new w1 fails"),
        (pool(ASKED, OUT, worker(3), start_delays={"w2": 1}), 0, "w2, which fails to start"),
        (pool(worker(9, **SUCCESSOR), worker(2), slots=[slot(2)]), 0, "gets no traffic"),
        (replace(pool(ASKED), slots=None), 31, "waits for Apache"),
        (pool(worker(9, None, **SUCCESSOR)), LONGEST_REPLACEMENT + 1, "no successor yet"),
    ],
)
def test_it_ends_where_the_wait_would_not(snapshot, seconds, message):
    with pytest.raises(SetupError, match=message):
        progress(snapshot, seconds)
