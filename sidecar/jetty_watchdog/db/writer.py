"""Talks to PostgreSQL, on a thread of its own: a database that is down or frozen delays nothing."""

import select
import socket
import threading
import time
from collections import deque
from contextlib import closing, suppress
from typing import Any

import psycopg2
import psycopg2.errors
import tenacity
from loguru import logger
from psycopg2.extensions import connection as Connection
from psycopg2.extensions import cursor as Cursor

from jetty_watchdog.common.config import Site
from jetty_watchdog.common.log import Outage
from jetty_watchdog.common.types import Wake
from jetty_watchdog.db import retention, schema, statements, worker_rows
from jetty_watchdog.evidence.notices import Slow, Timing
from jetty_watchdog.pool.incident import Incident
from jetty_watchdog.pool.model import Flag, Worker

SWEEP = 3
PRUNE = 20
MOST_UNSTORED = 500
MOST_NOTICES = 5000
# These are about what was sent, so a repeat would fail too, and hold up all that comes after it.
REFUSALS = (
    *(psycopg2.DataError, psycopg2.IntegrityError, psycopg2.errors.InsufficientPrivilege),
    *(psycopg2.errors.ProgramLimitExceeded, psycopg2.errors.RaiseException, ValueError),
)


class Writer:
    def __init__(self, site: Site, wake: Wake) -> None:
        self.flags: tuple[Flag, ...] = ()  # As last read.
        self.incident_ids: dict[str, int] = {}  # By run, once stored.
        self.has_read = threading.Event()
        self.site = site
        self._wake = wake
        self._outage = Outage("The database", "incidents will be stored later", patience=15)
        self._notice_outage = Outage("The table of request times", "some are lost")
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self._lock = threading.Lock()
        self._workers: tuple[Worker, ...] | None = None
        self._unstored: dict[str, Incident] = {}
        self._refused: dict[str, None] = {}  # By run.
        self._notices: deque[tuple[str, Slow | Timing]] = deque(maxlen=MOST_NOTICES)
        self._statuses: deque[tuple[str, float]] = deque(maxlen=1)

    def publish(self, workers: tuple[Worker, ...], status_json: str) -> None:
        self._workers = workers
        self._statuses.append((status_json, time.monotonic()))
        self._ring()

    def add_notice(self, pool: str, notice: Slow | Timing) -> None:
        self._notices.append((pool, notice))

    def add_incident(self, incident: Incident) -> None:
        with self._lock:
            self._unstored[incident.run] = incident
            dropped = _keep_newest(self._unstored)
        for each in dropped:
            logger.warning(f"An incident of {each.worker} is lost, as too many await the database")
        self._ring()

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
            for incident in statements.undescribed_incidents(cursor):
                self._write_incident(cursor, incident, is_new=False)
            self._write_incidents(cursor)
            self._sweep(cursor)
            self._write_notices(cursor)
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
        rows, flags = worker_rows.read(cursor)
        if flags != self.flags:
            self.flags = flags
            self._wake()
        self.has_read.set()
        if self._workers is not None:
            worker_rows.correct(cursor, rows, self._workers)

    def _write_incidents(self, cursor: Cursor) -> None:
        with self._lock:
            incidents = list(self._unstored.values())
        for incident in incidents:
            is_new = incident.run not in self.incident_ids
            if number := self._write_incident(cursor, incident, is_new):
                self.incident_ids[incident.run] = number
                _keep_newest(self.incident_ids)
            with self._lock:
                if self._unstored.get(incident.run) is incident:
                    del self._unstored[incident.run]

    def _write_incident(self, cursor: Cursor, incident: Incident, is_new: bool) -> int | None:
        try:
            return statements.write_incident(cursor, incident, is_new, bare=False)
        except REFUSALS as refusal:
            said = str(refusal).partition("\n")[0]  # The rest repeats the row.
        number = None
        with suppress(*REFUSALS):
            number = statements.write_incident(cursor, incident, is_new, bare=True)
        if incident.run not in self._refused:
            self._refused[incident.run] = None
            _keep_newest(self._refused)
            logger.error(
                f"The database refuses {'the evidence of ' if number else ''}an incident of "
                f"{incident.worker or incident.container}: {said}"
            )
        return number

    def _write_notices(self, cursor: Cursor) -> None:
        for _ in range(len(self._notices)):
            try:
                statements.write_notice(cursor, *self._notices.popleft())
            except REFUSALS as refusal:
                self._notice_outage.failed(refusal)


def _keep_newest(by_run: dict[str, Any]) -> list[Any]:
    """Returns those that it drops."""
    return [by_run.pop(next(iter(by_run))) for _ in range(len(by_run) - MOST_UNSTORED)]
