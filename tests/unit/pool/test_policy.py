from harness.values import LOOP, dead, planned, pool, replaced, slot, worker
from jetty_watchdog.pool.model import FROZEN_AFTER, SILENT_AFTER, Death, Reason, Slot
from jetty_watchdog.pool.rollout import Rollout
from jetty_watchdog.pool.snapshot import Snapshot


def flagged(n):
    return (Death(Reason.FLAGGED, f"run{n}", "by hand"),)


def test_a_whole_pool_is_left_alone():
    assert planned(pool(worker(1), worker(2))) == []


def test_a_dead_worker_leaves_rotation_before_it_drains():
    assert planned(pool(worker(1), dead(2))) == [
        "close s2: it is being replaced",
        "drain w2: overrun",
    ]


def test_a_flag_counts_only_for_the_run_that_raised_it():
    by_hand = worker(1, flags=flagged(1))
    restarted = worker(2, flags=(Death.by(LOOP, "earlier"),))
    assert planned(pool(by_hand, restarted, worker(3), worker(4)))[1:] == ["drain w1: flagged"]


def test_at_most_half_of_the_pool_is_out():
    for size, out in [(1, 1), (2, 1), (3, 1), (4, 2), (7, 3)]:
        assert len(replaced(pool(*map(dead, range(size))))) == out


def test_a_successor_is_out_until_it_serves():
    assert planned(pool(worker(1, "starting", replaces="old"), dead(2), worker(3))) == [
        "w2 waits its turn: at most 1 may be out at once"
    ]


def test_the_next_worker_goes_only_once_the_successor_is_in_rotation():
    workers = worker(1, replaces="old"), dead(2), worker(3)
    assert replaced(pool(*workers, slots=[Slot("free"), slot(2), slot(3)])) == []
    assert replaced(pool(*workers)) == ["w2"]


def test_no_replacement_begins_while_apache_could_not_take_up_the_successor():
    assert planned(Snapshot((dead(1), worker(2)), None)) == [
        "w1 waits for Apache, which could not take up its successor"
    ]


def test_nor_while_apache_refuses_to_change_its_list():
    assert replaced(pool(dead(1), worker(2), change_refused=True)) == []
    assert replaced(pool(worker(1, silence=99), worker(2), change_refused=True)) == ["w1"]


def test_workers_that_the_operator_adds_hold_up_no_replacement():
    assert replaced(pool(worker(1), dead(2), worker(3, "starting"), worker(4, None))) == ["w2"]


def test_the_last_worker_keeps_serving_only_while_another_is_on_its_way():
    assert planned(pool(dead(1), worker(2, "starting"))) == [
        "w1 keeps serving until another worker is ready"
    ]
    assert replaced(pool(dead(1, silence=SILENT_AFTER), worker(2, "starting"))) == []
    assert replaced(pool(dead(1), worker(2, state="exited"))) == ["w1"]


def test_what_the_operator_stops_or_pauses_is_not_replaced():
    workers = (
        dead(1, phase="draining"),
        worker(2, state="exited"),
        worker(3, state="paused", flags=flagged(3)),
    )
    assert planned(pool(*workers, slots=map(slot, (1, 2, 3, 4)))) == [
        "close s1: it is draining",
        "close s2: it is exited",
        "close s3: it is paused",
        "close s4: it is gone",
    ]


def test_an_interrupted_replacement_is_finished():
    old = worker(1, state="exited", marked=True)
    clone = worker(9, state="created", name="w1", replaces="id1")
    assert planned(pool(old)) == planned(pool(old, clone)) == ["drain w1: unknown"]
    assert planned(pool(clone)) == ["start w1"]
    assert planned(pool(worker(1, state="created"))) == []


def test_an_action_under_way_is_not_repeated():
    assert planned(pool(dead(1, being_replaced=True), worker(2))) == []


