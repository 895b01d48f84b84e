"""Starts new workers beside the old ones, and drains the old ones only if all new ones start."""

import json
import re
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import count, islice

from loguru import logger

from jetty_watchdog.common import rpc
from jetty_watchdog.common.config import Pool
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.types import Json
from jetty_watchdog.orchestrators.compose import clone
from jetty_watchdog.orchestrators.compose.engine import Engine, ImageGoneError
from jetty_watchdog.pool.exits import Ending
from jetty_watchdog.pool.model import Container
from jetty_watchdog.releases import links
from jetty_watchdog.releases.links import NOTHING, Shelf
from jetty_watchdog.releases.rollout import Rollout

DEMO = "demo"
POLL = 0.1
LONGEST_WAIT_FOR_ROTATION = 15
UNHARMED = "The old workers serve on."


class Deployer:
    def __init__(self, engine: Engine, pool: Pool) -> None:
        self._engine = engine
        self._pool = pool
        self._shelf = Shelf(pool)

    def check(self) -> None:
        with self._alone():
            self._running()

    def deploy(self) -> None:
        """Takes the new image and settings from a container that Compose has only created."""
        with self._alone():
            models = [w for w in self._workers() if w.is_only_created]
            inspected = [self._engine.inspect(model.id) for model in models]
            self._remove({model.name for model in models})
            if not models or not self._shelf.is_staged:
                raise SetupError("No deploy is prepared. Run ./deploy on the host.")
            newest = max(inspected, key=lambda model: str(model["Created"]))
            self._roll_out(newest, self._shelf.release("next"), may_be_the_demo=False)

    def cancel(self) -> None:
        """From another process. Once every new worker has started, it is too late."""
        rollout = Rollout.of(self._shelf)
        if not (rollout and rollout.accepted):
            self._shelf.end_trials()

    def roll_back(self) -> None:
        with self._alone():
            release, saved = self._shelf.release("previous"), self._shelf.folder / "previous.json"
            if saved.exists():
                self._roll_out(json.loads(saved.read_text()), release)
            elif release != NOTHING:  # `up` took the current one, and kept no container.
                self._roll_out(self._engine.inspect(self._running()[0].id), release)
            else:
                raise SetupError(f"The pool {self._pool.name} has no previous release.")

    def finish_abandoned(self) -> None:
        with links.lock(self._shelf.folder) as abandoned:
            if abandoned and (rollout := Rollout.of(self._shelf)):
                outcome = "completed" if rollout.accepted else "undone"
                logger.warning(f"A deploy of {self._pool.name} was interrupted, and is {outcome}")
                self._settle()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with links.lock(self._shelf.folder) as alone:
            if not alone:
                raise SetupError(f"Another deploy of {self._pool.name} is under way. Wait for it.")
            yield

    def _workers(self) -> list[Container]:
        return self._engine.workers([self._pool.name])

    def _running(self) -> list[Container]:
        """Those that count towards the live size."""
        workers = self._workers()
        running = [w for w in workers if w.state in ("running", "restarting") or w.is_in_a_swap]
        if not running:
            raise SetupError(f"No worker of {self._pool.name} runs. Run: docker compose up -d")
        return running

    def _roll_out(self, model: Json, release: str, may_be_the_demo: bool = True) -> None:
        if Rollout.of(self._shelf):
            raise SetupError("An interrupted deploy is being cleared up. Try again in a moment.")
        running, old = self._running(), sorted({worker.name for worker in self._workers()})
        stem = re.sub(r"\d+$", "", running[0].name)
        free = (number for number in count(1) if f"{stem}{number}" not in old)
        numbers = list(islice(free, len({worker.name for worker in running})))
        rollout = Rollout(
            old,
            [f"{stem}{number}" for number in numbers],
            release,
            previous=self._shelf.release("current"),
            previous_container=json.dumps(self._engine.inspect(running[0].name_in_docker)),
            network=self._engine.network_id,
        )
        rollout.save(self._shelf)
        try:
            logger.info(f"Starting {', '.join(rollout.new)} beside the old workers")
            containers = [self._start(model, stem, number, release) for number in numbers]
            self._await_start(containers, may_be_the_demo)
            for container in containers:
                self._engine.set_restart_policy(container, model["HostConfig"]["RestartPolicy"])
            replace(rollout, accepted=True).save(self._shelf)
            logger.info(f"All have started. Draining {', '.join(old)}")
        finally:
            self._settle()
        workers = self._overview()["workers"]
        versions = {worker["version"] for worker in workers if worker["name"] in rollout.new}
        logger.success(f"{self._pool.name} serves {', '.join(filter(None, versions))}")

    def _start(self, model: Json, stem: str, number: int, release: str) -> str:
        try:
            container = self._engine.create(clone.sibling(model, stem, number))
        except ImageGoneError as error:
            raise SetupError(f"The image of that release is gone. {UNHARMED}") from error
        self._shelf.point(f"trials/{container}", release)
        self._engine.set_restart_policy(container, {"Name": "no"})  # A failure stays to be seen.
        self._engine.start(container)
        return container

    def _await_start(self, containers: Collection[str], may_be_the_demo: bool) -> None:
        """START_LIMIT bounds the wait, since a worker ends itself there."""

        def all_have_started() -> bool:
            workers = self._overview()["workers"]
            new = [worker for worker in workers if worker["id"] in containers]
            for container in containers:
                self._refuse_if_failed(container)
            for worker in new:
                _refuse_if_unfit(worker, [] if may_be_the_demo else workers)
            return sum(worker["phase"] == "ready" for worker in new) == len(containers)

        _await(all_have_started)

    def _refuse_if_failed(self, container: str) -> None:
        if not (self._shelf.folder / "trials" / container).is_symlink():
            raise SetupError(f"The deploy was called off. {UNHARMED}")
        inspected = self._engine.inspect(container)
        state = inspected["State"]
        if state["Status"] == "running":
            return
        log = self._engine.last_lines(container)
        ending = Ending(container, "", state["ExitCode"], log, oom_killed=state["OOMKilled"])
        logger.info(f"The application's own output, from {inspected['Name'].removeprefix('/')}:")
        for line in log.splitlines():
            if not line.startswith("\tat org.eclipse.jetty."):
                logger.info(f"| {line.expandtabs(4)}")
        raise SetupError(f"{ending.as_failed_start()} {UNHARMED}")

    def _overview(self) -> Json:
        pools: list[Json] = rpc.ask("status")["pools"]
        return next(pool for pool in pools if pool["name"] == self._pool.name)

    def _settle(self) -> None:
        """Ends the recorded rollout one way or the other. It is safe to repeat after any step."""
        rollout = Rollout.of(self._shelf)
        assert rollout
        # After a `down`, its names are those of other workers.
        spared = self._keep_one_side(rollout) if rollout.network == self._engine.network_id else []
        self._shelf.end_trials()
        Rollout.forget(self._shelf)
        if spared:
            names = ", ".join(spared)
            raise SetupError(f"The pool was resized in a deploy, so {names} stay. Deploy again.")

    def _keep_one_side(self, rollout: Rollout) -> list[str]:
        """Returns the workers of the other side that the pool cannot spare."""
        if rollout.accepted:
            self._shelf.promote(rollout.release, rollout.previous, rollout.previous_container)
            # In a pool of more than half of the slots, the last ones must wait for the old to go.
            _await(lambda: self._all_serve(rollout.new), LONGEST_WAIT_FOR_ROTATION)
        # An `up` or `scale` meanwhile may have removed some of those that were to stay.
        present = {worker.name for worker in self._workers()}
        doomed = sorted(present & set(rollout.old if rollout.accepted else rollout.new))
        surplus = max(0, len(present) - len(rollout.new))
        self._remove(doomed[:surplus])
        return doomed[surplus:]

    def _all_serve(self, names: Collection[str]) -> bool:
        return {w["name"] for w in self._overview()["workers"] if w["in_rotation"]} >= set(names)

    def _remove(self, names: Collection[str]) -> None:
        """Looks again afterwards, since the sidecar may have been replacing one of them."""
        while doomed := [worker.id for worker in self._workers() if worker.name in names]:
            with ThreadPoolExecutor(len(doomed)) as threads:
                list(threads.map(self._engine.retire, doomed))
            time.sleep(POLL)


def _refuse_if_unfit(new: Json, others: list[Json]) -> None:
    if new["fault"]:
        raise SetupError(f"{new['name']} could get no traffic: {new['fault']} {UNHARMED}")
    if new["version"] == DEMO and any(each["version"] not in (DEMO, None) for each in others):
        raise SetupError(f"WEBAPPS is not set, so this would deploy the demo. Set it. {UNHARMED}")


def _await(condition: Callable[[], bool], patience: float = float("inf")) -> None:
    deadline = time.monotonic() + patience
    while not condition() and time.monotonic() < deadline:
        time.sleep(POLL)
