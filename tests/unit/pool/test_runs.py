from harness.values import exit_of, report
from jetty_watchdog.pool.runs import KEPT_FOR, Runs


def test_a_late_exit_gets_the_report_of_the_run_that_ended_and_not_of_the_restart():
    runs, crashed, restarted = Runs(), report(1, requests=3), report(1, run="next")
    runs.hear(report(1), now=1)
    runs.hear(crashed, now=5)
    runs.hear(restarted, now=7)
    assert runs.with_report(exit_of(1, at=6)).report == crashed
    assert runs.with_report(exit_of(1, at=6.5)).report is None
    assert runs.with_report(exit_of(1)).report == restarted


def test_a_report_outlasts_its_container_for_a_while():
    for later, expected in [(KEPT_FOR - 1, report(1)), (KEPT_FOR, None)]:
        runs = Runs()
        runs.forget_all_but(["id1"], now=0)
        runs.hear(report(1), now=0)
        runs.forget_all_but([], now=later)
        assert runs.with_report(exit_of(1)).report == expected
