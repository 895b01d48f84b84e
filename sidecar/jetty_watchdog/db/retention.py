"""Keeps the size of each pool's records bounded. No pool can push out those of another."""

from psycopg2.extensions import cursor as Cursor

MOST_INCIDENTS = 100_000
MOST_WITH_EVIDENCE = 1000
MOST_PLACES = 1000  # Of causes, of slow places, and of timed pages.


def prune(cursor: Cursor) -> None:
    # A row's expiry lags behind its session's by up to a minute.
    cursor.execute(
        "delete from sessions where expires < (extract(epoch from now()) * 1000)::bigint - 120000"
    )
    cursor.execute("delete from timings where last_at < now() - interval '30 days'")
    cursor.execute("select name from pools")
    for (pool,) in cursor.fetchall():
        _prune_places(cursor, pool)
        _prune_incidents(cursor, pool)


def _prune_places(cursor: Cursor, pool: str) -> None:
    for table, worth in (("causes", "latest"), ("slow_places", "last_at"), ("timings", "longest")):
        cursor.execute(
            f"delete from {table} where ctid in"
            f" (select ctid from {table} where pool = %s order by {worth} desc offset %s)",
            [pool, MOST_PLACES],
        )


def _prune_incidents(cursor: Cursor, pool: str) -> None:
    if last := _newest_beyond(cursor, pool, MOST_INCIDENTS):
        cursor.execute("delete from incidents where pool = %s and id <= %s", [pool, last])
    if last := _newest_beyond(cursor, pool, MOST_WITH_EVIDENCE):
        # A worker may have stored anything, and #- fails on what is no object.
        cursor.execute(
            "update incidents set log = null, trimmed = true,"
            " overrun = case jsonb_typeof(overrun -> 'scene')"
            " when 'object' then overrun #- '{scene,dump}' else overrun end"
            " where pool = %s and id <= %s and not trimmed"
            " and id not in (select latest from causes)",
            [pool, last],
        )


def _newest_beyond(cursor: Cursor, pool: str, kept: int) -> int | None:
    cursor.execute(
        "select id from incidents where pool = %s order by id desc offset %s limit 1", [pool, kept]
    )
    return next((int(number) for (number,) in cursor), None)
