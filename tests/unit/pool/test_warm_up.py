from dataclasses import replace

import pytest

from harness.values import LOOP, dead, pool, worker
from jetty_watchdog.evidence.overrun import Standing
from jetty_watchdog.pool.warm_up import Suspects


@pytest.mark.parametrize(
    ("change", "suspected"),
    [
        ({"state": "TIMED_WAITING"}, {"com.shop.Ledger.add"}),
        ({"state": "TIMED_WAITING", "standing": Standing.WARM}, set()),
        ({"state": "BLOCKED"}, set()),
        ({}, set()),
    ],
)
def test_a_place_may_be_a_start_up_once_a_successor_has_died_there_too(change, suspected):
    overrun, suspects = replace(LOOP, **{"standing": Standing.COLD, **change}), Suspects()
    suspects.see(pool(dead(1, overrun=overrun), worker(2)))
    suspects.see(pool(dead(2, overrun=overrun), worker(3)))
    assert not suspects.methods
    suspects.see(pool(dead(3, overrun=overrun)))
    assert suspects.methods == suspected
    suspects.see(pool(dead(4, overrun=replace(overrun, standing=Standing.HAD_ITS_CHANCE))))
    suspects.see(pool(dead(5, overrun=overrun)))
    assert not suspects.methods


def of_version(version, each):
    report = replace(each.reading.report, version=version)
    return replace(each, reading=replace(each.reading, report=report))


def die_twice(suspects, version):
    overrun = replace(LOOP, standing=Standing.COLD, state="TIMED_WAITING")
    for number in (1, 2):
        suspects.see(pool(of_version(version, dead(number, overrun=overrun))))


def test_a_suspicion_lasts_as_long_as_its_version():
    suspects, old, new = Suspects(), of_version("1", worker(3)), of_version("2", worker(4))
    die_twice(suspects, "1")
    held = []
    for workers in [(worker(3, phase=None),), (old, new), (old,), (new,), (old,)]:
        suspects.see(pool(*workers))
        held.append(bool(suspects.methods))
    assert held == [True, False, True, False, False]


def test_a_hang_of_one_version_may_be_a_start_up_in_the_next():
    suspects = Suspects()
    die_twice(suspects, "1")
    hang = dead(3, overrun=replace(LOOP, standing=Standing.HAD_ITS_CHANCE))
    suspects.see(pool(of_version("1", hang)))
    assert not suspects.methods
    die_twice(suspects, "2")
    assert suspects.methods == {"com.shop.Ledger.add"}
