"""Requests that would take down every worker, also where a successor needs 70 s to start."""

import re
import shutil
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from harness.load import Load
from harness.stack import LEDGER
from harness.waiting import wait_for

slow = pytest.mark.slow
long = pytest.mark.long


def start_slowly(stack, seconds):
    stack.on_data(f"echo {seconds * 1000} > start-delay")


def deaths(stack):
    return stack.log().count(" is dead: ")


def threads_at_idle_priority(stack, worker):
    count = "cat /proc/*/task/*/stat | awk '$(NF-11) == 5' | wc -l"  # The policy SCHED_IDLE.
    return int(stack.shell(worker, count).stdout)


def overrun_everywhere(stack, timeout):
    workers = stack.workers()
    with Load(stack), ThreadPoolExecutor() as threads:
        list(threads.map(stack.overrun, workers))
        stack.wait_until_whole(without=workers, timeout=timeout)

    wait_for(lambda: stack.log().count("no request lost") == 3)
    assert deaths(stack) == 3
    assert set(re.findall(r"\((\d) of 3 serving", stack.log())) == {"2", "3"}


def test_runaways_on_every_worker_are_replaced_in_turn(stack):
    overrun_everywhere(stack, timeout=90)


@long
def test_runaways_on_every_worker_of_an_application_that_starts_slowly(own_stack):
    start_slowly(own_stack, 70)
    overrun_everywhere(own_stack, timeout=400)


def test_the_last_worker_serves_on_and_its_runaways_starve_nobody(stack):
    stack.compose("scale", "jetty=1")
    [last] = stack.wait_until_whole(1)
    start_slowly(stack, 600)
    stack.compose("scale", "jetty=2")
    with ThreadPoolExecutor(24) as threads:
        list(threads.map(stack.overrun, [last] * 24))
    stack.wait_for_log("keeps serving until another worker is ready")

    wait_for(lambda: threads_at_idle_priority(stack, last) == 24)
    with Load(stack):
        # With a twenty-fifth of two cores, this would overrun too.
        answer = stack.request("/do/burn?ms=300")
        assert (answer.status, answer.worker) == (200, last)

        stack.on_data("rm start-delay")
        stack.compose("scale", "jetty=1")
        stack.wait_until_whole(1, without=[last])
    stack.compose("scale", "jetty=3")


def test_a_runaway_that_ends_leaves_no_bystander_at_idle_priority(stack):
    victim = min(stack.workers())
    stack.compose("stop", "sidecar")
    stack.shell(victim, "touch spin")
    stack.overrun(victim, "loop-while?file=spin")
    stack.overrun(victim, "loop-while?file=spin&async")
    wait_for(lambda: threads_at_idle_priority(stack, victim) == 2)
    stack.shell(victim, "rm spin")
    wait_for(lambda: stack.docker.logs(victim).count(b"The loop has ended") == 2)

    # More at once than the worker has threads, so that each of those gets one.
    count = int(stack.shell(victim, "ls -d /proc/*/task/* | wc -l").stdout) + 10
    with ThreadPoolExecutor(count) as threads:
        answers = threads.map(lambda _: stack.request("/do/policy?ms=900", on=victim), range(count))
        assert {(each.status, each.worker, each.text) for each in answers} == {(200, victim, "0")}

    stack.docker.start(stack.name("sidecar"))
    stack.wait_until_whole(without=[victim])


def test_only_the_same_request_from_the_same_client_is_quarantined(stack):
    path, session = "/do/loop-if?file=narrow", uuid.uuid4().hex
    victim = min(stack.workers())

    def ask(worker=victim, path=path, method="GET", session=session, **headers):
        cookie = {"Cookie": f"JSESSIONID={session}.{worker}"}
        return stack.request(path, method, headers=cookie | headers)

    stack.on_data("touch narrow")
    with Load(stack):
        assert ask().status == 504
        stack.on_data("rm narrow")
        workers = stack.wait_until_whole(without=[victim])

        for worker in workers:
            refused = ask(worker)
            assert refused.status == 503
            assert 0 < int(refused.headers["Retry-After"]) <= 30
            assert refused.headers["X-Request-Id"] in refused.text
        others = [
            ask(session="someone"),
            ask(method="DELETE"),
            ask(path=path + "&page=2"),
            ask(Authorization="Basic eDp5"),
            ask(Host="other.example"),
        ]
        assert [each.status for each in others] == [200] * 5
    assert set(re.findall(r" 503 .* worker=(\w+)", stack.log("apache"))) == workers.keys()
    assert deaths(stack) == 1


def test_without_a_sidecar_a_worker_refuses_its_own_runaways_and_bodies_get_three_chances(stack):
    victim = min(stack.workers())
    client = {"Cookie": f"JSESSIONID={uuid.uuid4().hex}.{victim}"}

    def post(body):
        return stack.request("/do/loop-if?file=none", "POST", body, headers=client).status

    stack.compose("stop", "sidecar")
    with Load(stack):
        assert [stack.request("/do/sleep", headers=client).status for _ in range(2)] == [504, 503]
        bodies = ["poison", "fine", "poison", "poison", "poison", "fine"]
        assert list(map(post, bodies)) == [504, 200, 504, 504, 504, 503]

        stack.docker.start(stack.name("sidecar"))
        stack.wait_until_whole(without=[victim])
    assert post("fine") == 503


