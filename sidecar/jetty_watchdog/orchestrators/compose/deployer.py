"""Keeps one pool's rollout, and carries out the steps that pool/deploys.py plans for it."""

import json
import re
import threading
import time
from dataclasses import replace
from functools import partial
from itertools import count, islice
from typing import Any

from loguru import logger

from jetty_watchdog.clients.docker import ERRORS
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.types import Json
from jetty_watchdog.orchestrators.compose import clone
from jetty_watchdog.orchestrators.compose.engine import Engine, ImageGoneError
from jetty_watchdog.orchestrators.compose.threads import Threads
from jetty_watchdog.pool.actions import Accept, Admit, DeployStep, Finish, Reject, StartNew
from jetty_watchdog.pool.model import Container, Worker
from jetty_watchdog.pool.rollout import Rollout, Stage
from jetty_watchdog.releases.links import NOTHING, DeployRecord, ReleaseLinks

UNHARMED = "The old workers serve on."


class ComposeDeployer:
    def __init__(self, pool: str, links: ReleaseLinks, engine: Engine, threads: Threads) -> None:
        self.rollout: Rollout | None = None
        self._pool = pool
        self._links = links
        self._engine = engine
        self._threads = threads
        self._commands = threading.Lock()
        self._changes = threading.Lock()
        self._template: Json = {}  # The container that the new workers are made after.
        self._last_error = ""
        if record := links.deploy_record():
            self._record = record
            # After a `down`, its names are those of other workers.
            same = record.network == engine.network_id
            self.rollout = Rollout(
                record.old if same else (),
                record.new if same else (),
                began_at=time.monotonic(),
                stage=Stage.ACCEPTED if same and record.accepted else Stage.REJECTED,
                is_accepted=same and record.accepted,
                interrupted=True,
            )

    @property
    def _is_under_way(self) -> bool:
        return self.rollout is not None and self.rollout.stage is not Stage.FINISHED

    def is_template(self, container: Container) -> bool:
        """./deploy has Compose create one more worker, since only Compose knows the settings."""
        only_created = container.state == "created" and container.replaces is None
        return only_created and not self._is_under_way and self._links.is_staged

    def previous_images(self) -> set[str]:
        """Those that a rollback needs, now and after the deploy that is under way."""
        to_come = self._record.previous_container if self._is_under_way else None
        containers = filter(None, (to_come, self._links.previous_container()))
        return {json.loads(container)["Image"] for container in containers}

    def check(self) -> None:
        self._refuse_if_under_way()
        self._live(self._workers())

    def begin(self, is_rollback: bool) -> None:
        with self._commands:
            self._refuse_if_under_way()
            self._template, release = self._previous() if is_rollback else self._staged()
            workers = self._workers()
            live, old = self._live(workers), tuple(sorted({worker.name for worker in workers}))
            stem = re.sub(r"\d+$", "", live[0].name)
            free = (name for name in (f"{stem}{n}" for n in count(1)) if name not in old)
            new = tuple(islice(free, len({worker.name for worker in live})))
            current, previous = self._links.release("current"), self._links.release("previous")
            # A deploy that keeps the release also keeps the one to go back to.
            serving = json.dumps(self._engine.inspect(live[0].id))
            self._record = DeployRecord(
                old,
                new,
                release or current,
                previous=current if release else previous,
                previous_container=serving if release else self._links.previous_container(),
                network=self._engine.network_id,
                restart_policy=self._template["HostConfig"]["RestartPolicy"],
            )
            self._links.save_deploy_record(self._record)
            self.rollout = Rollout(old, new, time.monotonic(), is_rollback=is_rollback)

    def cancel(self) -> None:
        with self._commands:
            if self._is_under_way:
                self._change(cancelled=True)
            else:
                self._remove_templates()
                self._links.end_trials()

    def _refuse_if_under_way(self) -> None:
        if self._is_under_way:
            raise SetupError(f"Another deploy of {self._pool} is under way. Wait for it.")

    def _workers(self) -> list[Container]:
        return self._engine.workers([self._pool])

    def _live(self, workers: list[Container]) -> list[Container]:
        """Those that count towards the new size. Any that are about to go come last."""
        up = ("running", "restarting")
        if live := [w for w in workers if w.state in up or w.marked or w.is_unstarted_clone]:
            return sorted(live, key=lambda worker: worker.marked)
        raise SetupError(f"No worker of {self._pool} runs. Run: docker compose up -d")

    def _staged(self) -> tuple[Json, str | None]:
        if templates := self._remove_templates():
            return max(templates, key=lambda each: str(each["Created"])), self._links.staged()
        raise SetupError("No deploy is prepared. Run ./deploy on the host.")

    def _remove_templates(self) -> list[Json]:
        templates = [self._engine.inspect(w.id) for w in self._workers() if self.is_template(w)]
        for template in templates:
            self._engine.remove(template["Id"])
        return templates

    def _previous(self) -> tuple[Json, str]:
        release = self._links.release("previous")
        if container := self._links.previous_container():
            return json.loads(container), release
        if release == NOTHING:
            raise SetupError(f"The pool {self._pool} has no previous release.")
        # `up` took the current one, and kept no container.
        return self._engine.inspect(self._live(self._workers())[0].id), release

    def carry_out(self, step: DeployStep) -> None:
        self._change(busy=True)
        self._threads.start(partial(self._run, step))

    def _change(self, **fields: Any) -> None:
        with self._changes:
            assert self.rollout
            self.rollout = replace(self.rollout, **fields)

    def _run(self, step: DeployStep) -> None:
        try:
            match step:
                case StartNew(names):
                    self._start(names)
                case Admit(at):
                    self._change(stage=Stage.ADMITTED, admitted_at=at)
                case Accept(workers):
                    self._accept(workers)
                case Reject(why):
                    self._reject(why)
                case Finish():
                    self._finish(step)
        except (*ERRORS, OSError) as error:
            if self._last_error != str(error):
                self._last_error = str(error)
                logger.error(f"A step of the deploy has failed, and will be tried again: {error}")
            self._threads.back_off()
        self._change(busy=False)

    def _start(self, names: tuple[str, ...]) -> None:
        try:
            for name in names:
                link = self._links.begin_trial(name, self._record.release)
                self._engine.start(self._engine.create(clone.on_trial(self._template, name, link)))
        except ImageGoneError:
            self._reject("The image of that release is gone.")
        except (*ERRORS, OSError) as error:
            self._reject(f"A new worker cannot be started: {error}.")
        else:
            self._change(stage=Stage.ON_TRIAL)

    def _accept(self, workers: tuple[Worker, ...]) -> None:
        self._let_docker_restart(workers)
        if any(self._engine.stays_down(worker.id) for worker in workers):
            return  # It has ended since the plan, and the next one will see that.
        accepted = replace(self._record, accepted=True)
        self._links.save_deploy_record(accepted)
        self._record = accepted
        self._change(stage=Stage.ACCEPTED, is_accepted=True)
        self._promote()

    def _let_docker_restart(self, workers: tuple[Worker, ...]) -> None:
        for worker in workers:
            self._engine.set_restart_policy(worker.id, self._record.restart_policy)

    def _promote(self) -> None:
        record = self._record
        self._links.promote(record.release, record.previous, record.previous_container)

    def _reject(self, why: str | Worker) -> None:
        ended = self._engine.exit_of(why.container) if isinstance(why, Worker) else None
        failure = f"{ended.as_failed_start() if ended else why} {UNHARMED}"
        self._change(stage=Stage.REJECTED, failure=failure, failed_start=ended)

    def _finish(self, step: Finish) -> None:
        assert self.rollout
        if self.rollout.stage is Stage.ACCEPTED:
            self._promote()  # A sidecar may have died between the record and the links.
        else:
            self._let_docker_restart(step.kept)
        self._links.end_trials()
        self._links.forget_deploy_record()
        failures = filter(None, (self.rollout.failure, step.failure))
        self._change(stage=Stage.FINISHED, failure=" ".join(failures) or None)
