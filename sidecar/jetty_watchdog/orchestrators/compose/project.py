"""A Compose project as the sidecar's loop sees it."""

import fcntl
import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from loguru import logger

from jetty_watchdog.clients import mod_jk
from jetty_watchdog.clients.docker import ERRORS
from jetty_watchdog.common import config, health
from jetty_watchdog.common.config import Pool, Site
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.types import Wake
from jetty_watchdog.orchestrators.compose.deployer import Deployer
from jetty_watchdog.orchestrators.compose.engine import Engine
from jetty_watchdog.orchestrators.compose.events import Events
from jetty_watchdog.orchestrators.compose.replacer import Replacer
from jetty_watchdog.orchestrators.interface import Listing
from jetty_watchdog.pool.exits import Ending
from jetty_watchdog.pool.model import Container, Snapshot
from jetty_watchdog.pool.policy import Kill, Replace, StartClone
from jetty_watchdog.releases import staging
from jetty_watchdog.releases.links import Shelf
from jetty_watchdog.releases.rollout import Rollout

APACHE = "balancer"  # Its alias in the control network.


class Project:
    def __init__(self, wake: Wake) -> None:
        self._engine = Engine()
        self.project = self._engine.project
        self._events = Events(self._engine, wake)
        self._events.pools = [pool.name for pool in Site.read().pools]
        self._replacer = Replacer(self._engine, self._events, wake)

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
        threading.Thread(target=staging.watch, daemon=True).start()
        self._events.follow()

    def look(self, pools: Sequence[Pool]) -> Listing:
        self._events.pools = [pool.name for pool in pools]
        # Read first: an action that ends while Docker is listing must still count as under way.
        in_hand = self._replacer.in_hand()
        containers = self._engine.workers(self._events.pools)
        rollouts = {pool: Rollout.of(Shelf(pool)) for pool in pools}
        return Listing(
            containers,
            [APACHE],
            in_hand=frozenset(each.id for each in containers if each.name in in_hand),
            terminated=frozenset(each.id for each in containers if self._events.sigterms(each.id)),
            on_trial=frozenset(
                each.id for item in rollouts.items() for each in self._on_trial(*item, containers)
            ),
            deploying=frozenset(pool.name for pool in pools if rollouts[pool]),
        )

    def _on_trial(
        self, pool: Pool, rollout: Rollout | None, containers: Sequence[Container]
    ) -> Iterator[Container]:
        own = (each for each in containers if each.pool == pool.name)
        if rollout and rollout.network == self._engine.network_id and not rollout.accepted:
            yield from (each for each in own if each.name in rollout.new)
        elif not rollout and Shelf(pool).is_staged:
            yield from (each for each in own if each.is_only_created)

    def take_endings(self, pool: str) -> list[Ending]:
        return self._events.take_endings(pool)

    def carry_out(self, action: Replace | Kill | StartClone) -> None:
        match action:
            case Replace(worker, drain=drain):
                self._replacer.replace(worker.container, drain)
            case Kill(worker):
                self._replacer.kill(worker.container)
            case StartClone(worker):
                self._replacer.start(worker.container)

    def remember(self, pool: Pool, snapshot: Snapshot, pauses: Mapping[str, int]) -> None:
        if snapshot.deploying:
            threading.Thread(target=self._finish_if_abandoned, args=[pool], daemon=True).start()
        if snapshot.slots is not None:
            mod_jk.save(pool, snapshot.slots)
        if any(worker.ready for worker in snapshot.workers):
            Shelf(pool).mark_started()
        Shelf(pool).set_pauses({w.id: pauses[w.name] for w in snapshot.workers if w.name in pauses})

    def _finish_if_abandoned(self, pool: Pool) -> None:
        try:
            with suppress(*ERRORS, OSError):  # The next pass tries again.
                Deployer(self._engine, pool).finish_abandoned()
        except SetupError as error:
            logger.error(str(error))


def _lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
