"""One life of a sidecar: the real reconciler, policy, replacer, deployer and reporter."""

from harness.simulation.parts import Probes
from jetty_watchdog.common.config import Login, Pool
from jetty_watchdog.daemon.reconciler import Reconciler
from jetty_watchdog.orchestrators.compose.engine import Engine
from jetty_watchdog.orchestrators.compose.project import Project
from jetty_watchdog.reporting.reporter import Reporter

POOL = Pool("jetty", "", "", 8009, "pool", "secret", Login("role", "password"))


class ModelEngine(Engine):
    api = None

    def __init__(self, api):
        self.api, self.project, self._network, self.network_id = api, "shop", "pool", "network"


class WatchedProject(Project):
    def __init__(self, world):
        super().__init__(ModelEngine(world.docker), world.threads, lambda pool: world.links)
        self.world = world

    def carry_out(self, action):
        self.world.promises.beginning(action)
        super().carry_out(action)

    def persist(self, pool, snapshot):
        if snapshot.slots is not None:
            self.world.mod_jk.saved = snapshot.slots


class Sidecar:
    def __init__(self, world):
        self.world = world
        self.flags = ()
        self.project = WatchedProject(world)
        self.probes = Probes(world)
        reporter = Reporter(POOL.name, world.database, lambda *alert: None, world.now)
        self.reconciler = Reconciler(POOL, self.project, world.mod_jk, self.probes, reporter)

    @property
    def deployer(self):
        return self.project.deployer(POOL)

    @property
    def busy_with(self):
        return self.project._replacer.under_way()

    def one_pass(self):
        world = self.world
        if world.database.is_up:
            self.flags = tuple(reversed(world.database.flags.values()))
        listing = self.project.list_workers([POOL])
        outcome = self.reconciler.reconcile(listing, self.flags, world.paused, world.tick())
        world.promises.after_pass(outcome.snapshot)
