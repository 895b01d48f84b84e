import json
from contextlib import suppress
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.values import LOOP
from jetty_watchdog.clients.probe import parse_line
from jetty_watchdog.evidence.notices import Note
from jetty_watchdog.pool.quarantine import Entry

RUN = "0f8fad5b-d9cb-469f-a165-70867728950e"
ENTRY = Entry("key", 7, "GET /report", 1, 30, 130.0, False)
REPORT = {
    **{"container": "id1", "run": RUN, "phase": "ready", "requests": 2, "overrun": asdict(LOOP)},
    **{"overruns": 1, "runaway_share": 0.001, "quarantine": [ENTRY.to_json(now=100)]},
    **{"worn": "", "version": "1", "age": 9, "served": 5, "limit": 3, "rules": []},
}
NOTE = {**asdict(LOOP), "text": "a", "seconds": 2, "thread": "indexer", "count": 1}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=4,
)


def test_a_report_is_read_only_from_the_container_that_was_asked():
    report, entries = parse_line(json.dumps(REPORT), "id1", None, now=100)
    assert (report.overrun, entries) == (LOOP, [ENTRY])
    with pytest.raises(ValueError, match="another container"):
        parse_line(json.dumps(REPORT), "id2", None, now=100)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from([*REPORT, *asdict(LOOP)]), JSON)
def test_an_odd_report_is_refused_or_usable(key, value):
    odd = {**REPORT, "overrun": {**asdict(LOOP), key: value}, key: value}
    with suppress(ValueError):
        report, _ = parse_line(json.dumps(odd), "id1", None, now=100)
        assert report.overrun is None or " ran past its " in str(report.overrun)
        assert "\\u0000" not in json.dumps(
            report.overrun and asdict(report.overrun), allow_nan=False
        )


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.sampled_from(["remark", "slow", "busy thread", "timing"]), st.sampled_from([*NOTE]), JSON)
def test_an_odd_note_is_refused_or_usable(kind, key, value):
    before, _ = parse_line(json.dumps(REPORT), "id1", None, now=100)
    assert isinstance(parse_line(json.dumps({**NOTE, "note": kind}), "id1", before, 100), Note)
    with suppress(ValueError):
        note = parse_line(json.dumps({**NOTE, "note": kind, key: value}), "id1", before, 100)
        assert isinstance(note, Note)
