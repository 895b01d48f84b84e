"""What comes from a worker is data, whatever the application in it does."""

import json
from dataclasses import asdict

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.values import LOOP, report
from jetty_watchdog.evidence import messages
from jetty_watchdog.evidence.notices import Slow

RUN = "0f8fad5b-d9cb-469f-a165-70867728950e"
ENTRY = {"key": "k", "version": 7, "request": "GET /", "strikes": 1, "pause": 30, "due_in": -0.5}
REPORT = asdict(report(1, run=RUN, overrun=LOOP)) | {"quarantine": [ENTRY | {"on_trial": False}]}
NOTICE = {**asdict(LOOP), "text": "a", "seconds": 2, "thread": "indexer", "count": 1}
KINDS = ["remark", "slow", "busy thread", "timing"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=4,
)


def read(message):
    return messages.read(json.dumps(message).encode())


def read_or_refuse(message):
    """Only the reading may fail. What comes of it must then work."""
    try:
        return read(message)
    except ValueError:
        return None


def assert_storable(message):
    stored = msgspec.json.encode(message).replace(b"\\\\", b"")
    assert b"\\u0000" not in stored


def test_a_report_and_each_kind_of_notice_are_read():
    heard = read(REPORT)
    assert (heard.run, heard.overrun, heard.quarantine[0].duration) == (RUN, LOOP, 30)
    kinds = [type(read(NOTICE | {"note": kind})).__name__ for kind in KINDS]
    assert kinds == ["Remark", "Slow", "BusyThread", "Timing"]


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ({"run": "one"}, r"\$\.run"),
        ({"requests": -1}, r"\$\.requests"),
        ({"version": "x" * 5000}, r"\$\.version"),
        ({"overrun": asdict(LOOP) | {"stack": [1]}}, r"\$\.overrun\.stack\[0\]"),
        ({"overrun": {"request": "GET /"}}, "missing required field"),
        ({"note": "gossip"}, "gossip"),
    ],
)
def test_a_bad_line_is_refused_with_the_place_that_is_wrong(change, place):
    with pytest.raises(ValueError, match=place):
        read(REPORT | change)


@pytest.mark.parametrize("line", [b"", b"\xff", b"[]", b'{"note":' + b"[" * 100_000])
def test_what_is_no_message_is_refused(line):
    with pytest.raises(ValueError, match=r"truncated|malformed|Expected|recursion"):
        messages.read(line)


def test_a_share_is_between_nothing_and_all():
    scene = {"cpu_share": 1.07, "gc_share": -0.1, "threads": []}
    dump = read(REPORT | {"overrun": asdict(LOOP) | {"scene": scene}}).overrun.scene
    assert (dump.cpu_share, dump.gc_share) == (1, 0)


def test_a_nul_goes_and_text_that_only_spells_one_stays():
    assert read(REPORT | {"worn": "a\0b \\u0000 \\\0"}).worn == "a?b \\u0000 \\?"


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from([*REPORT, *asdict(LOOP)]), JSON)
def test_an_odd_report_is_refused_or_usable(key, value):
    if heard := read_or_refuse({**REPORT, "overrun": {**asdict(LOOP), key: value}, key: value}):
        assert heard.overrun is None or " ran past its " in str(heard.overrun)
        assert_storable(heard)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.sampled_from(KINDS), st.sampled_from([*NOTICE]), JSON)
def test_an_odd_notice_is_refused_or_usable(kind, key, value):
    if heard := read_or_refuse({**NOTICE, "note": kind, key: value}):
        assert not isinstance(heard, Slow) or " at " in str(heard.diagnosis)
        assert_storable(heard)