@long
@pytest.mark.parametrize("start", [0, 70])
def test_reloading_a_loop_for_two_minutes_costs_few_workers_and_a_retry_lifts_it(own_stack, start):
    stack, path = own_stack, "/do/loop-if?file=bug"
    stack.on_data("touch bug")
    start_slowly(stack, start)

    with Load(stack), ThreadPoolExecutor(10) as threads:
        reloads = []
        for _ in range(120):
            reloads.append(threads.submit(stack.request, path))
            time.sleep(1)
        statuses = [each.result().status for each in reloads]
        assert set(statuses) == {503, 504}
        assert deaths(stack) <= statuses.count(504) <= 3 + 2
        assert re.findall(r"in quarantine for (\d+)s", stack.log()) == ["30", "60", "120"]

        stack.on_data("rm bug")
        wait_for(lambda: stack.request(path).status == 200, timeout=130)
        stack.wait_for_log("is out of quarantine")
        assert {stack.request(path).status for _ in range(9)} == {200}


@slow
def test_quarantine_can_be_switched_off(new_stack, shop):
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=1, REQUEST_TIME_LIMIT=2, QUARANTINE="Off")
    stack.up()
    stack.compose("stop", "sidecar")
    assert [stack.request("/do/sleep").status for _ in range(2)] == [504, 504]


@pytest.fixture
def with_ledger(new_stack, full_shop, tmp_path):
    """A stack whose application has a database of its own."""
    folder = shutil.copytree(full_shop, tmp_path / "shop", ignore=shutil.ignore_patterns("old.*"))
    stack = new_stack(override={"ledger": LEDGER}, WEBAPPS=folder, REQUEST_TIME_LIMIT="4s")
    stack.up()
    stack.shell(stack.name("ledger"), "psql -c 'create table accounts as select 0 as balance'")
    stack.forget_log()
    return stack


@slow
def test_a_runaway_lets_go_of_its_row_lock_when_it_is_killed(with_ledger):
    stack = with_ledger
    victim = min(stack.workers())
    with Load(stack):
        stack.overrun(victim, "sql?hold")
        stack.wait_until_whole(without=[victim])
        assert stack.request("/do/sql").text == "booked"
    assert stack.shell(stack.name("ledger"), "psql -Atc 'table accounts'").stdout == "1\n"


@long
@pytest.mark.parametrize("start", [0, 70])
def test_a_stalled_dependency_is_named_once_and_replacements_are_spaced_out(with_ledger, start):
    stack = with_ledger
    start_slowly(stack, start)

    def book():
        return stack.request(f"/do/sql?order={uuid.uuid4().hex}")

    with Load(stack), ThreadPoolExecutor(20) as threads:
        stack.docker.pause(stack.name("ledger"))
        orders = []
        # Successors that take 70 s space the replacements by themselves, so two are enough there.
        while stack.log().count("is out of rotation, finishing") < (2 if start else 6):
            assert len(orders) < 600
            orders.append(threads.submit(book))
            time.sleep(0.5)
        assert {each.result().status for each in orders} == {504}
        replaced = re.findall(
            r"(\d+):(\d+):(\S+) INFO .* is out of rotation, finishing", stack.log()
        )

        stack.on_data("rm start-delay")
        stack.docker.unpause(stack.name("ledger"))
        stack.wait_for_log("Requests no longer overrun at shop.Shop.sql")
        wait_for(lambda: stack.sql("select status from workers") == "ready\nready\nready", 150)
        stack.wait_until_whole()
        assert book().text == "booked"

    assert stack.log().count("wait in vain on every worker, at shop.Shop.sql(Shop.java:") == 1
    assert deaths(stack) == stack.log().count("waiting on a database at shop.Shop.sql")
    times = [3600 * int(h) + 60 * int(m) + float(s) for h, m, s in replaced]
    # With a slow start, the second replacement waits for the first one's successor.
    spaced, least_gaps = (times[:2], [start]) if start else (times[2:6], [10, 20, 40])
    for (earlier, later), least in zip(pairwise(spaced), least_gaps, strict=True):
        assert (later - earlier) % 86400 >= least - 0.5


@slow
def test_a_worker_whose_runaways_hold_half_of_its_threads_restarts_itself(new_stack, shop):
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=2, REQUEST_TIME_LIMIT=2)
    stack.up()
    stack.compose("stop", "sidecar")
    victim = min(stack.workers())
    sent = []

    def served_by():
        return re.findall(r'/do/sleep HTTP/1.1" 504 .* worker=(\w+)', stack.log("apache"))

    def hold(count):
        """On a busy host a CPing can time out, and that request then goes to the other worker."""
        while missing := count - served_by().count(victim):
            assert len(sent) < 700
            sent.extend(threads.map(lambda _: stack.overrun(victim, "sleep"), range(missing)))
            wait_for(lambda: len(served_by()) == len(sent))

    with Load(stack), ThreadPoolExecutor(130) as threads:
        hold(519)
        assert stack.docker.inspect_container(victim)["RestartCount"] == 0
        hold(520)
        wait_for(lambda: stack.docker.inspect_container(victim)["RestartCount"] == 1)
        stack.docker.start(stack.name("sidecar"))
        stack.wait_until_whole(2)
