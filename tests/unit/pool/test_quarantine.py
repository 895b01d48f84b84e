from dataclasses import replace

from jetty_watchdog.pool.quarantine import Entry, merged

ENTRY = Entry("key", 7, "GET /report", 1, 30, 130.0, False)


def test_the_relay_keeps_the_newest_version_of_a_bounded_number_of_entries():
    lifted = replace(ENTRY, version=8, pause=0)
    assert merged([ENTRY, lifted], now=0) == merged([lifted, ENTRY], now=0) == {lifted}
    assert merged([ENTRY], now=4000) == set()
    flood = [replace(ENTRY, key=str(n), due=n) for n in range(1000)]
    assert merged(flood, now=0) == set(flood[-256:])
