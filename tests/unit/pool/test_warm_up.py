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
