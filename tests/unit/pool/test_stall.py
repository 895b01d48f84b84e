from dataclasses import replace
from itertools import pairwise

from harness.values import LOOP, dead, pool, worker
from jetty_watchdog.pool.model import Reading
from jetty_watchdog.pool.policy import Replace, plan
from jetty_watchdog.pool.stall import Streak

WAIT = replace(LOOP, state="WAITING")


def waiting(n, overruns=1, share=0, **more):
    plain = dead(n, overrun=WAIT, **more)
    report = replace(plain.reading.report, overruns=overruns, runaway_share=share)
    return replace(plain, reading=Reading(report))


def test_a_stall_is_waiting_on_every_worker():
    def place(*workers):
        return Streak().after(pool(*workers), now=0).stalled_at

    assert place(waiting(1), waiting(2)) == LOOP.stack[0]
    assert place(waiting(1), waiting(2), worker(3)) is None
    assert place(dead(1), dead(2)) is None
    assert place(waiting(1)) is None


def test_replacements_are_spaced_ever_further_apart_up_to_a_limit():
    streak, ids, times = Streak(), [1, 2], []
    for now in range(2500):
        streak = streak.after(pool(*(waiting(n, now) for n in ids)), now)
        if not streak.pausing(2, now):
            times.append(now)
            streak = streak.after_replacing([waiting(ids[0])], now)
            ids = [ids[1], ids[1] + 1]
    gaps = [later - earlier for earlier, later in pairwise(times)]
    assert gaps == [1, 10, 20, 40, 80, 160, 320, 600, 600, 600]


def test_a_stall_ends_with_its_overruns_though_its_workers_are_still_dead():
    snapshot = pool(waiting(1), waiting(2))
    streak = Streak().after(snapshot, now=0).after(snapshot, now=20)
    assert streak.stalled_at
    assert streak.after(snapshot, now=21).after(snapshot, now=22).stalled_at is None


def test_a_loop_or_a_worker_short_of_threads_does_not_sit_out_a_stall():
    def replaced(other):
        actions = plan(pool(waiting(1), other), stalled=True)
        return [action.worker.name for action in actions if isinstance(action, Replace)]

    assert replaced(waiting(2)) == []
    assert replaced(dead(2)) == replaced(waiting(2, share=0.25)) == ["w2"]
