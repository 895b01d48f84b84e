"""The sidecar. Events only wake its loop; every pass starts from what is there."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from loguru import logger

from jetty_watchdog import control, engine, health, settings
from jetty_watchdog.alerts import Alerts
from jetty_watchdog.balancer import Balancer
from jetty_watchdog.desk import Desk
from jetty_watchdog.errors import SetupError
from jetty_watchdog.events import Events
from jetty_watchdog.keeper import RETRY, Keeper, Listing, Shared
from jetty_watchdog.log import Outage
from jetty_watchdog.releases import snapshot
from jetty_watchdog.releases.deploy import Deployer
from jetty_watchdog.replacer import Replacer
from jetty_watchdog.site import Pool, Site
from jetty_watchdog.store import Store
from jetty_watchdog.webhook import Webhook


class Sidecar:
    def __init__(self) -> None:
        self._woken = threading.Event()
        wake = self._woken.set
        self._engine = engine.Engine()
        self._webhook = Webhook(settings.text("WEBHOOK_URL"), self._engine.project)
        events = Events(self._engine, wake)
        site = Site.read()
        self._shared = Shared(
            self._engine.network_id,
            Balancer(site.balancer),
            events,
            Replacer(self._engine, events, wake),
            Store(site, wake),
            Alerts(self._webhook.send),
            wake,
        )
        self._keepers: dict[str, Keeper] = {}
        self._desk = Desk(self._keepers, wake)
        self._docker_outage = Outage("Docker", "no worker can be replaced")
        self._has_been_whole = False

    def run(self) -> NoReturn:
        health.stand_by()
        health.beat(ready=False)
        logger.info(f"Watching the pool of {self._engine.project}")
        self._follow_site()
        _in_background(self._shared.events.follow)
        _in_background(self._shared.store.follow)
        _in_background(self._webhook.follow)
        _in_background(snapshot.watch)
        _in_background(control.serve, self._desk.commands)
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
        # Read first: an action that ends while Docker is listing must still count as under way.
        in_hand, flags = self._shared.replacer.in_hand(), self._shared.store.flags
        try:
            listing = Listing(
                self._engine.workers(self._keepers), in_hand, flags, self._desk.paused
            )
        except engine.ERRORS as error:
            self._docker_outage.failed(error)
            return RETRY
        self._docker_outage.worked()
        keepers = list(self._keepers.values())
        pauses = []
        for keeper in keepers:
            with logger.contextualize(pool=keeper.pool.name):
                pauses.append(keeper.tend(listing))

        status = {
            "project": self._engine.project,
            "paused": listing.paused,
            "pools": sorted((keeper.overview() for keeper in keepers), key=lambda p: p["name"]),
        }
        self._desk.end_pass(number, status)
        self._shared.store.publish(tuple(w for k in keepers for w in k.snapshot.workers), status)
        for keeper in keepers:
            if keeper.snapshot.deploying:
                _in_background(self._finish_deploy_if_abandoned, keeper.pool)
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
        self._shared.events.pools = pools.keys()

    def _finish_deploy_if_abandoned(self, pool: Pool) -> None:
        try:
            with suppress(*engine.ERRORS, OSError):  # The next pass tries again.
                Deployer(self._engine, pool).finish_abandoned()
        except SetupError as error:
            logger.error(str(error))


def _in_background(task: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=task, args=arguments, daemon=True).start()
