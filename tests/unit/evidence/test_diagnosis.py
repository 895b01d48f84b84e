from dataclasses import replace

import pytest

from jetty_watchdog.evidence.diagnosis import NO_DUMP, Thread, diagnose
from jetty_watchdog.evidence.stacks import Sample

BELOW = ("com.shop.Page.get(Page.java:9)", "org.eclipse.jetty.Server.run(Server.java:1)")


def sample(*methods, state="RUNNABLE", on_cpu=True):
    return Sample(state, (*(f"{method}(X.java:1)" for method in methods), *BELOW), on_cpu)


def found(*samples, dump=None, packages=()):
    diagnosis = diagnose(samples, dump, packages)
    return f"{diagnosis.kind} {diagnosis.place.partition('(')[0]}"


READ = "sun.nio.ch.Net.poll"
PARK = "jdk.internal.misc.Unsafe.park"


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        (sample("java.util.regex.Pattern.match", "org.hibernate.Q.list"), "loop"),
        (sample(READ, "org.postgresql.Stream.read", on_cpu=False), "database"),
        (sample(PARK, "com.zaxxer.hikari.Pool.get", state="TIMED_WAITING"), "database"),
        (sample(READ, on_cpu=False), "network"),
        (sample(PARK, "jdk.internal.net.http.Client.send", state="WAITING"), "network"),
        (sample(PARK, "java.util.concurrent.locks.ReentrantLock.lock", state="WAITING"), "lock"),
        (sample(state="BLOCKED"), "lock"),
        (sample("java.lang.Thread.sleep", state="TIMED_WAITING"), "wait"),
        (sample("java.io.FileInputStream.readBytes", on_cpu=False), "wait"),
    ],
)
def test_each_kind_points_to_the_application_s_frame(last, expected):
    assert found(last) == f"{expected} com.shop.Page.get"


def test_a_loop_is_in_the_method_that_never_returns():
    samples = [sample(f"com.shop.Step.{step}", "com.shop.Ledger.reconcile") for step in "abb"]
    assert found(*samples) == "loop com.shop.Ledger.reconcile"


def test_most_samples_decide_and_not_the_last():
    query = sample(READ, "com.mysql.Stream.read", "com.shop.Orders.load")
    assert found(query, query, sample("com.shop.Row.format")) == "database com.shop.Orders.load"


def test_the_application_s_own_packages_beat_a_library_that_nobody_knows():
    stack = sample("net.obscure.Parser.next")
    assert found(stack) == "loop net.obscure.Parser.next"
    assert found(stack, packages=["com.shop."]) == "loop com.shop.Page.get"


def test_a_lock_s_holder_a_deadlock_and_thrashing_come_from_the_thread_dump():
    blocked = sample(state="BLOCKED")
    mine = Thread(1, "request", "Lock@1", 2, blocked.stack)
    holder = Thread(2, "indexer", "", -1, sample("com.shop.Index.build").stack)
    waiting = diagnose([blocked], replace(NO_DUMP, threads=(mine, holder)), ())
    assert (waiting.kind, waiting.details) == (
        "lock",
        (
            '"request" is at com.shop.Page.get(Page.java:9), and waits for Lock@1, which '
            '"indexer" holds.',
            '"indexer" is at com.shop.Index.build(X.java:1).',
        ),
    )
    circle = replace(NO_DUMP, threads=(mine, replace(holder, holder=1)))
    assert found(blocked, dump=circle).startswith("deadlock")
    assert found(sample(), dump=replace(NO_DUMP, gc_share=0.8)).startswith("memory")
