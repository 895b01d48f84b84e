from msgspec.structs import replace

from jetty_watchdog.evidence.messages import QuarantineEntry
from jetty_watchdog.pool.quarantine import Quarantined, merged

ENTRY = QuarantineEntry("key", 7, "GET /report", strikes=1, duration=30, due_in=30, retrying=False)


def test_the_newest_version_of_a_bounded_number_of_entries_is_kept():
    refused = Quarantined(ENTRY, heard_at=100)
    lifted = refused.lifted(now=110)
    assert merged([refused, lifted], now=0) == merged([lifted, refused], now=0) == {lifted}
    assert merged([refused], now=4000) == set()
    flood = [Quarantined(replace(ENTRY, key=str(n)), heard_at=n) for n in range(1000)]
    assert merged(flood, now=0) == set(flood[-256:])


def test_an_entry_is_handed_on_with_the_time_that_it_has_left():
    assert Quarantined(ENTRY, heard_at=100).as_of(112).due_in == 18
