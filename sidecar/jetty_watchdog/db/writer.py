"""Talks to PostgreSQL, on a thread of its own: a database that is down or frozen delays nothing."""

import select
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import psycopg2
import psycopg2.errors
import tenacity
from psycopg2.extensions import connection as Connection
from psycopg2.extensions import cursor as Cursor

from jetty_watchdog.common.config import Site
from jetty_watchdog.common.log import Outage
from jetty_watchdog.common.types import Json
from jetty_watchdog.db import retention, schema, statements, worker_rows
from jetty_watchdog.evidence.notices import Slow, Timing
from jetty_watchdog.evidence.overrun import Overrun
from jetty_watchdog.pool.incident import Incident
from jetty_watchdog.pool.model import Row, Worker

SWEEP = 3
PRUNE = 20
MOST_UNSTORED = 500
MOST_NOTES = 5000


class Store:
    def __init__(self, site: Site, wake: Callable[[], None]) -> None:
        self.flags: tuple[Row, ...] = ()  # The dead rows, as last read.
        self.has_read = threading.Event()
        self.site = site
        self._wake = wake
        self._outage = Outage("The database", "incidents will be stored later", patience=15)
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self._lock = threading.Lock()
        self._workers: tuple[Worker, ...] | None = None
        self._unstored: dict[str, Incident] = {}
        self._numbers: dict[str, int] = {}
        self._notes: deque[tuple[str, Slow | Timing]] = deque(maxlen=MOST_NOTES)
        self._statuses: deque[tuple[Json, float]] = deque(maxlen=1)

    def publish(self, workers: tuple[Worker, ...], status: Json) -> None:
        self._workers = workers
        self._statuses.append((status, time.monotonic()))
        self._ring()

    def keep(self, pool: str, note: Slow | Timing) -> None:
        self._notes.append((pool, note))

    def record(self, incident: Incident) -> None:
        with self._lock:
            self._unstored[incident.run] = incident
            _keep_newest(self._unstored)
        self._ring()

    def number(self, run: str) -> int | None:
        """The id of the run's incident, once that is stored."""
        return self._numbers.get(run)

    def _ring(self) -> None:
        with suppress(BlockingIOError):  # It is ringing already.
            self._ringer.send(b"!")

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(psycopg2.Error), wait=tenacity.wait_fixed(0.5)
    )
    def follow(self) -> None:
        """Never returns."""
        try:
            while dsn := self.site.database:
                with closing(schema.connect(dsn)) as connection:
                    schema.migrate(connection)
                    self._serve(connection, dsn)
        except psycopg2.Error as error:
            self._outage.failed(error)
            raise

    def _serve(self, connection: Connection, dsn: str) -> None:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute("set lock_timeout = '5s'")  # A worker can keep its own row locked.
        cursor.execute("listen workers")
        bell, admitted = self._bell.fileno(), None
        # Not at once: after an outage, the workers first renew the sessions that went on.
        prune_at = time.monotonic() + PRUNE
        while self.site.database == dsn:
            if admitted != self.site:
                schema.admit(connection, admitted := self.site)
            # A notification only wakes this loop. The table is the truth.
            connection.notifies.clear()
            self._write_incidents(cursor)
            self._sweep(cursor)
            self._write_notes(cursor)
            if self._statuses:
                status, made_at = self._statuses.pop()
                statements.write_status(cursor, status, time.monotonic() - made_at)
            if time.monotonic() >= prune_at:
                prune_at = time.monotonic() + PRUNE
                with suppress(psycopg2.errors.LockNotAvailable):
                    retention.prune(cursor)
            self._outage.worked()
            if not connection.notifies:  # Any query may have taken one off the socket.
                woken, _, _ = select.select([connection.fileno(), bell], [], [], SWEEP)
                if bell in woken:
                    self._bell.recv(4096)
                connection.poll()

    def _sweep(self, cursor: Cursor) -> None:
        cursor.execute(
            "select run::text, w.container, name, status, overrun, w.pool"
            " from workers w left join incidents using (run) order by occurred_at desc"
        )
        rows = [_row(*columns) for columns in cursor]
        flags = tuple(row for row in rows if row.status == "dead")
        if flags != self.flags:
            self.flags = flags
            self._wake()
        self.has_read.set()
        if self._workers is None:
            return
        writes, deletions = worker_rows.corrections(rows, self._workers)
        cursor.executemany("delete from workers where run = %s", [[row.run] for row in deletions])
        cursor.executemany(
            "insert into workers (run, container, name, status, pool) values (%s, %s, %s, %s, %s)"
            " on conflict (run) do update set name = excluded.name,"
            " status = case workers.status when 'dead' then 'dead' else excluded.status end",
            [(row.run, row.container, row.name, row.status, row.pool) for row in writes],
        )

    def _write_incidents(self, cursor: Cursor) -> None:
        with self._lock:
            incidents = list(self._unstored.values())
        for incident in incidents:
            # One that PostgreSQL will never take must not hold up those behind it.
            with suppress(psycopg2.DataError, ValueError):
                is_new = incident.run not in self._numbers
                if number := statements.write_incident(cursor, incident, is_new):
                    self._numbers[incident.run] = number
                    _keep_newest(self._numbers)
            with self._lock:
                if self._unstored.get(incident.run) is incident:
                    del self._unstored[incident.run]

    def _write_notes(self, cursor: Cursor) -> None:
        for _ in range(len(self._notes)):
            with suppress(psycopg2.DataError):
                statements.write_note(cursor, *self._notes.popleft())


def _row(run: str, container: str, name: str | None, status: str, overrun: Any, pool: str) -> Row:
    try:
        return Row(run, container, name, status, Overrun.from_json(overrun), pool)
    except ValueError:
        return Row(run, container, name, status, pool=pool)


def _keep_newest(by_run: dict[str, Any]) -> None:
    while len(by_run) > MOST_UNSTORED:
        del by_run[next(iter(by_run))]
