"""The sidecar. Events only wake its loop; every pass starts from what is there."""

import threading
import time
from typing import NoReturn

import msgspec
from loguru import logger

from jetty_watchdog.clients import docker
from jetty_watchdog.clients.mod_jk import Balancer
from jetty_watchdog.clients.probe import Probes
from jetty_watchdog.clients.webhook import Webhook
from jetty_watchdog.common import health, rpc, settings
from jetty_watchdog.common.config import Pool, Site
from jetty_watchdog.common.log import Outage
from jetty_watchdog.daemon.handlers import Handlers
from jetty_watchdog.daemon.passes import Pass, Passes
from jetty_watchdog.daemon.reconciler import RETRY, Outcome, Reconciler
from jetty_watchdog.db.writer import Writer
from jetty_watchdog.orchestrators.choice import find_orchestrator
from jetty_watchdog.reporting.reporter import Reporter
from jetty_watchdog.reporting.status import Status


class Sidecar:
    def __init__(self) -> None:
        self._woken = threading.Event()
        self._orchestrator = find_orchestrator(self._woken.set)
        site = Site.read()
        self._balancer = Balancer(site.balancer)
        self._writer = Writer(site, self._woken.set)
        self._webhook = Webhook(settings.text("WEBHOOK_URL"), self._orchestrator.project)
        self._reconcilers: dict[str, Reconciler] = {}
        self._passes = Passes(self._woken.set)
        self._docker_outage = Outage("Docker", "no worker can be replaced")
        self._is_ready = False

    def run(self) -> NoReturn:
        self._orchestrator.stand_by()
        health.beat(ready=False)
        logger.info(f"Watching the pool of {self._orchestrator.project}")
        self._follow_site()
        for part in (self._orchestrator, self._writer, self._webhook):
            threading.Thread(target=part.follow, daemon=True).start()
        handlers = Handlers(self._reconcilers, self._orchestrator, self._passes)
        rpc.serve({name: getattr(handlers, name) for name in rpc.COMMANDS})
        # If a replacement was interrupted, only the database still knows why it began.
        self._writer.has_read.wait(2)
        while True:
            self._woken.clear()
            self._woken.wait(self._pass())

    def _pass(self) -> float:
        """Returns how long the next pass can wait if nothing happens.

        One that fails gives no sign of life, since only a restart mounts a new engine's socket.
        """
        number = self._passes.begin()
        self._follow_site()
        flags, paused = self._writer.flags, rpc.PAUSED.exists()
        try:
            listing = self._orchestrator.list_workers([r.pool for r in self._reconcilers.values()])
        except docker.ERRORS as error:
            self._docker_outage.failed(error)
            return RETRY
        self._docker_outage.worked()
        outcomes: dict[str, Outcome] = {}
        for name, reconciler in sorted(self._reconcilers.items()):
            with logger.contextualize(pool=name):
                outcomes[name] = reconciler.reconcile(listing, flags, paused, time.monotonic())

        pools = outcomes.values()
        status = Status(self._orchestrator.project, paused, tuple(each.status for each in pools))
        self._passes.end(Pass(number, status, outcomes))
        workers = tuple(worker for each in pools for worker in each.snapshot.workers)
        self._writer.publish(workers, msgspec.json.encode(status).decode())
        # In Compose 2, `up --wait` reports a failed worker only once this wait is over too.
        self._is_ready |= all(p.snapshot.is_settled or p.snapshot.start_delays for p in pools)
        health.beat(ready=self._is_ready)
        return min(each.next_pass_in for each in pools)

    def _follow_site(self) -> None:
        """`up` can add and remove pools while the sidecar runs on."""
        site = self._writer.site = Site.read()
        pools = {pool.name: pool for pool in site.pools}
        for name, reconciler in list(self._reconcilers.items()):
            if name in pools and reconciler.pool.has_the_workers_of(pools[name]):
                reconciler.pool = pools[name]
            else:
                self._reconcilers.pop(name).probes.read([])
        for name in pools.keys() - self._reconcilers.keys():
            self._reconcilers[name] = self._reconciler(pools[name])

    def _reconciler(self, pool: Pool) -> Reconciler:
        probes = Probes(pool.probe, self._woken.set)
        reporter = Reporter(pool.name, self._writer, self._webhook.send, time.monotonic())
        return Reconciler(pool, self._orchestrator, self._balancer, probes, reporter)
