"""The sidecar. Events only wake its loop; every pass starts from what is there."""

import threading
from typing import NoReturn

from loguru import logger

from jetty_watchdog.clients import docker
from jetty_watchdog.clients.mod_jk import Balancer
from jetty_watchdog.clients.webhook import Webhook
from jetty_watchdog.common import health, hints, rpc, settings
from jetty_watchdog.common.config import Site
from jetty_watchdog.common.log import Outage
from jetty_watchdog.common.types import Wake
from jetty_watchdog.daemon.handlers import Desk
from jetty_watchdog.daemon.reconciler import RETRY, Keeper, Shared
from jetty_watchdog.db.writer import Store
from jetty_watchdog.orchestrators.compose.project import Project
from jetty_watchdog.orchestrators.interface import Orchestrator
from jetty_watchdog.orchestrators.swarm.cluster import Cluster
from jetty_watchdog.reporting.alerts import Alerts


def find_orchestrator(wake: Wake) -> Orchestrator:
    return Cluster(stack, wake) if (stack := hints.stack()) else Project(wake)


class Sidecar:
    def __init__(self) -> None:
        self._woken = threading.Event()
        wake = self._woken.set
        self._orchestrator = find_orchestrator(wake)
        self._webhook = Webhook(settings.text("WEBHOOK_URL"), self._orchestrator.project)
        site = Site.read()
        self._shared = Shared(
            self._orchestrator,
            Balancer(site.balancer),
            Store(site, wake),
            Alerts(self._webhook.send),
            wake,
        )
        self._keepers: dict[str, Keeper] = {}
        self._desk = Desk(self._keepers, wake)
        self._docker_outage = Outage("Docker", "no worker can be replaced")
        self._has_been_whole = False

    def run(self) -> NoReturn:
        self._orchestrator.stand_by()
        health.beat(ready=False)
        logger.info(f"Watching the pool of {self._orchestrator.project}")
        self._follow_site()
        for part in (self._orchestrator, self._shared.store, self._webhook):
            threading.Thread(target=part.follow, daemon=True).start()
        rpc.serve({name: getattr(self._desk, name) for name in rpc.COMMANDS})
        # If a replacement was interrupted, only the database still knows its cause.
        self._shared.store.has_read.wait(2)
        while True:
            self._woken.clear()
            self._woken.wait(self._pass())

    def _pass(self) -> float:
        """Returns how long the next pass can wait if nothing happens.

        One that fails gives no sign of life, since only a restart mounts a new engine's socket.
        """
        number = self._desk.begin_pass()
        self._follow_site()
        keepers = list(self._keepers.values())
        flags, paused = self._shared.store.flags, self._desk.paused
        try:
            listing = self._orchestrator.look([keeper.pool for keeper in keepers])
        except docker.ERRORS as error:
            self._docker_outage.failed(error)
            return RETRY
        self._docker_outage.worked()
        pauses = []
        for keeper in keepers:
            with logger.contextualize(pool=keeper.pool.name):
                pauses.append(keeper.tend(listing, flags, paused))

        status = {
            "project": self._orchestrator.project,
            "paused": paused,
            "pools": sorted((keeper.overview() for keeper in keepers), key=lambda p: p["name"]),
        }
        self._desk.end_pass(number, status)
        self._shared.store.publish(tuple(w for k in keepers for w in k.snapshot.workers), status)
        self._has_been_whole |= all(keeper.snapshot.whole for keeper in keepers)
        health.beat(ready=self._has_been_whole)
        return min(pauses)

    def _follow_site(self) -> None:
        """`up` can add and remove pools while the sidecar runs on."""
        site = self._shared.store.site = Site.read()
        pools = {pool.name: pool for pool in site.pools}
        for name, keeper in list(self._keepers.items()):
            if name in pools and keeper.pool.has_the_workers_of(pools[name]):
                keeper.pool = pools[name]
            else:
                self._keepers.pop(name).probes.read([])
        for name in pools.keys() - self._keepers.keys():
            self._keepers[name] = Keeper(pools[name], self._shared)
