from harness.values import exit_of, pool, report, worker
from jetty_watchdog.pool.backoff import start_delays

DOWN = worker(1), worker(3, state="restarting")


def test_the_delay_before_a_start_doubles_with_each_failure_until_one_works():
    delays, seen = {}, []
    for _ in range(8):
        delays = start_delays(delays, pool(*DOWN, exits=(exit_of(3, 78, unasked=True),)))
        seen.append(delays["w3"])
    assert seen == [1, 2, 4, 8, 16, 32, 60, 60]
    assert start_delays(delays, pool(*DOWN)) == delays
    assert start_delays(delays, pool(worker(1), worker(3))) == {}


def test_a_crash_or_a_stop_delays_nothing():
    exits = exit_of(3, 137, unasked=True, report=report(3)), exit_of(3, 143)
    assert start_delays({}, pool(*DOWN, exits=exits)) == {}
