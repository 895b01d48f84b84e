"""What comes from a worker is data, whatever the application in it does."""

import json
from contextlib import suppress
from dataclasses import asdict, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from loguru import logger

from harness.values import LOOP
from jetty_watchdog import log
from jetty_watchdog.notes import Note
from jetty_watchdog.probe import parse_line
from jetty_watchdog.relay import Entry, merged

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


def test_the_relay_keeps_the_newest_version_of_a_bounded_number_of_entries():
    lifted = replace(ENTRY, version=8, pause=0)
    assert merged([ENTRY, lifted], now=0) == merged([lifted, ENTRY], now=0) == {lifted}
    assert merged([ENTRY], now=4000) == set()
    flood = [replace(ENTRY, key=str(n), due=n) for n in range(1000)]
    assert merged(flood, now=0) == set(flood[-256:])


def test_no_text_can_forge_a_log_line(capsys):
    log.configure()
    logger.info("a\n12:00 SUCCESS \x1b[2J\u2028\u202e <red>{x}</red> é…")
    logger.remove()
    assert capsys.readouterr().out.endswith(
        " INFO     a\\n12:00 SUCCESS \\x1b[2J\\u2028\\u202e <red>{x}</red> é…\n"
    )


def test_a_json_log_has_one_object_to_a_line(capsys):
    log.configure("JSON")
    logger.bind(pool="blog").warning('a\n"{b}" <red>')
    logger.remove()
    line = json.loads(capsys.readouterr().out)
    assert line.pop("time")
    assert line == {"level": "warning", "message": 'a\\n"{b}" <red>', "pool": "blog"}
