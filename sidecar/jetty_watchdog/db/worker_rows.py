"""What the table `workers` should hold for a snapshot."""

from collections.abc import Iterable, Sequence

from jetty_watchdog.pool.model import Row, Worker


def corrections(rows: Sequence[Row], workers: Iterable[Worker]) -> tuple[list[Row], list[Row]]:
    """The rows to write and the rows to delete."""
    stored = {row.run: (row.name, row.status) for row in rows}
    unheard, runs, writes = set(), set(), []
    for worker in workers:
        report = worker.reading.report
        if report is None:
            # Its rows stay until the probe shows which is current, or its replacement is done.
            if worker.running or worker.container.marked:
                unheard.add(worker.id)
            continue
        runs.add(report.run)
        name, status = stored.get(report.run, (None, None))
        if name != worker.name or status not in ("dead", report.phase):
            writes.append(
                Row(
                    report.run,
                    worker.id,
                    worker.name,
                    report.phase.value,
                    pool=worker.container.pool,
                )
            )
    return writes, [row for row in rows if row.run not in runs and row.container not in unheard]
