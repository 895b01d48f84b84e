"""The sidecar: observe, plan, act. Events only wake it; every pass starts from what is there."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import NoReturn

from loguru import logger

from jetty_watchdog import balancer, engine, health, release, secrets
from jetty_watchdog.casebook import Casebook
from jetty_watchdog.events import Events
from jetty_watchdog.log import Outage
from jetty_watchdog.model import Reading, Slot, Snapshot, Worker
from jetty_watchdog.policy import Action, Activate, Deactivate, Kill, Replace, StartClone, plan
from jetty_watchdog.probe import Probes
from jetty_watchdog.replacer import Replacer
from jetty_watchdog.stall import Streak
from jetty_watchdog.store import Store
from jetty_watchdog.story import Story

SWEEP = 5
RETRY = 0.25


class Sidecar:
    def __init__(self) -> None:
        self._woken = threading.Event()
        wake = self._woken.set
        self._engine = engine.Engine()
        self._balancer = balancer.Balancer(secrets.read("balancer"))
        self._store = Store(secrets.read("db-sidecar"), wake)
        self._probes = Probes(secrets.read("probe"), wake)
        self._events = Events(self._engine, wake)
        self._replacer = Replacer(self._engine, self._events, wake)
        self._story = Story(Casebook(self._store, self._probes.last_heard), time.monotonic())
        self._streak = Streak()
        self._docker_outage = Outage("Docker", "no worker can be replaced")
        self._apache_outage = Outage("Apache", "its worker list cannot change", patience=10)
        self._volume_outage = Outage("A shared volume", "a restart may lose the sidecar's work")
        self._last_changes: list[Action] = []
        self._has_been_whole = False

    def run(self) -> NoReturn:
        health.stand_by()
        health.beat(ready=False)
        logger.info(f"Watching the pool of {self._engine.project}")
        _in_background(self._events.follow)
        _in_background(self._store.follow)
        _in_background(release.watch)
        # If a replacement was interrupted, only the database still knows its cause.
        self._store.has_read.wait(2)
        while True:
            self._woken.clear()
            self._woken.wait(self._pass())

    def _pass(self) -> float:
        """Returns how long the next pass can wait if nothing happens.

        One that fails gives no sign of life, since only a restart mounts a new engine's socket.
        """
        try:
            snapshot = self._observe()
        except engine.ERRORS as error:
            self._docker_outage.failed(error)
            return RETRY
        self._docker_outage.worked()
        now = time.monotonic()
        self._streak = self._streak.after(snapshot, now)
        actions = plan(snapshot, stalled=self._streak.pausing(snapshot.size, now))
        try:
            for action in actions:
                self._act(action)
        except balancer.BalancerError as error:  # No worker has been told to go yet.
            self._apache_outage.failed(error)
            return RETRY
        if snapshot.slots is not None:
            self._apache_outage.worked()
        going = [action.worker for action in actions if isinstance(action, Replace)]
        self._streak = self._streak.after_replacing(going, now)
        self._story.tell(snapshot, actions, self._events.take_endings(), now)
        self._story.stall(self._streak.stalled_at)
        self._story.quarantine(self._probes.relay.entries, now)
        self._remember(snapshot)
        return self._pause_after(snapshot, actions)

    def _observe(self) -> Snapshot:
        # Read first: an action that ends while Docker is listing must still count as under way.
        in_hand = self._replacer.in_hand()
        flags = self._store.flags
        containers = self._engine.workers()
        readings = self._probes.read(containers)
        workers = tuple(
            Worker(
                container,
                readings.get(container.id, Reading()),
                tuple(flag for flag in flags if flag.container == container.id),
                in_hand=container.name in in_hand,
                terminated=self._events.sigterms(container.id) > 0,
            )
            for container in containers
        )
        return Snapshot(workers, self._slots())

    def _slots(self) -> tuple[Slot, ...] | None:
        try:
            return self._balancer.slots()
        except balancer.BalancerError as error:
            self._apache_outage.failed(error)
            return None

    def _act(self, action: Action) -> None:
        match action:
            case Deactivate(slot):
                self._balancer.deactivate(slot)
            case Activate(slot, worker):
                self._balancer.activate(slot, worker.container)
            case Replace(worker, drain=drain):
                self._replacer.replace(worker.container, drain)
            case Kill(worker):
                self._replacer.kill(worker.container)
            case StartClone(worker):
                self._replacer.start(worker.container)

    def _remember(self, snapshot: Snapshot) -> None:
        self._store.publish(snapshot.workers)
        try:
            if snapshot.slots is not None:
                balancer.save(snapshot.slots)
            if any(worker.ready for worker in snapshot.workers):
                release.mark_started()
            self._volume_outage.worked()
        except OSError as error:
            self._volume_outage.failed(error)
        self._has_been_whole |= snapshot.whole
        health.beat(ready=self._has_been_whole)

    def _pause_after(self, snapshot: Snapshot, actions: Sequence[Action]) -> float:
        """A change to the worker list is read back at once, unless it is the same one again."""
        changes: list[Action] = [a for a in actions if isinstance(a, Activate | Deactivate)]
        repeated, self._last_changes = changes == self._last_changes, changes
        if changes:
            return RETRY if repeated else 0
        return RETRY if snapshot.slots is None else SWEEP


def _in_background(task: Callable[[], None]) -> None:
    threading.Thread(target=task, daemon=True).start()
