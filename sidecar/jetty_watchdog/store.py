"""Talks to PostgreSQL, on a thread of its own: a database that is down or frozen delays nothing."""

import json
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict
from importlib.resources import files
from typing import Any

import psycopg2
import tenacity
from psycopg2.extensions import connection as Connection
from psycopg2.extensions import cursor as Cursor

from jetty_watchdog import roster
from jetty_watchdog.incident import Incident
from jetty_watchdog.log import Outage
from jetty_watchdog.model import Row, Worker
from jetty_watchdog.overrun import Overrun

DSN = (
    "host=db dbname=watchdog user=sidecar sslmode=disable connect_timeout=5 "
    "keepalives_idle=10 keepalives_interval=5 keepalives_count=3 tcp_user_timeout=25000 "
    "options='-c lock_timeout=5s'"  # A worker can keep its own row locked.
)
SWEEP = 3
MOST_UNSTORED = 500


class Store:
    def __init__(self, password: str, wake: Callable[[], None]) -> None:
        self.flags: tuple[Row, ...] = ()  # The dead rows, as last read.
        self.has_read = threading.Event()
        self._password = password
        self._wake = wake
        self._outage = Outage("The database", "incidents will be stored later", patience=15)
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self._lock = threading.Lock()
        self._workers: tuple[Worker, ...] | None = None
        self._unstored: dict[str, Incident] = {}
        self._numbers: dict[str, int] = {}

    def publish(self, workers: tuple[Worker, ...]) -> None:
        before, self._workers = self._workers, workers
        if before is None or roster.gist(before) != roster.gist(workers):
            self._ring()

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
            with closing(psycopg2.connect(DSN, password=self._password)) as connection:
                migrate(connection)
                self._serve(connection)
        except psycopg2.Error as error:
            self._outage.failed(error)
            raise

    def _serve(self, connection: Connection) -> None:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute("listen workers")
        bell = self._bell.fileno()
        while True:
            # A notification only wakes this loop. The table is the truth.
            connection.notifies.clear()
            self._write_incidents(cursor)
            self._sweep(cursor)
            self._outage.worked()
            if not connection.notifies:  # Any query may have taken one off the socket.
                woken, _, _ = select.select([connection.fileno(), bell], [], [], SWEEP)
                if bell in woken:
                    self._bell.recv(4096)
                connection.poll()

    def _sweep(self, cursor: Cursor) -> None:
        cursor.execute(
            "select run::text, w.container, name, status, overrun"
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
        writes, deletions = roster.corrections(rows, self._workers)
        cursor.executemany("delete from workers where run = %s", [[row.run] for row in deletions])
        cursor.executemany(
            "insert into workers (run, container, name, status) values (%s, %s, %s, %s)"
            " on conflict (run) do update set name = excluded.name,"
            " status = case workers.status when 'dead' then 'dead' else excluded.status end",
            [(row.run, row.container, row.name, row.status) for row in writes],
        )

    def _write_incidents(self, cursor: Cursor) -> None:
        with self._lock:
            incidents = list(self._unstored.values())
        for incident in incidents:
            # One that PostgreSQL will never take must not hold up those behind it.
            with suppress(psycopg2.DataError, ValueError):
                self._write(cursor, incident)
            with self._lock:
                if self._unstored.get(incident.run) is incident:
                    del self._unstored[incident.run]

    def _write(self, cursor: Cursor, incident: Incident) -> None:
        overrun = incident.overrun
        values = {
            **vars(incident),
            "age": time.monotonic() - incident.found_at,
            "cause": incident.cause.value,
            "overrun": overrun and json.dumps(asdict(overrun)),
            "culprit": overrun and overrun.culprit,
            "log": incident.log and incident.log.replace("\0", "\N{REPLACEMENT CHARACTER}"),
        }
        if incident.run not in self._numbers:
            cursor.execute("select flag_dead(%(run)s, %(container)s, %(overrun)s)", values)
        cursor.execute(
            "update incidents set worker = %(worker)s, cause = %(cause)s, culprit = %(culprit)s,"
            " bystanders = greatest(bystanders, %(bystanders)s), lost = %(lost)s,"
            " seconds = %(seconds)s, log = %(log)s,"
            " occurred_at = least(occurred_at, now() - %(age)s * interval '1 second')"
            " where run = %(run)s returning id",
            values,
        )
        for (number,) in cursor:
            self._numbers[incident.run] = number
        _keep_newest(self._numbers)


def migrate(connection: Connection) -> None:
    """Brings the schema to this release's version, whole or not at all."""
    steps = sorted((files("jetty_watchdog") / "migrations").iterdir(), key=lambda step: step.name)
    with connection, connection.cursor() as cursor:
        cursor.execute("create table if not exists schema_versions (version integer primary key)")
        cursor.execute("select count(*) from schema_versions")
        [(current,)] = cursor.fetchall()
        if current > len(steps):
            raise psycopg2.NotSupportedError(
                f"its schema is at version {current}, and this sidecar knows {len(steps)}. "
                "Run the newer release again."
            )
        for version, step in enumerate(steps[current:], start=current + 1):
            cursor.execute(step.read_text(encoding="utf-8"))
            cursor.execute("insert into schema_versions values (%s)", [version])


def _row(run: str, container: str, name: str | None, status: str, overrun: Any) -> Row:
    try:
        return Row(run, container, name, status, Overrun.from_json(overrun))
    except ValueError:
        return Row(run, container, name, status)


def _keep_newest(by_run: dict[str, Any]) -> None:
    while len(by_run) > MOST_UNSTORED:
        del by_run[next(iter(by_run))]
