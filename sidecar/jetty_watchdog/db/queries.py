"""Reads the records, for the commands and the dashboard. No query grows with the incidents."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict

import psycopg2
from psycopg2.extensions import connection as Connection
from psycopg2.extras import RealDictCursor

from jetty_watchdog.common.errors import UnreachableError
from jetty_watchdog.common.types import Json
from jetty_watchdog.db import schema
from jetty_watchdog.evidence.overrun import Overrun

OUTLINE = "id, occurred_at, pool, worker, cause, kind, culprit, summary, bystanders, lost, seconds"


class History:
    def __init__(self, connection: Connection) -> None:
        self._cursor = connection.cursor(cursor_factory=RealDictCursor)

    def _rows(self, query: str, *values: object) -> list[Json]:
        self._cursor.execute(query, values)
        return list(self._cursor)

    def status(self) -> Json | None:
        """The sidecar's last pass, and its age in seconds."""
        age = "greatest(0, extract(epoch from now() - passed_at))::float as age"
        rows = self._rows(f"select overview, {age} from status")
        return {**rows[0]["overview"], "age": rows[0]["age"]} if rows else None

    def causes(self, most: int) -> list[Json]:
        return self._rows(
            "select pool, kind, place, incidents, lost, first_at, last_at, latest from causes"
            " order by incidents desc, latest desc limit %s",
            most,
        )

    def totals(self) -> list[Json]:
        columns = "incidents", "lost", "recoveries", "seconds"
        sums = ", ".join(f"sum({column})::float as {column}" for column in columns)
        return self._rows(f"select pool, kind, {sums} from causes group by pool, kind")

    def latest(self, most: int) -> list[Json]:
        return self._rows(f"select {OUTLINE} from incidents order by id desc limit %s", most)

    def incident(self, number: int) -> Json | None:
        rows = self._rows(
            f"select {OUTLINE}, container, version, timeline, overrun, log, trimmed,"
            " (select incidents from causes c where (c.pool, c.kind, c.place)"
            " = (i.pool, i.kind, i.place)) as of_this_cause from incidents i where id = %s",
            min(max(number, 0), 2**63 - 1),
        )
        if not rows:
            return None
        incident = {**rows[0], "overrun": None, "diagnosis": None}
        with suppress(ValueError):  # A worker may have stored anything.
            overrun = Overrun.from_json(rows[0]["overrun"])
            incident |= {"overrun": asdict(overrun), "diagnosis": asdict(overrun.diagnosis)}
            incident["summary"] = incident["summary"] or str(overrun)
        return incident

    def slow_places(self, most: int) -> list[Json]:
        return self._rows("select * from slow_places order by longest desc limit %s", most)

    def timings(self, pool: str) -> list[Json]:
        columns = "method, pattern, requests, longest"
        return self._rows(f"select {columns} from timings where pool = %s", pool)


@contextmanager
def read(dsn: str) -> Iterator[History]:
    try:
        with closing(schema.connect(dsn)) as connection:
            yield History(connection)
    except psycopg2.Error as error:
        said = " ".join(str(error).split())
        raise UnreachableError(f"The database does not answer: {said}") from error
