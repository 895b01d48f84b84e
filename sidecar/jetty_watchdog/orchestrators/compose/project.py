"""A Compose project as the sidecar's loop sees it."""

import fcntl
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from loguru import logger

from jetty_watchdog.clients import mod_jk
from jetty_watchdog.common import config, health
from jetty_watchdog.common.config import Pool
from jetty_watchdog.orchestrators.compose.deployer import ComposeDeployer
from jetty_watchdog.orchestrators.compose.engine import Engine
from jetty_watchdog.orchestrators.compose.events import Events
from jetty_watchdog.orchestrators.compose.replacer import Replacer
from jetty_watchdog.orchestrators.compose.threads import Threads
from jetty_watchdog.orchestrators.interface import Listing
from jetty_watchdog.orchestrators.kept_images import KeptImages
from jetty_watchdog.pool.actions import Retire, WorkerAction
from jetty_watchdog.pool.exits import WorkerExit
from jetty_watchdog.pool.model import Container
from jetty_watchdog.pool.snapshot import Snapshot
from jetty_watchdog.releases import staging
from jetty_watchdog.releases.links import ReleaseLinks

APACHE = "balancer"  # Its alias in the control network.


class Project:
    def __init__(
        self, engine: Engine, threads: Threads, links: Callable[[Pool], ReleaseLinks] = ReleaseLinks
    ) -> None:
        self.project = engine.project
        self.events = Events(engine, threads)
        self._engine = engine
        self._threads = threads
        self._links = links
        self._replacer = Replacer(engine, self.events, threads)
        self._kept_images = KeptImages(engine, self.project)
        self._needed_images: frozenset[str] = frozenset()
        self._deployers: dict[str, ComposeDeployer] = {}

    def stand_by(self) -> None:
        """The kernel frees the lock when its holder dies.

        It is on the secrets, the one volume that no sidecar of the project can do without.
        """
        descriptor = os.open(config.SECRETS, os.O_RDONLY)
        if not _lock(descriptor):
            logger.info("Another sidecar is acting, so this one stands by")
            while not _lock(descriptor):
                health.beat(ready=True)
                time.sleep(0.5)

    def follow(self) -> None:
        self._threads.start(staging.watch)
        self.events.follow()

    def list_workers(self, pools: Sequence[Pool]) -> Listing:
        deployers = {pool.name: self.deployer(pool) for pool in pools}
        self.events.pools = deployers.keys()
        # Read first: what ends while Docker is listing must still count as under way.
        rollouts = {name: deployer.rollout for name, deployer in deployers.items()}
        under_way = self._replacer.under_way()

        def completed(container: Container) -> Container:
            action = under_way.get(container.name)
            return replace(
                container,
                being_replaced=action is not None and not isinstance(action, Retire),
                being_retired=isinstance(action, Retire),
                terminated=self.events.sigterms(container.id) > 0,
                is_template=deployers[container.pool].is_template(container),
            )

        containers = [*map(completed, self._engine.workers(deployers))]
        # Read last: an image passes from a deploy's old workers to its record of them.
        previous = (image for each in deployers.values() for image in each.previous_images())
        self._needed_images = frozenset({*previous, *(each.image for each in containers)})
        return Listing(containers, [APACHE], rollouts)

    def local_services(self) -> dict[str, str]:
        return self._engine.services()

    def take_exits(self, pool: str) -> list[WorkerExit]:
        return self.events.take_exits(pool)

    def carry_out(self, action: WorkerAction) -> None:
        self._replacer.carry_out(action)

    def deployer(self, pool: Pool) -> ComposeDeployer:
        if pool.folder not in self._deployers:
            deployer = ComposeDeployer(pool.name, self._links(pool), self._engine, self._threads)
            self._deployers.setdefault(pool.folder, deployer)
        return self._deployers[pool.folder]

    def persist(self, pool: Pool, snapshot: Snapshot) -> None:
        links, delays = self._links(pool), snapshot.start_delays
        if snapshot.slots is not None:
            mod_jk.save(pool, snapshot.slots)
        if any(worker.ready for worker in snapshot.workers):
            links.mark_started()
        links.set_start_delays({w.id: delays[w.name] for w in snapshot.workers if w.name in delays})
        self._kept_images.keep_only(self._needed_images)


def _lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
