"""The statements with which the sidecar writes its records."""

import json
import time
from dataclasses import asdict

from psycopg2.extensions import cursor as Cursor

from jetty_watchdog.common.types import Json
from jetty_watchdog.evidence import stacks
from jetty_watchdog.evidence.notices import Slow, Timing
from jetty_watchdog.pool.incident import Incident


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
