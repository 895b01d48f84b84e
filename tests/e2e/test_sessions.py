"""A session outlives its worker, and no worker serves a stale copy."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness.visitor import Visitor
from harness.waiting import wait_for

both_apis = pytest.mark.parametrize("prefix", ["", "/old"], ids=["jakarta", "javax"])


def rows(stack):
    return int(stack.sql("select count(*) from sessions"))


def shopper(stack, worker, prefix=""):
    visitor = Visitor(stack, prefix)
    assert visitor.text("/cart/add?item=tea", on=worker) == "null [tea]"
    return visitor


def logged_in(stack, prefix):
    visitor = Visitor(stack, prefix)
    assert visitor.request("/private/show").status in (302, 303)
    visitor.post("/j_security_check", j_username="customer", j_password="open-sesame")
    assert visitor.text("/private/add?item=tea") == "customer [tea]"
    return visitor


@both_apis
def test_a_user_who_moves_and_returns_sees_every_change(full_stack, prefix):
    a, b = full_stack.workers()
    visitor = shopper(full_stack, a, prefix)
    assert visitor.text("/cart/add-after-headers?item=milk", on=b) == "null [tea, milk]"
    assert visitor.text("/cart/add?item=jam", on=a) == "null [tea, milk, jam]"
    assert visitor.text("/cart/show", on=b) == "null [tea, milk, jam]"


@both_apis
@pytest.mark.parametrize("action", ["logout", "new-id"])
def test_an_id_that_has_ended_is_dead_on_every_worker(full_stack, prefix, action):
    a, b = full_stack.workers()
    visitor, thief = shopper(full_stack, a, prefix), Visitor(full_stack, prefix)
    thief.cookies = dict(visitor.cookies)
    visitor.text(f"/cart/{action}", on=b)
    assert thief.text("/cart/show", on=a) == "null []"
    assert visitor.text("/cart/show", on=a) == ("null []" if action == "logout" else "null [tea]")


def test_logins_outlive_a_kill_a_replacement_and_a_scale_down_and_are_stored_encrypted(full_stack):
    stack = full_stack
    visitors = [logged_in(stack, prefix) for prefix in ("", "/old")]
    items = ["tea"]

    def write_on_then(worker, fault):
        items.append(fault.__name__)
        for visitor in visitors:
            visitor.text(f"/private/add-after-headers?item={items[-1]}", on=worker)
        fault(worker)
        for visitor in visitors:
            assert visitor.text("/private/show") == f"customer [{', '.join(items)}]"

    def kill(worker):
        stack.signal(worker, "java", "KILL")

    def scale(_):
        stack.compose("scale", "jetty=1")

    write_on_then(min(stack.workers()), kill)
    write_on_then(min(stack.wait_until_whole(2)), stack.replace)
    write_on_then(max(stack.workers(), key=stack.workers().get), scale)
    stack.compose("scale", "jetty=2")

    stored = stack.sql("select key, encode(data, 'escape') from sessions")
    ids = [visitor.cookies["JSESSIONID"].partition(".")[0] for visitor in visitors]
    assert stored and not re.search("|".join(["open-sesame", "shop.Cart", *ids]), stored)


def test_a_runaway_s_half_made_change_is_not_saved(full_stack):
    a, b = full_stack.workers()
    visitor = shopper(full_stack, a)
    with full_stack.drip(a, count=4, ms=1000) as keeps_it_alive:
        assert visitor.request("/cart/add-and-end-late?item=half").status == 504
        keeps_it_alive.read()
    full_stack.wait_until_whole(2, without=[a])
    assert visitor.text("/cart/show", on=b) == "null [tea]"


def test_an_attribute_that_a_long_request_has_locked_holds_up_no_other_request(full_stack):
    a, b = full_stack.workers()
    visitor = shopper(full_stack, a)
    with ThreadPoolExecutor() as threads:
        holding = threads.submit(visitor.text, "/cart/hold?item=held")
        wait_for(lambda: full_stack.on_data("cat held || true"))
        assert visitor.text("/cart/add?item=milk") == "null [tea, milk]"
        full_stack.on_data("rm held")
        assert holding.result() == "null [tea, milk]"
    assert visitor.text("/cart/show", on=b) == "null [tea, milk]"


@contextmanager
def adding_milk(stack, visitor, worker):
    """A request that has changed the cart on that worker, and ends after the block."""
    tab = Visitor(stack)
    tab.cookies = dict(visitor.cookies)
    with ThreadPoolExecutor() as threads:
        adding = threads.submit(tab.text, "/cart/add-when-told?item=milk", on=worker)
        wait_for(lambda: stack.shell(worker, "cat milk || true").stdout)
        try:
            yield
        finally:
            stack.shell(worker, "rm milk")
        assert adding.result() == "null [tea, milk]"


@pytest.mark.parametrize("returns", [False, True], ids=["stays", "returns"])
def test_a_race_of_two_workers_keeps_changes_to_different_attributes(full_stack, returns):
    a, b = full_stack.workers()
    visitor = shopper(full_stack, a)
    with adding_milk(full_stack, visitor, a):
        assert visitor.text("/cart/colour?item=red", on=b) == "red null [tea]"
        if returns:
            assert visitor.text("/cart/colour", on=a) == "red null [tea, milk]"
    assert [visitor.text("/cart/colour", on=w) for w in (b, a)] == ["red null [tea, milk]"] * 2


def test_a_race_for_one_attribute_goes_to_the_first_write_and_is_reported(full_stack):
    a, b = full_stack.workers()
    visitor = shopper(full_stack, a)
    with adding_milk(full_stack, visitor, a):
        assert visitor.text("/cart/add?item=jam", on=b) == "null [tea, jam]"
    assert [visitor.text("/cart/show", on=w) for w in (b, a)] == ["null [tea, jam]"] * 2
    full_stack.wait_for_log('changed first: its attribute "items" cannot be merged', timeout=10)


def test_a_write_that_loses_its_race_to_a_logout_brings_nothing_back(full_stack):
    a, b = full_stack.workers()
    visitor, thief = shopper(full_stack, a), Visitor(full_stack)
    thief.cookies = dict(visitor.cookies)
    with adding_milk(full_stack, visitor, a):
        visitor.text("/cart/logout", on=b)
    assert thief.text("/cart/show", on=b) == "null []"


def test_a_logout_ends_the_session_in_every_application_that_shares_its_cookie(full_stack):
    a, b = full_stack.workers()
    visitor, neighbour = shopper(full_stack, a), Visitor(full_stack, "/old")
    neighbour.cookies = dict(visitor.cookies)
    assert neighbour.text("/cart/add?item=jam") == "null [jam]"
    assert neighbour.cookies == visitor.cookies
    visitor.text("/cart/logout", on=b)
    assert neighbour.text("/cart/show", on=b) == "null []"


def test_a_session_that_cannot_be_stored_lives_in_memory_and_is_named_once(full_stack):
    a, b = full_stack.workers()
    for worker, other in ((a, b), (b, a)):
        visitor = shopper(full_stack, worker)
        visitor.text("/cart/spoil")
        assert visitor.text("/cart/add?item=milk") == "null [tea, milk]"
        assert visitor.text("/cart/show", on=other) == "null []"
    words = 'its attribute "printer" cannot be serialised .*java.lang.Object'
    full_stack.wait_for_log(words)
    assert len(re.findall(words, full_stack.log())) == 1


def test_a_session_that_cannot_be_read_becomes_a_new_one(full_stack):
    a, b = full_stack.workers()
    visitor = shopper(full_stack, a)
    before = visitor.cookies["JSESSIONID"].partition(".")[0]
    full_stack.on_data("touch items-have-changed")
    assert visitor.text("/cart/add?item=milk", on=b) == "null [milk]"
    full_stack.on_data("rm items-have-changed")
    assert not visitor.cookies["JSESSIONID"].startswith(before)
    assert visitor.text("/cart/show", on=a) == "null [milk]"
    full_stack.wait_for_log("cannot read a stored session, .*InvalidClassException")


@pytest.mark.parametrize(("fault", "cure"), [("pause", "unpause"), ("stop", "start")])
def test_sessions_go_on_through_an_outage_and_are_stored_after_it(full_stack, fault, cure):
    stack = full_stack
    a, b = stack.workers()
    visitor, leaver, thief = shopper(stack, a), shopper(stack, a), Visitor(stack)
    thief.cookies = dict(leaver.cookies)
    newest = "select max(expires), count(*) from sessions"
    expires, count = map(int, stack.sql(newest).split("|"))
    stack.cli(fault, stack.name("db"))

    # The one wait is as long as the limit, and so would cost the worker if it counted.
    assert visitor.text("/cart/add?item=milk") == "null [tea, milk]"
    leaver.text("/cart/logout")
    assert visitor.text("/cart/add?item=jam") == "null [tea, milk, jam]"

    stack.cli(cure, stack.name("db"))
    stack.wait_for_database()
    caught_up = f"select max(expires) > {expires} and count(*) < {count} from sessions"
    wait_for(lambda: stack.sql(caught_up) == "t")
    assert visitor.text("/cart/show", on=b) == "null [tea, milk, jam]"
    assert thief.text("/cart/show", on=b) == "null []"
    assert "is dead" not in stack.log()


def test_a_request_without_a_session_cookie_does_not_touch_the_database(full_stack):
    stack = full_stack
    before = rows(stack)
    troubles = {w: stack.docker.logs(w).count(b"Sessions stay") for w in stack.workers()}
    stack.cli("pause", stack.name("db"))
    statuses = {stack.request(path).status for path in ("/do/work", "/cart/blank") * 4}
    stack.cli("unpause", stack.name("db"))
    assert statuses == {200}
    assert troubles == {w: stack.docker.logs(w).count(b"Sessions stay") for w in stack.workers()}
    assert rows(stack) <= before


@pytest.mark.slow
def test_a_session_lasts_while_it_is_used_anywhere_and_its_row_goes_when_it_expires(full_stack):
    stack = full_stack
    a, b = stack.workers()
    visitor, idler = shopper(stack, a), shopper(stack, a)
    for each in (visitor, idler):
        each.text("/cart/timeout?item=3")
    for _ in range(5):
        visitor.text("/do/work?ms=900", on=b)
    assert visitor.text("/cart/show", on=a) == "null [tea]"
    assert idler.text("/cart/show", on=b) == "null []"

    stack.sql("update sessions set expires = expires - 3600000")
    wait_for(lambda: rows(stack) == 0)


@pytest.mark.slow
def test_sessions_can_stay_in_memory(new_stack, shop):
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=2, SESSIONS="Memory")
    stack.up()
    a, b = stack.workers()
    visitor = shopper(stack, a)
    assert visitor.text("/cart/add?item=milk") == "null [tea, milk]"
    assert rows(stack) == 0
    assert visitor.text("/cart/show", on=b) == "null []"
