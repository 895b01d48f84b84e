"""Answers the operator's commands, on the control socket's threads."""

import time
from collections.abc import Iterator, Mapping

from loguru import logger

from jetty_watchdog.common.config import Site
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.rpc import PAUSED
from jetty_watchdog.daemon.passes import Passes
from jetty_watchdog.daemon.reconciler import Outcome, Reconciler
from jetty_watchdog.orchestrators.interface import Deployer, Orchestrator
from jetty_watchdog.reporting.deploy_progress import DeployLog, Progress
from jetty_watchdog.reporting.replace_progress import Replacement, of_replacement
from jetty_watchdog.reporting.status import Status


class Handlers:
    def __init__(
        self, reconcilers: Mapping[str, Reconciler], orchestrator: Orchestrator, passes: Passes
    ) -> None:
        self._reconcilers = reconcilers
        self._orchestrator = orchestrator
        self._passes = passes

    def status(self) -> Status:
        return next(self._passes.from_now_on()).status

    def replace(self, pool: str, container: str, name: str, run: str) -> Iterator[Replacement]:
        if PAUSED.exists():
            raise SetupError("Replacements are paused. Run: jetty-watchdog resume")
        began = time.monotonic()
        self._reconcilers[pool].condemned[container] = run
        for outcome in self._outcomes(pool):
            seconds = time.monotonic() - began
            yield (
                progress := of_replacement(name, run, outcome.snapshot, outcome.actions, seconds)
            )
            if progress.successor:
                return

    def pause(self) -> None:
        if not PAUSED.exists():
            PAUSED.touch()
            logger.warning("Replacements are paused, until: jetty-watchdog resume")
        self.status()

    def resume(self) -> None:
        if PAUSED.exists():
            PAUSED.unlink(missing_ok=True)
            logger.info("Replacements go on")
        self.status()

    def release(self, prefix: str) -> list[str]:
        """Lifts the quarantine of the entries whose ids begin so, and returns their requests."""
        requests = []
        for broadcast in [each.probes.broadcast for each in list(self._reconcilers.values())]:
            refused = (each for each in broadcast.news.quarantine if each.entry.duration)
            named = [each for each in refused if each.entry.key.startswith(prefix)]
            broadcast.add_quarantined(each.lifted(time.monotonic()) for each in named)
            requests += [each.entry.request for each in named]
        self.status()
        return requests

    def check_deploy(self, pool: str) -> None:
        self.status()
        self._deployer(pool).check()

    def deploy(self, pool: str, is_rollback: bool) -> Iterator[Progress]:
        """The deploy goes on if the caller goes away."""
        name = Site.read().pool(pool).name
        self._deployer(pool).begin(is_rollback)
        log = DeployLog(name, in_detail=True)
        for outcome in self._outcomes(name):
            yield (progress := log.progress(outcome.snapshot, outcome.actions))
            if progress.finished:
                return

    def cancel_deploy(self, pool: str) -> None:
        self._deployer(pool).cancel()
        self.status()

    def _deployer(self, pool: str) -> Deployer:
        return self._orchestrator.deployer(Site.read().pool(pool))

    def _outcomes(self, pool: str) -> Iterator[Outcome]:
        for each in self._passes.from_now_on():
            if pool not in each.pools:
                raise SetupError(f"The pool {pool} has been removed.")
            yield each.pools[pool]
