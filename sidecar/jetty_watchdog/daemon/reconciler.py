"""One pool's share of a pass: observe, plan, act, report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from jetty_watchdog.clients.mod_jk import Balancer, BalancerError
from jetty_watchdog.clients.probe import Probes
from jetty_watchdog.common.config import Pool
from jetty_watchdog.common.log import Outage
from jetty_watchdog.orchestrators.interface import Listing, Orchestrator
from jetty_watchdog.pool import policy
from jetty_watchdog.pool.actions import Action, Activate, DeployStep, ListChange, WorkerAction
from jetty_watchdog.pool.memory import Memory
from jetty_watchdog.pool.model import Container, Flag, Reading, Slot, Worker, fault_of
from jetty_watchdog.pool.snapshot import Snapshot
from jetty_watchdog.reporting.reporter import Reporter
from jetty_watchdog.reporting.status import PoolStatus

SWEEP = 5
RETRY = 0.25


@dataclass(frozen=True)
class Outcome:
    snapshot: Snapshot
    actions: Sequence[Action]  # Those that were begun, and the waits.
    status: PoolStatus
    next_pass_in: float  # If nothing happens.


class Reconciler:
    def __init__(
        self,
        pool: Pool,
        orchestrator: Orchestrator,
        balancer: Balancer,
        probes: Probes,
        reporter: Reporter,
    ) -> None:
        self.pool = pool
        self.probes = probes
        self.condemned: dict[str, str] = {}  # By container, the run that `replace` has named.
        self._orchestrator = orchestrator
        self._balancer = balancer
        self._reporter = reporter
        self._memory = Memory()
        self._last_changes: list[ListChange] = []
        self._apache_outage = Outage(
            "Apache", f"the list of {pool.name} cannot change", patience=10
        )
        self._volume_outage = Outage("A shared volume", "a restart may lose the sidecar's work")

    def reconcile(
        self, listing: Listing, flags: Sequence[Flag], paused: bool, now: float
    ) -> Outcome:
        snapshot = self._memory.complete(self._observe(listing, flags, paused, now))
        actions = policy.plan(snapshot)
        wanted = [action for action in actions if isinstance(action, ListChange)]
        changes = list(filter(self._change_list, wanted))
        if changes != wanted:  # No worker has been told to go yet.
            snapshot = replace(snapshot, change_refused=True)
            actions = policy.plan(snapshot)
        elif snapshot.slots is not None:
            self._apache_outage.worked()
        actions = [*changes, *(each for each in actions if not isinstance(each, ListChange))]
        for action in actions:
            self._begin(action)

        self._memory.note(actions, now)
        self.probes.broadcast.set_warm_up(self._memory.suspects.methods)
        notices, quarantine = self.probes.take_notices(), self.probes.broadcast.news.quarantine
        status = self._reporter.report(self.pool, snapshot, actions, notices, quarantine)
        self._persist(snapshot)
        return Outcome(snapshot, actions, status, self._next_pass_in(snapshot, changes))

    def _observe(
        self, listing: Listing, flags: Sequence[Flag], paused: bool, now: float
    ) -> Snapshot:
        name, rollout = self.pool.name, listing.rollouts.get(self.pool.name)
        containers = [each for each in listing.containers if each.pool == name]
        readings = self.probes.read(containers)
        for gone in self.condemned.copy().keys() - {container.id for container in containers}:
            del self.condemned[gone]

        def worker(container: Container) -> Worker:
            reading = readings.get(container.id, Reading())
            return Worker(
                container,
                reading,
                tuple(f.death for f in flags if (f.pool, f.container) == (name, container.id)),
                condemned=bool(
                    reading.report and reading.report.run == self.condemned.get(container.id)
                ),
                on_trial=container.is_template
                or bool(rollout and rollout.keeps_out(container.name)),
                fault=fault_of(container, listing.containers),
            )

        slots = self._slots(listing.apaches)
        return Snapshot(
            tuple(map(worker, containers)),
            slots,
            now,
            exits=self.probes.with_reports(self._orchestrator.take_exits(name)),
            paused=paused,
            rollout=rollout,
            silent_apaches=len(set(listing.apaches) - {slot.apache for slot in slots or ()}),
        )

    def _slots(self, apaches: Sequence[str]) -> tuple[Slot, ...] | None:
        try:
            return self._balancer.slots(self.pool, apaches)
        except BalancerError as error:
            self._apache_outage.failed(error)
            return None

    def _change_list(self, change: ListChange) -> bool:
        """Returns whether Apache has made the change."""
        try:
            if isinstance(change, Activate):
                self._balancer.activate(self.pool, change.slot, change.worker.container)
            else:
                self._balancer.deactivate(self.pool, change.slot)
        except BalancerError as error:
            self._apache_outage.failed(error)
            return False
        return True

    def _begin(self, action: Action) -> None:
        if isinstance(action, WorkerAction):
            self._orchestrator.carry_out(action)
        elif isinstance(action, DeployStep):
            self._orchestrator.deployer(self.pool).carry_out(action)

    def _persist(self, snapshot: Snapshot) -> None:
        try:
            self._orchestrator.persist(self.pool, snapshot)
            self._volume_outage.worked()
        except OSError as error:
            self._volume_outage.failed(error)

    def _next_pass_in(self, snapshot: Snapshot, changes: list[ListChange]) -> float:
        """A change to the worker list is read back at once, unless it is the same one again."""
        before, self._last_changes = self._last_changes, changes
        if changes and changes != before:
            return 0
        is_well = snapshot.list_can_change and not snapshot.silent_apaches
        return SWEEP if is_well and not changes else RETRY
