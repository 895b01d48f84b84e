from dataclasses import replace
from itertools import pairwise

from harness.values import LOOP, dead, pool, replaced, worker
from jetty_watchdog.pool.stall import Streak

WAIT = replace(LOOP, state="WAITING")


def waiting(n, overruns=1, share=0):
    return dead(n, overrun=WAIT, overruns=overruns, runaway_share=share)


def test_a_stall_is_waiting_on_every_worker():
    def place(*workers):
        return Streak().after(pool(*workers)).stalled_at

    assert place(waiting(1), waiting(2)) == LOOP.stack[0]
    assert place(waiting(1), waiting(2), worker(3)) is None
    assert place(dead(1), dead(2)) is None
    assert place(waiting(1)) is None


def test_replacements_are_spaced_ever_further_apart_up_to_a_limit():
    streak, ids, times = Streak(), [1, 2], []
    for now in range(2500):
        streak = streak.after(pool(*(waiting(n, now) for n in ids), now=now))
        if not streak.is_spacing_out(2, now):
            times.append(now)
            streak = streak.after_replacing([waiting(ids[0])], now)
            ids = [ids[1], ids[1] + 1]
    gaps = [later - earlier for earlier, later in pairwise(times)]
    assert gaps == [1, 10, 20, 40, 80, 160, 320, 600, 600, 600]


def test_a_stall_ends_with_its_overruns_though_its_workers_are_still_dead():
    def at(now):
        return pool(waiting(1), waiting(2), now=now)

    streak = Streak().after(at(0)).after(at(20))
    assert streak.stalled_at
    assert streak.after(at(21)).after(at(22)).stalled_at is None


def test_a_loop_or_a_worker_short_of_threads_does_not_sit_out_a_stall():
    def beside(other):
        return replaced(pool(waiting(1), other, spacing_out=True))

    assert beside(waiting(2)) == []
    assert beside(dead(2)) == beside(waiting(2, share=0.25)) == ["w2"]
