"""Keeps the size of the records bounded."""

from psycopg2.extensions import cursor as Cursor

MOST_INCIDENTS = 100_000
MOST_WITH_EVIDENCE = 1000
MOST_PLACES = 1000  # Of causes, of slow places, and of timed pages.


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
