"""A Swarm stack as the sidecar's loop sees it. Every node has a sidecar, and one of them acts."""

import os
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NoReturn

import docker.errors
from loguru import logger

from jetty_watchdog.clients.docker import ERRORS, Docker
from jetty_watchdog.common import health, hints, rpc
from jetty_watchdog.common.config import Pool
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.types import Json, Wake
from jetty_watchdog.orchestrators.interface import Listing
from jetty_watchdog.orchestrators.swarm import node
from jetty_watchdog.orchestrators.swarm.tasks import (
    SERVICE_LABEL,
    STACK_LABEL,
    WANTED,
    Node,
    Task,
    acting_sidecar,
)
from jetty_watchdog.pool.actions import Replace, WorkerAction
from jetty_watchdog.pool.exits import WorkerExit
from jetty_watchdog.pool.snapshot import Snapshot

POLL = 1  # The engine has no events for tasks. No worker starts faster than this.
ASK_AGAIN_AFTER = 2
WRITE_OFF_AFTER = 60  # Then a worker that cannot be ended holds up no other's replacement.


class Cluster:
    def __init__(self, stack: str, wake: Wake) -> None:
        self.project = stack
        self._wake = wake
        self._docker = Docker()
        self._own_task = self._docker.own_container["Config"]["Labels"]["com.docker.swarm.task.id"]
        self._node = node.Node(self._docker, stack)
        self._acting: Task | None = None
        self._tasks: list[Task] = []  # As of the last listing.
        self._exits: defaultdict[str, list[WorkerExit]] = defaultdict(list)
        self._being_ended: set[str] = set()
        self._told_to_end: dict[str, str | None] = {}  # With the fault, once it is written off.
        self._saved: dict[str, node.Saved] = {}

    def stand_by(self) -> None:
        self._node.serve()
        rpc.serve({name: partial(self._forward, name) for name in rpc.COMMANDS})
        told = None
        while True:
            health.beat(ready=True)
            reason = self._find_acting()
            if self._acting and self._acting.id == self._own_task:
                break
            if reason not in (None, told):
                logger.info(f"This sidecar stands by, as {(told := reason)}")
            time.sleep(POLL)
        self._node.is_acting = True

    def _find_acting(self) -> str | None:
        """Returns why this one would not act, unless Swarm has yet to hear that it runs."""
        try:
            self._acting = acting_sidecar(self._list())
        except ERRORS:
            self._acting = None
            return "its node is no manager, or has no quorum"
        return "another one acts" if self._acting else None

    def _forward(self, name: str, /, **arguments: object) -> Iterator[object]:
        if self._acting is None:
            raise SetupError("This node knows of no acting sidecar. Run the command on a manager.")
        address = self._acting.control_address
        return node.call(address, "forward", object, rpc.PATIENCE, name=name, arguments=arguments)

    def _list(self, also: Sequence[Task] = ()) -> list[Task]:
        """The tasks that Swarm wants, and those of `also` that it still has."""
        api = self._docker.api
        nodes = {each["ID"]: Node.from_json(each) for each in api.nodes()}
        filters = {"label": f"{STACK_LABEL}={self.project}", "desired-state": list(WANTED)}
        found = {each["ID"]: each for each in api.tasks(filters=filters)}
        for task in (task for task in also if task.id not in found):
            with suppress(docker.errors.NotFound):
                found[task.id] = api.inspect_task(task.id)
        return [Task.from_json(each, self.project, nodes) for _, each in sorted(found.items())]

    def _list_while_acting(self, also: Sequence[Task] = ()) -> list[Task]:
        try:
            tasks = self._list(also)
        except ERRORS as error:
            self._step_down(f"its manager cannot list the tasks: {error}")
        if self._node.is_acting and getattr(acting_sidecar(tasks), "id", None) != self._own_task:
            self._step_down("another one takes over")
        return tasks

    def _step_down(self, reason: str) -> NoReturn:
        """By starting afresh in place, since a node that is cut off restarts no task."""
        if not self._node.is_acting:
            raise SetupError(f"This node cannot act, as {reason}. Run the command on a manager.")
        logger.warning(f"This sidecar stands by, as {reason}")
        os.execv(sys.executable, sys.orig_argv)

    def follow(self) -> None:
        before: list[Task] = []
        images: list[str] = []
        sent: dict[str, Json] = {}
        while True:
            if (tasks := self._list_while_acting()) != before:
                self._wake()
                with suppress(*ERRORS):  # The next round tries again.
                    before, images = tasks, self._images()
            self._node.save({}, images=images)
            news = {"pools": dict(self._saved), "paused": rpc.PAUSED.exists(), "images": images}
            others = [t for t in tasks if t.service == "sidecar" and t.id != self._own_task]
            sent = {task.id: sent[task.id] for task in others if task.id in sent}
            for task in (task for task in others if task.is_up and sent.get(task.id) != news):
                with suppress(SetupError):  # The next round tries again.
                    node.tell(task.control_address, "save", 1, **news)
                    sent[task.id] = news
            time.sleep(POLL)

    def _images(self) -> list[str]:
        """Those that a new task or a rollback would need, on whichever node."""
        services = self._docker.api.services({"label": f"{STACK_LABEL}={self.project}"})
        specs = (each[key] for each in services for key in ("Spec", "PreviousSpec") if key in each)
        images = {spec["TaskTemplate"]["ContainerSpec"]["Image"] for spec in specs}
        return sorted(image for image in images if "sha256:" in image)

    def list_workers(self, pools: Sequence[Pool]) -> Listing:
        being_ended, names = frozenset(self._being_ended), {pool.name for pool in pools}
        living = [task for task in self._tasks if task.service in names and not task.is_over]
        self._tasks = self._list_while_acting(also=living)
        for task in self._tasks:
            if task.is_over and any(task.id == each.id for each in living):
                self._exits[task.service].append(self._exit_of(task))
        workers = [t for t in self._tasks if t.service in names and (t.wanted or t.is_up)]
        containers = [
            replace(
                each,
                fault=each.fault or self._told_to_end.get(each.id),
                being_replaced=each.id in being_ended,
            )
            for each in map(Task.as_container, workers)
        ]
        for container in self._told_to_end.keys() - {each.id for each in containers}:
            del self._told_to_end[container]
        apaches = (t.control_address for t in self._tasks if t.service == "apache" and t.is_up)
        return Listing(
            sorted(containers, key=lambda each: (len(each.name), each.name)),
            list(filter(None, apaches)),
        )

    def _exit_of(self, task: Task) -> WorkerExit:
        ended = task.as_exit()
        if task.container in self._told_to_end:
            ended = replace(ended, unasked=False)
        if task.container and not ended.lost:
            try:
                sidecar = self._sidecar_by(task)
                found = next(
                    node.call(sidecar, "evidence", node.Evidence, 1, container=task.container)
                )
            except SetupError as error:
                return replace(ended, log=f"The worker's node does not give its log: {error}")
            return replace(ended, log=found.log, oom_killed=found.oom_killed)
        return ended

    def _sidecar_by(self, task: Task) -> str | None:
        sidecars = (each for each in self._tasks if each.service == "sidecar" and each.is_up)
        return next((s.control_address for s in sidecars if s.shares_a_node_with(task)), None)

    def local_services(self) -> dict[str, str]:
        return self._docker.oldest_by(SERVICE_LABEL, [f"{STACK_LABEL}={self.project}"])

    def take_exits(self, pool: str) -> list[WorkerExit]:
        return self._exits.pop(pool, [])

    def carry_out(self, action: WorkerAction) -> None:
        """Swarm makes the successor, so all that is left is to end a worker."""
        container = action.worker.id
        task = next(task for task in self._tasks if task.container == container)
        grace = task.grace if isinstance(action, Replace) and action.drain else 0
        self._being_ended.add(container)
        self._told_to_end[container] = None
        threading.Thread(target=self._end, args=[task, container, grace], daemon=True).start()

    def _end(self, task: Task, container: str, grace: int) -> None:
        first_failure = None
        while container in self._told_to_end:
            try:
                node.tell(self._sidecar_by(task), "end", 15, container=container, grace=grace)
                break
            except SetupError as error:
                place = task.node.name if task.node else "its node"
                advice = hints.start("sidecar")
                fault = f"it cannot be ended on {place}: {error}. To mend that, {advice}"
                if first_failure is None:
                    first_failure = time.monotonic()
                    logger.error(f"{task.name} is not replaced yet, as {fault}")
                elif time.monotonic() - first_failure > WRITE_OFF_AFTER:
                    self._told_to_end[container] = self._told_to_end.get(container) or fault
            time.sleep(ASK_AGAIN_AFTER)
        time.sleep(ASK_AGAIN_AFTER)
        self._being_ended.discard(container)
        self._wake()

    def deployer(self, pool: Pool) -> NoReturn:
        raise SetupError(f"On Swarm, Swarm itself updates the workers. Run: {hints.up()}")

    def persist(self, pool: Pool, snapshot: Snapshot) -> None:
        lists = [[slot for slot in each if slot.active] for each in snapshot.lists]
        fullest = max(lists, key=len, default=None)
        slots = None if fullest is None else tuple(replace(s, connections=0) for s in fullest)
        self._saved[pool.name] = node.Saved(slots, dict(snapshot.start_delays))
        self._node.save({pool.name: self._saved[pool.name]})
