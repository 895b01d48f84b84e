"""Limits that fit: exceptions, streams, slow requests, and work that each worker does only once."""

import http.client
import re
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.load import Load, summary
from harness.waiting import wait_for


def test_a_rule_gives_its_own_method_and_path_their_own_limit(full_stack):
    stack, victim = full_stack, min(full_stack.workers())
    answer = stack.request("/do/work?ms=3000", "POST", b"import")
    assert (answer.status, answer.text) == (200, summary(b"import"))
    assert stack.request("/do/work?ms=3000", on=victim).status == 504
    stack.wait_for_log("GET /do/work\\?ms=… ran past its 2s limit")
    stack.wait_until_whole(2, without=[victim])


def test_an_exempt_stream_arrives_event_by_event_and_ends_with_the_drain(full_stack):
    stack = full_stack
    victim, name = min(stack.workers().items())
    with stack.drip(victim, count=10**6, ms=1000) as stream:
        assert [stream.readline() for _ in range(4)] == [b"event %d\n" % n for n in range(4)]
        assert "is dead" not in stack.log()
        stack.flag(name)
        with pytest.raises(http.client.IncompleteRead) as cut:
            stream.read()
    assert cut.value.partial.count(b"event") >= 6
    stack.wait_for_log("replaced in .* losing what was in flight: 1 request")
    log = wait_for(lambda: stack.sql(f"select log from incidents where container = '{victim}'"))
    assert "The shop has closed" in log and "The hook has run" in log


def test_slow_requests_are_reported_by_place_and_lead_to_a_proposal(full_stack):
    stack, before = full_stack, full_stack.workers()
    stack.request("/old/do/work")
    slow = stack.request("/old/do/burn?ms=1100&key=HUSH")
    assert slow.status == 200

    line = stack.wait_for_log(
        r"was slow: GET /old/do/burn\?ms=…&key=… took (\d\.\d)s, busy at shop\.Shop\.act\(.*\) "
        rf"· request {re.escape(slow.headers['X-Request-Id'])}\n"
        r"(.*    at .*\n)*.* at shop.Shop.service"
    )
    assert float(line[1]) >= 1.1
    query = "select longest >= 1.1, cardinality(stack) > 9 from slow_places where kind = 'loop'"
    assert wait_for(lambda: stack.sql(query)) == "t|t"
    assert stack.workers() == before

    wait_for(lambda: stack.sql("select 1 from timings where pattern = '/old/do/burn'"))
    proposal = stack.watchdog("limits").stdout
    assert f"TIME_LIMITS={stack.ask('limits')['time_limits']}\n" in proposal
    assert re.search(r"\n/old/do/burn +1 +1\.\ds", proposal)
    assert re.search(r"\nTIME_LIMITS=.*/do/drip=off.*, /old/do/burn=(5|10)s", proposal)


@pytest.mark.parametrize("prefix", ["", pytest.param("/old", marks=pytest.mark.slow)])
def test_a_first_compilation_and_lazy_initialisation_cost_no_worker(full_stack, prefix):
    stack = full_stack
    worker = min(stack.workers())
    with ThreadPoolExecutor() as threads:
        paths = [f"{prefix}/lazy/prices"] * 2 + [f"{prefix}/list.jsp"] * 2
        answers = threads.map(lambda path: stack.request(path, on=worker).text.strip(), paths)
        assert list(answers) == ["loaded", "loaded", "246", "246"]
    assert "is dead" not in stack.log()


@pytest.mark.slow
def test_a_start_up_of_the_application_s_own_making_ends_the_cycle_of_kills(new_stack, shop):
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=1, REQUEST_TIME_LIMIT=2)
    stack.up()

    def first_request(path):
        [worker] = stack.wait_until_whole(1)
        assert stack.request(path, on=worker).status == 504
        return worker

    for _ in range(2):
        stack.wait_until_whole(1, without=[first_request("/lazy/catalogue")])
    kept = first_request("/lazy/catalogue")
    stack.wait_for_log("is kept: its first GET /lazy/catalogue ran past the limit, but ended")
    assert stack.request("/lazy/catalogue").text == "loaded"
    assert stack.workers().keys() == {kept}

    # A true hang gets that chance once.
    standings = []
    for _ in range(4):
        victim = first_request("/do/sleep")
        stack.wait_until_whole(1, without=[victim])
        query = f"select overrun->>'standing' from incidents where container = '{victim}'"
        standings.append(stack.sql(query))
    assert standings == ["cold", "cold", "had its chance", "cold"]


@pytest.mark.slow
def test_a_slow_page_with_ever_new_paths_passes_for_a_start_up_only_once(new_stack, shop):
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=1, REQUEST_TIME_LIMIT=2)
    stack.up()

    def order(number):
        [worker] = stack.wait_until_whole(1)
        assert stack.request(f"/lazy/orders/{number}", on=worker).status == 504
        return worker

    for number in (1, 2):
        stack.wait_until_whole(1, without=[order(number)])
    kept = order(3)
    stack.wait_for_log("is kept: its first GET /lazy/orders/3 ")

    assert order(4) == kept
    stack.wait_for_log("is dead: GET /lazy/orders/4 ", timeout=10)
    stack.wait_until_whole(1, without=[kept])
    stack.wait_until_whole(1, without=[order(5)])
    query = "select overrun->>'standing' from incidents order by id"
    wait_for(lambda: stack.sql(query).splitlines() == ["cold", "cold", "had its chance", "cold"])


@pytest.mark.long
def test_no_timeout_of_apache_cuts_a_request_that_its_limit_allows(new_stack, shop):
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=1, TIME_LIMITS="/do/work=5m")
    stack.up()
    body = uuid.uuid4().bytes * 20_000
    # Longer than httpd's Timeout, with most of the body still unread.
    with stack.connect(timeout=300) as connection:
        connection.request("POST", "/do/work?ms=130000", body)
        assert connection.getresponse().read().decode() == summary(body)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ({"RECYCLE_REQUESTS": 150}, r"it has served \d+ requests"),
        ({"RECYCLE_AGE": "15s"}, r"it is \d+s old"),
        ({"RECYCLE_MEMORY": "350m"}, r"it takes \d+ MiB"),
    ],
    ids=["requests", "age", "memory"],
)
def test_worn_workers_are_recycled_one_at_a_time_with_nothing_lost(
    new_stack, shop, setting, reason
):
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=2, **setting)
    stack.up()
    first = stack.workers()
    stack.forget_log()
    with Load(stack):
        for worker in first if "RECYCLE_MEMORY" in setting else ():
            assert stack.request("/do/keep?mb=300", on=worker).status == 200
        wait_for(lambda: not first.keys() & stack.workers().keys())
        wait_for(lambda: stack.log().count("no request lost") >= 2)
    assert len(re.findall(f"is recycled: {reason}", stack.log())) >= 2
    assert "(0 of 2 serving)" not in stack.log()
    assert stack.sql("select distinct cause from incidents") == "recycled"
