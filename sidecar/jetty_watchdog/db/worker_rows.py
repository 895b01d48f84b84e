"""The table `workers`: the flags in it, and what it should hold for a snapshot."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from psycopg2.extensions import cursor as Cursor

from jetty_watchdog.db.stored import overrun_of
from jetty_watchdog.pool.model import Death, Flag, Reason, Worker

DEAD = "dead"


@dataclass(frozen=True)
class Row:
    run: str
    container: str
    name: str | None
    status: str
    pool: str


def read(cursor: Cursor) -> tuple[list[Row], tuple[Flag, ...]]:
    cursor.execute(
        "select run::text, w.container, name, status, w.pool, cause, summary, overrun::text"
        " from workers w left join incidents using (run) order by occurred_at desc"
    )
    found = [(Row(*columns[:5]), columns[5:]) for columns in cursor]
    flags = (_flag(row, *incident) for row, incident in found if row.status == DEAD)
    return [row for row, _ in found], tuple(flags)


def _flag(row: Row, cause: str | None, summary: str | None, stored: str | None) -> Flag:
    """The sidecar flags a worker that it replaces, so the next sidecar finds the reason here."""
    if overrun := overrun_of(stored):
        death = Death.by(overrun, row.run)
    elif summary and cause in list(Reason):
        death = Death(Reason(cause), row.run, summary)
    else:
        death = Death(Reason.FLAGGED, row.run, "its status was set to dead in the database")
    return Flag(row.pool, row.container, death)


def correct(cursor: Cursor, rows: Sequence[Row], workers: Iterable[Worker]) -> None:
    writes, deletions = corrections(rows, workers)
    cursor.executemany("delete from workers where run = %s", [[row.run] for row in deletions])
    cursor.executemany(
        "insert into workers (run, container, name, status, pool) values (%s, %s, %s, %s, %s)"
        " on conflict (run) do update set name = excluded.name,"
        " status = case workers.status when 'dead' then 'dead' else excluded.status end",
        [(row.run, row.container, row.name, row.status, row.pool) for row in writes],
    )


def corrections(rows: Sequence[Row], workers: Iterable[Worker]) -> tuple[list[Row], list[Row]]:
    """The rows to write and the rows to delete."""
    stored = {row.run: (row.name, row.status) for row in rows}
    unheard, runs, writes = set(), set(), []
    for worker in workers:
        report, container = worker.report, worker.container
        if report is None:
            # Its rows stay until the probe shows which is current, or its replacement is done.
            if worker.running or container.marked:
                unheard.add(worker.id)
            continue
        runs.add(report.run)
        name, status = stored.get(report.run, (None, None))
        if name != worker.name or status not in (DEAD, report.phase):
            writes.append(
                Row(report.run, worker.id, worker.name, report.phase.value, container.pool)
            )
    return writes, [row for row in rows if row.run not in runs and row.container not in unheard]
