"""The statements with which the sidecar writes its records."""

import time
from collections.abc import Iterator

import msgspec
from psycopg2.extensions import cursor as Cursor

from jetty_watchdog.db.stored import overrun_of
from jetty_watchdog.evidence.notices import Slow, Timing
from jetty_watchdog.pool.incident import Incident
from jetty_watchdog.pool.model import Death, Reason

LONGEST_PLACE = 500  # It is part of an index.


def write_incident(cursor: Cursor, incident: Incident, is_new: bool, bare: bool) -> int | None:
    """Returns its id. `bare` leaves the evidence out, and all but ASCII.

    The first account of a death stands, since a later sidecar knows less of how it began.
    """
    overrun = incident.death.overrun
    texts = {
        "worker": incident.worker,
        "summary": incident.death.summary,
        "group": incident.group[:LONGEST_PLACE],
        "culprit": overrun and overrun.diagnosis.place,
        "version": incident.version,
        "log": None if bare or incident.log is None else incident.log.replace("\0", "?"),
        "overrun": _json(overrun) if overrun and is_new and not bare else None,
        "timeline": _json(incident.timeline) if incident.timeline else None,
    }
    if bare:
        texts = {k: text and text.encode("ascii", "replace").decode() for k, text in texts.items()}
    values = vars(incident) | texts
    values |= {"cause": incident.death.reason.value, "kind": incident.kind}
    cursor.execute(
        ("select record_death(%(pool)s, %(run)s, %(container)s, %(overrun)s);" if is_new else "")
        + " update incidents set worker = coalesce(%(worker)s, worker),"
        " cause = coalesce(cause, %(cause)s), summary = coalesce(summary, %(summary)s),"
        " kind = %(kind)s, place = %(group)s, culprit = coalesce(culprit, %(culprit)s),"
        " version = coalesce(%(version)s, version), timeline = %(timeline)s,"
        " log = coalesce(%(log)s, log), bystanders = greatest(bystanders, %(bystanders)s),"
        " lost = coalesce(%(lost)s, lost), seconds = %(seconds)s,"
        " occurred_at = least(occurred_at, now() - %(age)s * interval '1 second')"
        " where run = %(run)s returning id",
        values | {"age": time.monotonic() - incident.found_at},
    )
    return next((int(number) for (number,) in cursor), None)


def undescribed_incidents(cursor: Cursor) -> Iterator[Incident]:
    """Those that only a worker's own flag has made. That worker may be gone by now."""
    cursor.execute(
        "select run::text, i.container, name, i.pool, overrun::text"
        " from incidents i left join workers using (run) where kind is null order by id limit 100"
    )
    for run, container, name, pool, stored in cursor.fetchall():
        if overrun := overrun_of(stored):
            death = Death.by(overrun, run)
        else:
            death = Death(Reason.FLAGGED, run, "it flagged itself dead, with no usable evidence")
        yield Incident(run, container, name, pool, death, found_at=time.monotonic())


def write_notice(cursor: Cursor, pool: str, notice: Slow | Timing) -> None:
    if isinstance(notice, Timing):
        cursor.execute(
            "insert into timings as t (pool, method, pattern, requests, longest)"
            " values (%s, %s, %s, %s, %s) on conflict (pool, method, pattern) do update set"
            " requests = t.requests + excluded.requests, last_at = now(),"
            " longest = greatest(t.longest, excluded.longest)",
            [pool, notice.method, notice.pattern, notice.count, notice.seconds],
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
            "place": notice.diagnosis.group[:LONGEST_PLACE],
            "kind": notice.diagnosis.kind.value,
            "seconds": notice.seconds,
            "request": notice.request,
            "id": notice.request_id,
            "stack": list(notice.diagnosis.stack),
        },
    )


def write_status(cursor: Cursor, json: str, age: float) -> None:
    cursor.execute(
        "insert into status (overview, passed_at) values (%s, now() - %s * interval '1 second')"
        " on conflict (single) do update"
        " set overview = excluded.overview, passed_at = excluded.passed_at",
        [json, age],
    )


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
