"""What each node's sidecar does for the acting one. A manager cannot end one chosen task."""

import socket
import socketserver
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from jetty_watchdog.clients import mod_jk
from jetty_watchdog.clients.docker import ERRORS, Docker
from jetty_watchdog.common import rpc
from jetty_watchdog.common.config import SECRETS, Site
from jetty_watchdog.common.errors import SetupError, UnreachableError
from jetty_watchdog.common.rpc import Answer
from jetty_watchdog.common.types import Json
from jetty_watchdog.orchestrators.kept_images import KeptImages
from jetty_watchdog.orchestrators.swarm.tasks import SERVICE_LABEL, STACK_LABEL
from jetty_watchdog.pool.model import Slot
from jetty_watchdog.releases.links import ReleaseLinks

PORT = 8007
SECRET = "nodes"


@dataclass(frozen=True)
class Saved:
    """What a starting Apache or worker reads, for one pool."""

    slots: tuple[Slot, ...] | None
    start_delays: dict[str, int]


@dataclass(frozen=True)
class Evidence:
    """What only a worker's own node knows of its exit."""

    log: str
    oom_killed: bool


def call(
    address: str | None, command: str, answer: type[Answer], patience: float, **arguments: object
) -> Iterator[Answer]:
    if address is None:
        raise UnreachableError("no sidecar runs there")
    try:
        with socket.create_connection((address, PORT), timeout=1) as connection:
            connection.settimeout(patience)
            yield from rpc.exchange(connection, command, answer, arguments, _secret())
    except (OSError, msgspec.DecodeError) as error:
        raise UnreachableError(f"the sidecar at {address} does not answer ({error})") from error


def tell(address: str | None, command: str, patience: float, **arguments: object) -> None:
    next(call(address, command, type(None), patience, **arguments))


def _secret() -> str:
    return (SECRETS / SECRET).read_text()


class Node:
    def __init__(self, docker: Docker, stack: str) -> None:
        self.is_acting = False
        self._docker = docker
        self._stack = stack
        self._kept_images = KeptImages(docker, stack)
        self._draining: set[str] = set()

    def serve(self) -> None:
        """In the control network only, which no worker is on."""
        own = self._docker.own_container["NetworkSettings"]["Networks"][f"{self._stack}_control"]
        offered: list[Callable[..., object]] = [self.end, self.evidence, self.save, self.forward]
        handler = rpc.handler({each.__name__: each for each in offered}, _secret())
        server = _Server((own["IPAddress"], PORT), handler)
        threading.Thread(target=server.serve_forever, args=[3600], daemon=True).start()

    def end(self, container: str, grace: int) -> None:
        """Sends SIGTERM, and SIGKILL after the grace. It is safe to repeat."""
        self._worker(container)
        if not (grace and container in self._draining):
            self._draining.add(container)
            threading.Thread(target=self._stop, args=[container, grace], daemon=True).start()

    def _stop(self, container: str, grace: int) -> None:
        with suppress(*ERRORS):  # The acting sidecar asks again while the worker is there.
            self._docker.api.stop(container, timeout=grace)
        self._draining.discard(container)

    def evidence(self, container: str) -> Evidence:
        state = self._worker(container)["State"]
        oom_killed = state["OOMKilled"] and state["ExitCode"] == 137
        return Evidence(self._docker.last_lines(container), oom_killed)

    def _worker(self, container: str) -> Json:
        inspected = self._docker.inspect(container)
        labels = inspected["Config"]["Labels"]
        if labels.get(STACK_LABEL) != self._stack:
            raise SetupError(f"{container} is no task of {self._stack}.")
        Site.read().pool(labels.get(SERVICE_LABEL, ""))
        return inspected

    def save(
        self, pools: Mapping[str, object], paused: bool = False, images: Sequence[str] = ()
    ) -> None:
        """Volumes are per node, so each has a copy of what starting parts read."""
        for pool in (pool for pool in Site.read().pools if pool.name in pools):
            saved, links = msgspec.convert(pools[pool.name], Saved), ReleaseLinks(pool)
            if saved.slots is not None:
                mod_jk.save(pool, saved.slots)
            links.create()
            links.set_start_delays(saved.start_delays)
        if images:
            self._kept_images.keep_only(frozenset(images))
        if not self.is_acting:
            rpc.PAUSED.touch() if paused else rpc.PAUSED.unlink(missing_ok=True)

    def forward(self, name: str, arguments: Json) -> Iterator[object]:
        """An operator's command that was given on another node."""
        if not self.is_acting:
            raise SetupError("Another sidecar is taking over. Try again in a moment.")
        return rpc.follow(name, object, **arguments)


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128
