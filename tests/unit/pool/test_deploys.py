"""w1 and w2 are the old workers, and w3 and w4 the new ones."""

from dataclasses import replace

import pytest

from harness.values import dead, planned, pool, replaced, slot, worker
from jetty_watchdog.pool.deploys import ROTATION_LIMIT
from jetty_watchdog.pool.rollout import Rollout, Stage

OLD, NEW = (worker(1), worker(2)), (worker(3), worker(4))


def at(stage, *workers, rollout=None, **more):
    rollout = Rollout(("w1", "w2"), ("w3", "w4"), 0, stage, **rollout or {})
    marked = (replace(each, on_trial=rollout.keeps_out(each.name)) for each in workers)
    return pool(*marked, rollout=rollout, **more)


def without_apache(snapshot):
    return replace(snapshot, slots=None)


def test_a_deploy_from_start_to_finish():
    assert planned(at(Stage.PLANNED, *OLD)) == ["start w3, w4 on trial"]
    assert planned(at(Stage.PLANNED, *OLD, rollout={"busy": True})) == []
    assert planned(at(Stage.ON_TRIAL, *OLD, worker(3), worker(4, "starting"))) == []
    assert planned(at(Stage.ON_TRIAL, *OLD, *NEW)) == ["admit"]
    slots = [slot(1), slot(2), slot(8, active=False), slot(9, active=False)]
    assert planned(at(Stage.ADMITTED, *OLD, *NEW, slots=slots)) == [
        "open s8 for w3",
        "open s9 for w4",
    ]
    assert planned(at(Stage.ADMITTED, *OLD, *NEW)) == ["accept"]
    assert planned(at(Stage.ACCEPTED, *OLD, *NEW)) == [
        "close s1: a deploy retires it",
        "close s2: a deploy retires it",
        "retire w1",
        "retire w2",
    ]
    assert planned(at(Stage.ACCEPTED, worker(1, being_retired=True), *NEW)) == []
    assert planned(at(Stage.ACCEPTED, *NEW)) == ["finish"]


@pytest.mark.parametrize(
    ("fourth", "objection"),
    [
        ([], "w4 was removed in the deploy."),
        ([worker(4, state="exited")], "w4 has ended"),
        ([worker(4, "draining")], "w4 was stopped in the deploy."),
        ([worker(4, "starting", silence=99)], "w4 has stopped answering."),
        ([worker(4, fault="it shares /data.")], "w4 could get no traffic: it shares /data."),
        ([worker(4, version="demo")], "WEBAPPS is not set, so this would deploy the demo. Set it."),
    ],
)
def test_one_unfit_worker_undoes_a_deploy(fourth, objection):
    assert planned(at(Stage.ON_TRIAL, *OLD, worker(3), *fourth))[-1] == f"reject: {objection}"


def test_a_rollback_may_return_to_the_demo():
    demo = worker(3, version="demo"), worker(4, version="demo")
    assert planned(at(Stage.ON_TRIAL, *OLD, *demo, rollout={"is_rollback": True})) == ["admit"]


def test_it_can_be_called_off_until_it_is_accepted():
    cancelled = {"cancelled": True}
    assert planned(at(Stage.ADMITTED, *OLD, *NEW, rollout=cancelled)) == [
        "reject: The deploy was called off."
    ]
    assert planned(at(Stage.REJECTED, *OLD, *NEW)) == ["retire w3", "retire w4"]
    assert "retire w1" in planned(at(Stage.ACCEPTED, *OLD, *NEW, rollout=cancelled))


def test_no_old_worker_goes_while_apache_cannot_take_up_the_new_ones():
    admitted = without_apache(at(Stage.ADMITTED, *OLD, *NEW))
    assert planned(admitted) == [f"w{n} waits for Apache to take it up" for n in (3, 4)]
    [late] = planned(replace(admitted, now=ROTATION_LIMIT + 1))
    assert late.startswith("reject: Apache has not taken up the new workers")

    accepted = at(Stage.ACCEPTED, *OLD, *NEW)
    for blind in (without_apache(accepted), replace(accepted, change_refused=True)):
        assert planned(blind) == [f"w{n} serves on until the new workers do" for n in (1, 2)]


def test_an_old_worker_stands_in_for_each_new_one_that_is_out_and_the_dead_go_first():
    assert planned(at(Stage.ACCEPTED, worker(1), dead(2), worker(3), dead(4)))[2:] == [
        "drain w4: overrun",
        "retire w2",
        "w1 serves on until the new workers do",
    ]


def test_old_workers_make_room_one_at_a_time_where_the_slots_run_out():
    full = {"slots": [slot(1), slot(2)]}
    assert planned(at(Stage.ADMITTED, *OLD, *NEW, **full)) == ["accept"]
    assert planned(at(Stage.ACCEPTED, *OLD, *NEW, **full))[1:] == [
        "retire w1",
        "w2 serves on until the new workers do",
    ]


def test_an_old_worker_that_is_being_replaced_is_not_also_stopped():
    busy = dead(1, marked=True, being_replaced=True)
    assert planned(at(Stage.ACCEPTED, busy, *NEW)) == []
    assert planned(at(Stage.ACCEPTED, dead(1, marked=True), *NEW)) == ["retire w1"]


def test_workers_that_the_pool_cannot_spare_stay():
    assert planned(at(Stage.ACCEPTED, worker(2), worker(3))) == [
        "finish: The pool was resized in a deploy, so w2 stay. Deploy again."
    ]
    failing = worker(3, state="restarting"), worker(4, state="restarting")
    delays = {"w3": 1, "w4": 1}
    assert planned(at(Stage.ACCEPTED, worker(2), *failing, start_delays=delays)) == [
        "finish: The new workers do not all serve, so w2 stay. Deploy again."
    ]


def test_the_pool_holds_without_the_new_workers_until_they_are_accepted():
    assert replaced(at(Stage.ADMITTED, dead(1), dead(2), *NEW)) == ["w1"]
    assert replaced(at(Stage.ADMITTED, *OLD, dead(3), worker(4))) == []


def test_a_new_worker_that_fails_after_it_was_accepted_fails_the_deploy():
    failure = ["finish: The new release is in service, but w4 cannot serve. See the sidecar's log."]
    restarting, frozen = worker(4, state="restarting"), worker(4, silence=99)
    assert planned(at(Stage.ACCEPTED, worker(3), restarting, start_delays={"w4": 1})) == failure
    assert planned(at(Stage.ACCEPTED, worker(3), frozen, paused=True))[1:] == failure


def test_a_wait_for_a_worker_that_is_cut_off_is_shown_and_can_be_ended():
    cut_off = worker(4, None, silence=2)
    [wait] = planned(at(Stage.ON_TRIAL, *OLD, worker(3), cut_off))
    assert wait.startswith("w4 does not answer")
    workers = worker(2), worker(3), cut_off
    assert planned(at(Stage.ACCEPTED, *workers)) == ["w2 serves on until the new workers do"]
    [end] = planned(at(Stage.ACCEPTED, *workers, rollout={"cancelled": True}))
    assert end.startswith("finish: The new workers do not all serve")
