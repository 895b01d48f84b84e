"""Workers that cannot flag themselves."""

import re
import time
from datetime import datetime

import pytest

from harness.load import Load
from harness.waiting import wait_for


def incident(stack, container):
    query = f"select cause from incidents where container = '{container}' and seconds is not null"
    return wait_for(lambda: stack.sql(f"{query} order by id desc limit 1"))


def test_a_frozen_jvm_leaves_rotation_and_is_replaced(stack):
    victim, name = min(stack.workers().items())
    with Load(stack) as load:
        load.expect_crash(victim)
        stack.signal(victim, "java", "STOP")
        stack.wait_for_log(f"{name} is out of rotation: it does not answer")
        assert "is dead" not in stack.log()
        stack.wait_until_whole(without=[victim])
    assert incident(stack, victim) == "frozen"


def test_a_pause_longer_than_the_limit_costs_no_worker_and_no_request(stack):
    before = stack.workers()
    with Load(stack), stack.drip(min(before), count=2, ms=700) as in_flight:
        stack.signal(min(before), "java", "STOP")
        time.sleep(3)
        stack.signal(min(before), "java", "CONT")
        assert in_flight.read() == b"event 0\nevent 1\n"
        assert stack.wait_until_whole() == before
    assert "is dead" not in stack.log()


@pytest.mark.parametrize(
    ("action", "cause", "words"),
    [
        ("fill-heap", "out of memory", r"its JVM ran out of memory \(Java heap space\)"),
        ("fill-container", "oom killed", "the kernel killed it at its cap; raise WORKER_MEMORY"),
        ("exit", "exited", "its JVM exited with status 0"),
        (None, "killed", "its process was ended by signal 9"),
    ],
    ids=["heap", "kernel", "exit", "kill"],
)
def test_a_crash_loses_only_what_was_in_flight_and_becomes_an_incident(
    patient_stack, action, cause, words
):
    stack = patient_stack
    before = stack.workers()
    victim, name = min(before.items())
    test_id = f"crash-{action}"
    with Load(stack) as load:
        load.expect_crash(victim)
        if action:
            answer = stack.request(f"/do/{action}", on=victim, test_id=test_id)
            assert answer.status == 502
            assert "may still have taken effect" in answer.text
            assert stack.deliveries()[test_id] == [victim]
        else:
            stack.signal(victim, "java", "KILL")
        stack.wait_for_log(f"ERROR    {name} has ended, and Docker restarts it: {words}")
        stack.wait_for_log(rf"{name} restarted in \S+, losing what was in flight.* · incident \d")
        assert stack.wait_until_whole() == before
    assert incident(stack, victim) == cause


@pytest.mark.slow
def test_a_slow_start_is_left_alone_and_gets_no_traffic(own_stack):
    stack = own_stack
    before = stack.workers()
    stack.on_data("echo 20000 > start-delay")
    with Load(stack) as load:
        stack.compose("scale", "jetty=4")
        [newcomer] = stack.workers().keys() - before.keys()
        load.go_on(200)
        assert {sent.worker for sent in load.sent} == before.keys()
        assert newcomer in stack.wait_until_whole(4)
    assert stack.log().count("\n") == stack.log().count("is in rotation (4 of 4 serving)") == 1


@pytest.mark.slow
def test_an_application_that_never_starts_is_retried_and_its_error_shown_once(own_stack):
    stack = own_stack
    stack.on_data("touch fail-to-start")
    with Load(stack):
        stack.flag(stack.name("jetty"))
        stack.wait_for_log("cannot start")
        wait_for(
            lambda: stack.docker.inspect_container(stack.name("jetty"))["RestartCount"] >= 5, 120
        )
        assert stack.log().count("java.lang.IllegalStateException: the ledger is missing") == 1
        assert len(stack.serving()) == 2

        stack.on_data("rm fail-to-start")
        stack.wait_until_whole()
    stack.wait_for_log("replaced in")


@pytest.mark.long
def test_a_start_that_hangs_is_ended_and_retried_ever_more_rarely(new_stack, shop):
    # Docker's own back-off forgets an attempt that has lasted 10 s.
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=1, START_LIMIT="20s")
    stack.up()
    stack.on_data("echo 999999 > start-delay")
    stack.flag(name := stack.name("jetty"))
    stack.wait_for_log("cannot start")
    wait_for(lambda: stack.docker.inspect_container(name)["RestartCount"] >= 5, 200)
    stack.on_data("rm start-delay")
    stack.wait_for_log("replaced in", timeout=90)

    assert stack.log().count("has not started within 20s, and is at shop.Shop.init") == 1
    log = stack.docker.logs(name, timestamps=True).decode()
    ends = [datetime.fromisoformat(each) for each in re.findall(r"(\S+) jetty-watchdog: ", log)]
    assert (ends[4] - ends[3]).total_seconds() >= 20 + 4