def test_a_silent_worker_leaves_rotation_and_a_frozen_one_is_killed():
    slots = [slot(1), slot(2)]
    assert planned(pool(worker(1, silence=SILENT_AFTER), worker(2), slots=slots)) == [
        "close s1: it does not answer"
    ]
    assert planned(pool(worker(1, silence=FROZEN_AFTER), worker(2))) == ["kill w1: frozen"]


def test_a_frozen_worker_waits_for_nothing_and_the_last_one_that_serves_waits_for_it():
    assert replaced(pool(worker(1, "starting", replaces="old"), worker(2, silence=99))) == ["w2"]
    assert replaced(Snapshot((worker(1, silence=99),), None)) == ["w1"]
    assert replaced(pool(dead(1), worker(2, silence=3))) == []
    assert replaced(pool(dead(1), worker(2, silence=99))) == ["w2"]


def test_a_frozen_worker_is_killed_in_its_drain_but_not_in_the_operator_s():
    assert planned(pool(dead(1, silence=99, marked=True, being_replaced=True))) == [
        "end the drain of w1"
    ]
    assert planned(pool(worker(1, silence=99, terminated=True))) == []


def test_a_sidecar_that_has_heard_nobody_yet_leaves_the_list_as_it_is():
    slots = [slot(1), slot(2)]
    assert planned(pool(worker(1, None), worker(2, None), slots=slots)) == []


def test_a_worker_returns_to_its_own_slot_whatever_is_wrong_with_it():
    for wrong in ({"active": False}, {"address": "earlier"}, {"failed": True}):
        slots = [Slot("free"), slot(1, **wrong)]
        assert planned(pool(worker(1), slots=slots)) == ["open s1 for w1"]


def test_a_new_worker_gets_the_free_slot_with_the_least_to_close():
    slots = [slot(2, active=False), slot(7, active=False, connections=5), slot(8, active=False)]
    assert planned(pool(worker(1), worker(2, "draining"), slots=slots)) == ["open s8 for w1"]


def test_a_pool_past_the_slot_limit_is_told_so_and_counts_as_settled():
    snapshot = pool(worker(1), worker(2), slots=[slot(1)])
    [line] = planned(snapshot)
    assert line.startswith("w2 gets no traffic")
    assert snapshot.is_settled


def test_a_pool_is_not_settled_before_compose_has_started_every_worker():
    assert not pool(worker(1), worker(2, state="created")).is_settled
    assert not Snapshot((worker(1),), None).is_settled
    assert pool(worker(1), worker(2, state="exited")).is_settled


def worn(n, **more):
    return worker(n, worn="it is old", age=n, **more)


def test_only_the_oldest_worn_worker_is_recycled_and_only_in_a_quiet_pool():
    assert planned(pool(*map(worn, range(1, 5))))[1:] == ["drain w4: recycled"]
    assert replaced(pool(worn(1), worn(2), dead(3), worker(4))) == ["w3"]
    assert replaced(pool(worn(1), worn(2), worker(3, "starting"))) == []
    assert replaced(pool(worn(1), worn(2), rollout=Rollout((), (), 0, busy=True))) == []
    assert replaced(pool(worn(1), worn(2), paused=True)) == []
    assert planned(pool(worn(1)))[0].startswith("w1 is due for recycling, but the only worker")


def test_a_pause_begins_no_replacement_but_finishes_one_and_keeps_the_list_right():
    workers = dead(1), worker(2, silence=99), worker(3, state="exited", marked=True)
    assert planned(pool(*workers, slots=[slot(1), slot(2)], paused=True)) == [
        "close s2: it does not answer",
        "w2 is not replaced while replacements are paused",
        "w1 is not replaced while replacements are paused",
        "drain w3: unknown",
    ]


def test_a_worker_on_trial_gets_no_traffic_and_is_not_replaced():
    snapshot = pool(worker(1), worker(2, on_trial=True), dead(3, on_trial=True))
    assert (planned(snapshot), snapshot.size, snapshot.is_settled) == ([], 1, True)
