"""Prometheus's view. Labels are pools, states and kinds, and never a request's or a worker's."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import Metric
from prometheus_client.core import SummaryMetricFamily as Summary
from prometheus_client.registry import Collector

from jetty_watchdog.common.errors import UnreachableError
from jetty_watchdog.common.types import Json
from jetty_watchdog.db import queries
from jetty_watchdog.evidence.diagnosis import Kind
from jetty_watchdog.pool.incident import ALL_KINDS
from jetty_watchdog.reporting.status import State, Status

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
PREFIX = "jetty_watchdog_"


def exposition(dsn: str) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Records(dsn))
    return generate_latest(registry)


@dataclass(frozen=True)
class _Records(Collector):
    dsn: str

    def collect(self) -> Iterator[Metric]:
        try:
            with queries.read(self.dsn) as records:
                last_pass, totals, up = records.status(Status), records.totals(), 1
        except UnreachableError:
            last_pass, totals, up = None, [], 0
        yield Gauge(f"{PREFIX}database_up", "Whether the other metrics could be read.", up)
        if last_pass:
            status, age = last_pass
            yield from _of_last_pass(status, age)
            yield from _of_incidents(totals, [pool.name for pool in status.pools])


def _of_last_pass(status: Status, age: float) -> Iterator[Metric]:
    yield Gauge(f"{PREFIX}last_pass_age_seconds", "Since the sidecar's last pass.", age)
    yield Gauge(f"{PREFIX}paused", "Whether replacements are paused.", status.paused)
    workers = Gauge(f"{PREFIX}workers", "Workers by state.", labels=["pool", "state"])
    refused = Gauge(f"{PREFIX}quarantined_requests", "Requests in quarantine.", labels=["pool"])
    overruns = Counter(f"{PREFIX}overruns", "Requests past their limit.", labels=["pool", "cause"])
    for pool in status.pools:
        states = [worker.state for worker in pool.workers]
        for state in State:
            workers.add_metric([pool.name, state], states.count(state))
        refused.add_metric([pool.name], len(pool.quarantine))
        for kind in Kind:
            overruns.add_metric([pool.name, kind], pool.overruns.get(kind, 0))
    yield from (workers, refused, overruns)


def _of_incidents(totals: list[Json], pools: list[str]) -> Iterator[Metric]:
    """Every series starts at zero, or `increase` would miss its first incident."""
    replaced = Counter(f"{PREFIX}replacements", "Workers that ended.", labels=["pool", "cause"])
    lost = Counter(f"{PREFIX}bystanders_lost", "Healthy requests cut off.", labels=["pool"])
    recovery = Summary(f"{PREFIX}recovery_seconds", "From death to successor.", labels=["pool"])
    for pool in pools:
        rows = [row for row in totals if row["pool"] == pool]
        for kind in ALL_KINDS:
            replaced.add_metric(
                [pool, kind], sum(r["incidents"] for r in rows if r["kind"] == kind)
            )
        lost.add_metric([pool], sum(row["lost"] for row in rows))
        recovery.add_metric(
            [pool], sum(row["recoveries"] for row in rows), sum(row["seconds"] for row in rows)
        )
    yield from (replaced, lost, recovery)
