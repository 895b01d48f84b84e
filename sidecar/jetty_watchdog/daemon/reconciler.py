"""One pool's share of a pass: observe, plan, act, and tell."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from jetty_watchdog.clients import mod_jk
from jetty_watchdog.clients.mod_jk import Balancer
from jetty_watchdog.clients.probe import Probes
from jetty_watchdog.common.config import Pool
from jetty_watchdog.common.log import Outage
from jetty_watchdog.common.types import Json, Wake
from jetty_watchdog.db.writer import Store
from jetty_watchdog.orchestrators.interface import Listing, Orchestrator
from jetty_watchdog.pool.exits import Ending
from jetty_watchdog.pool.incident import Incident
from jetty_watchdog.pool.model import Container, Reading, Row, Slot, Snapshot, Worker, fault_of
from jetty_watchdog.pool.policy import Action, Activate, Deactivate, Kill, Replace, StartClone, plan
from jetty_watchdog.pool.stall import Streak
from jetty_watchdog.pool.warm_up import Suspects
from jetty_watchdog.reporting import status
from jetty_watchdog.reporting.alerts import Alerts
from jetty_watchdog.reporting.incidents import Casebook
from jetty_watchdog.reporting.notice_log import Notebook
from jetty_watchdog.reporting.pool_log import Story

SWEEP = 5
RETRY = 0.25


@dataclass(frozen=True)
class Shared:
    """What the pools have in common."""

    orchestrator: Orchestrator
    balancer: Balancer
    store: Store
    alerts: Alerts
    wake: Wake


class Keeper:
    def __init__(self, pool: Pool, shared: Shared) -> None:
        self.pool = pool
        self.probes = Probes(pool.probe, shared.wake)
        self.snapshot = Snapshot((), None)
        self.condemned: set[str] = set()  # By run.
        self._shared = shared
        self._casebook = Casebook(self, self.probes.last_heard)
        self._story = Story(self._casebook, time.monotonic())
        self._notebook = Notebook(pool.name, shared.store)
        self._streak = Streak()
        self._suspects = Suspects()
        self._overruns = status.OverrunCount()
        self._actions: list[Action] = []
        self._apache_outage = Outage(
            "Apache", f"the list of {pool.name} cannot change", patience=10
        )
        self._volume_outage = Outage("A shared volume", "a restart may lose the sidecar's work")

    def tend(self, listing: Listing, flags: Sequence[Row], paused: bool) -> float:
        """Returns how long the next pass can wait if nothing happens."""
        snapshot = self.snapshot = self._observe(listing, flags, paused)
        now = time.monotonic()
        self._streak = self._streak.after(snapshot, now)
        actions = plan(snapshot, stalled=self._streak.pausing(snapshot.size, now))
        try:
            for action in actions:
                self._act(action)
        except mod_jk.BalancerError as error:  # No worker has been told to go yet.
            self._apache_outage.failed(error)
            return RETRY
        if snapshot.slots is not None:
            self._apache_outage.worked()
        going = [action.worker for action in actions if isinstance(action, Replace)]
        self._streak = self._streak.after_replacing(going, now)
        self._suspects.see(snapshot)
        self.probes.relay.suspect(self._suspects.methods)
        self._tell(snapshot, actions, self._shared.orchestrator.take_endings(self.pool.name), now)
        self._remember(snapshot)
        before, self._actions = self._actions, actions
        return _pause_after(snapshot, actions, before)

    def _observe(self, listing: Listing, flags: Sequence[Row], paused: bool) -> Snapshot:
        containers = [each for each in listing.containers if each.pool == self.pool.name]
        readings = self.probes.read(containers)
        self.condemned &= {each.report.run for each in readings.values() if each.report}

        def worker(container: Container) -> Worker:
            reading = readings.get(container.id, Reading())
            own = container.id, container.pool
            return Worker(
                container,
                reading,
                tuple(flag for flag in flags if (flag.container, flag.pool) == own),
                in_hand=container.id in listing.in_hand,
                terminated=container.id in listing.terminated,
                condemned=bool(reading.report and reading.report.run in self.condemned),
                on_trial=container.id in listing.on_trial,
                fault=fault_of(container, listing.containers),
            )

        slots = self._slots(listing.apaches)
        return Snapshot(
            tuple(map(worker, containers)),
            slots,
            paused,
            deploying=self.pool.name in listing.deploying,
            silent_apaches=len(set(listing.apaches) - {slot.apache for slot in slots or ()}),
        )

    def _slots(self, apaches: Sequence[str]) -> tuple[Slot, ...] | None:
        try:
            return self._shared.balancer.slots(self.pool, apaches)
        except mod_jk.BalancerError as error:
            self._apache_outage.failed(error)
            return None

    def _act(self, action: Action) -> None:
        match action:
            case Deactivate(slot):
                self._shared.balancer.deactivate(self.pool, slot)
            case Activate(slot, worker):
                self._shared.balancer.activate(self.pool, slot, worker.container)
            case Replace() | Kill() | StartClone():
                self._shared.orchestrator.carry_out(action)

    def _tell(
        self, snapshot: Snapshot, actions: Sequence[Action], endings: Iterable[Ending], now: float
    ) -> None:
        self._story.tell(snapshot, actions, endings, now)
        self._story.stall(self._streak.stalled_at)
        self._story.quarantine(self.probes.relay.news.quarantine, now)
        self._notebook.take(self.probes.take_notes())
        self._overruns.see(snapshot)
        self._shared.alerts.see(self.pool.name, snapshot, bool(self._casebook.pauses), now)

    def _remember(self, snapshot: Snapshot) -> None:
        try:
            self._shared.orchestrator.remember(self.pool, snapshot, self._casebook.pauses)
            self._volume_outage.worked()
        except OSError as error:
            self._volume_outage.failed(error)

    def record(self, incident: Incident) -> None:
        self._shared.store.record(incident)
        self._shared.alerts.incident(incident, time.monotonic())

    def number(self, run: str) -> int | None:
        return self._shared.store.number(run)

    def overview(self) -> Json:
        return status.of_pool(
            self.pool,
            self.snapshot,
            self._actions,
            self.probes.relay.news.quarantine,
            self._overruns.by_kind,
            self._casebook.pauses,
            time.monotonic(),
        )


def _pause_after(snapshot: Snapshot, actions: Sequence[Action], before: Sequence[Action]) -> float:
    """A change to the worker list is read back at once, unless it is the same one again."""
    changes, earlier = (
        [action for action in each if isinstance(action, Activate | Deactivate)]
        for each in (actions, before)
    )
    if changes:
        return RETRY if changes == earlier else 0
    return RETRY if snapshot.slots is None or snapshot.silent_apaches else SWEEP
