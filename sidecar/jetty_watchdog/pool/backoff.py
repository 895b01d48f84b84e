"""How long a worker that fails to start waits. Docker's own back-off forgets a slow attempt."""

from collections.abc import Mapping

from jetty_watchdog.pool.snapshot import Snapshot

LONGEST_DELAY = 60


def start_delays(before: Mapping[str, int], snapshot: Snapshot) -> dict[str, int]:
    """By worker's name, in seconds. Each failure doubles it, and it ends once the worker is up."""
    delays = dict(before)
    for name in (each.name for each in snapshot.exits if each.is_failed_start):
        delays[name] = min(2 * delays[name], LONGEST_DELAY) if name in delays else 1
    unready = {worker.name for worker in snapshot.workers if worker.member and not worker.ready}
    return {name: delay for name, delay in delays.items() if name in unready}
