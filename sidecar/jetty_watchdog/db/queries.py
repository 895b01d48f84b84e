"""Reads the records, for the commands and the dashboard. No query grows with the incidents."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from typing import TypeVar

import msgspec
import psycopg2
from psycopg2.extensions import connection as Connection
from psycopg2.extras import RealDictCursor

from jetty_watchdog.common.errors import UnreachableError
from jetty_watchdog.common.types import Json
from jetty_watchdog.db import schema
from jetty_watchdog.db.stored import overrun_of

OUTLINE = "id, occurred_at, pool, worker, cause, kind, culprit, summary, bystanders, lost, seconds"

Status = TypeVar("Status")


class Queries:
    def __init__(self, connection: Connection) -> None:
        self._cursor = connection.cursor(cursor_factory=RealDictCursor)

    def _rows(self, query: str, *values: object) -> list[Json]:
        self._cursor.execute(query, values)
        return list(self._cursor)

    def status(self, shape: type[Status]) -> tuple[Status, float] | None:
        """The sidecar's last pass, and its age in seconds."""
        age = "greatest(0, extract(epoch from now() - passed_at))::float as age"
        for row in self._rows(f"select overview::text, {age} from status"):
            return msgspec.json.decode(row["overview"], type=shape), row["age"]
        return None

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
            f"select {OUTLINE}, container, version, timeline, overrun::text, log, trimmed,"
            " (select incidents from causes c where (c.pool, c.kind, c.place)"
            " = (i.pool, i.kind, i.place)) as of_this_cause from incidents i where id = %s",
            min(max(number, 0), 2**63 - 1),
        )
        if not rows:
            return None
        incident = {**rows[0], "overrun": None, "diagnosis": None}
        if overrun := overrun_of(rows[0]["overrun"]):
            incident |= {"overrun": asdict(overrun), "diagnosis": asdict(overrun.diagnosis)}
            incident["summary"] = incident["summary"] or str(overrun)
        return incident

    def slow_places(self, most: int) -> list[Json]:
        return self._rows("select * from slow_places order by longest desc limit %s", most)

    def timings(self, pool: str) -> list[Json]:
        columns = "method, pattern, requests, longest"
        return self._rows(f"select {columns} from timings where pool = %s", pool)


@contextmanager
def read(dsn: str) -> Iterator[Queries]:
    try:
        with closing(schema.connect(dsn)) as connection:
            yield Queries(connection)
    except psycopg2.Error as error:
        said = " ".join(str(error).split())
        raise UnreachableError(f"The database does not answer: {said}") from error
