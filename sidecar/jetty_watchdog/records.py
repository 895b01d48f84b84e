"""The statements with which the sidecar writes its records, and keeps their size bounded."""

import json
import time
from dataclasses import asdict

from psycopg2.extensions import cursor as Cursor

from jetty_watchdog import stacks
from jetty_watchdog.incident import Incident
from jetty_watchdog.model import Json
from jetty_watchdog.notes import Slow, Timing

MOST_INCIDENTS = 100_000
MOST_WITH_EVIDENCE = 1000
MOST_PLACES = 1000  # Of causes, of slow places, and of timed pages.


def write_incident(cursor: Cursor, incident: Incident, is_new: bool) -> int | None:
    """Returns its id."""
    overrun = incident.overrun
    values = {
        **vars(incident),
        "age": time.monotonic() - incident.found_at,
        "cause": incident.cause.value,
        "kind": incident.kind,
        "group": incident.group[:500],
        "culprit": overrun and overrun.diagnosis.place,
        "timeline": json.dumps(incident.timeline),
        "log": incident.log and stacks.text(incident.log, len(incident.log)),
    }
    if is_new:
        values["overrun"] = overrun and json.dumps(asdict(overrun))
        cursor.execute("select record_death(%(pool)s, %(run)s, %(container)s, %(overrun)s)", values)
    cursor.execute(
        "update incidents set worker = %(worker)s, cause = %(cause)s, kind = %(kind)s,"
        " place = %(group)s, culprit = %(culprit)s, summary = %(summary)s,"
        " version = coalesce(%(version)s, version), timeline = %(timeline)s, log = %(log)s,"
        " bystanders = greatest(bystanders, %(bystanders)s), lost = %(lost)s,"
        " seconds = %(seconds)s,"
        " occurred_at = least(occurred_at, now() - %(age)s * interval '1 second')"
        " where run = %(run)s returning id",
        values,
    )
    return next((int(number) for (number,) in cursor), None)


def write_note(cursor: Cursor, pool: str, note: Slow | Timing) -> None:
    if isinstance(note, Timing):
        cursor.execute(
            "insert into timings as t (pool, method, pattern, requests, longest)"
            " values (%s, %s, %s, %s, %s) on conflict (pool, method, pattern) do update set"
            " requests = t.requests + excluded.requests, last_at = now(),"
            " longest = greatest(t.longest, excluded.longest)",
            [pool, note.method, note.pattern, note.count, note.longest],
        )
        return
    cursor.execute(
        "insert into slow_places as s (pool, place, kind, longest, request, request_id, stack)"
        " values (%(pool)s, %(place)s, %(kind)s, %(seconds)s, %(request)s, %(id)s, %(stack)s)"
        " on conflict (pool, place) do update set requests = s.requests + 1, last_at = now();"
        " update slow_places set kind = %(kind)s, longest = %(seconds)s, request = %(request)s,"
        " request_id = %(id)s, stack = %(stack)s"
        " where pool = %(pool)s and place = %(place)s and longest < %(seconds)s",
        {
            "pool": pool,
            "place": note.diagnosis.group[:500],
            "kind": note.diagnosis.kind.value,
            "seconds": note.seconds,
            "request": note.request,
            "id": note.request_id,
            "stack": list(note.diagnosis.stack),
        },
    )


def write_status(cursor: Cursor, status: Json, age: float) -> None:
    cursor.execute(
        "insert into status (overview, passed_at) values (%s, now() - %s * interval '1 second')"
        " on conflict (single) do update"
        " set overview = excluded.overview, passed_at = excluded.passed_at",
        [json.dumps(status), age],
    )


def prune(cursor: Cursor) -> None:
    # A row's expiry lags behind its session's by up to a minute.
    cursor.execute(
        "delete from sessions where expires < (extract(epoch from now()) * 1000)::bigint - 120000"
    )
    older = "id <= (select max(id) from incidents) - %s"
    cursor.execute(f"delete from incidents where {older} and not lasting", [MOST_INCIDENTS])
    cursor.execute(
        "update incidents set log = null, overrun = overrun #- '{scene,dump}', trimmed = true"
        f" where {older} and not trimmed and not lasting"
        " and id not in (select latest from causes)",
        [MOST_WITH_EVIDENCE],
    )
    for table, worth in (("causes", "last_at"), ("slow_places", "last_at"), ("timings", "longest")):
        cursor.execute(
            f"delete from {table} where ctid in"
            f" (select ctid from {table} order by {worth} desc offset %s)",
            [MOST_PLACES],
        )
    cursor.execute("delete from timings where last_at < now() - interval '30 days'")
