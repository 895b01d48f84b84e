"""Talks to Docker. It sees and touches only the workers of the sidecar's own project."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import docker.errors

from jetty_watchdog.clients.docker import ERRORS, Docker
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.types import Json
from jetty_watchdog.orchestrators.compose import clone
from jetty_watchdog.orchestrators.compose.clone import MARK
from jetty_watchdog.pool.exits import WorkerExit
from jetty_watchdog.pool.model import Container

COMPOSE = "com.docker.compose"
PRIVATE = ("/data", "/run/secrets")
CHANGES = ["create", "start", "kill", "oom", "die", "destroy", "pause", "unpause", "rename"]


class ImageGoneError(Exception):
    """No clone can be made, because the image was removed by force."""


class Engine(Docker):
    def __init__(self) -> None:
        super().__init__()
        self.project, self._network, self.network_id = self._find_pool()

    def _find_pool(self) -> tuple[str, str, str]:
        """By the network and not by labels, so that it also works in a container made by hand."""
        for name in self.own_container["NetworkSettings"]["Networks"]:
            network = self.api.inspect_network(name)
            labels = network["Labels"] or {}
            if labels.get(f"{COMPOSE}.network") == "pool":
                return labels[f"{COMPOSE}.project"], name, network["Id"]
        raise SetupError(
            "This container is not on a project's `pool` network. Connect it to PROJECT_pool and "
            "PROJECT_control."
        )

    @property
    def _services(self) -> Json:
        """The filter for the project's containers, less those of `compose run`."""
        return {"label": [f"{COMPOSE}.project={self.project}", f"{COMPOSE}.oneoff=False"]}

    def workers(self, pools: Collection[str]) -> list[Container]:
        listed = map(self._container, self.api.containers(all=True, filters=self._services))
        workers = (container for container in listed if container.pool in pools)
        return sorted(workers, key=lambda container: (len(container.name), container.name))

    def services(self) -> dict[str, str]:
        return self.oldest_by(f"{COMPOSE}.service", self._services["label"])

    def _container(self, listed: Json) -> Container:
        name = min(listed["Names"] or [""], key=len).removeprefix("/")
        endpoint = listed["NetworkSettings"]["Networks"].get(self._network, {})
        return Container(
            id=listed["Id"][:12],
            name=name.removesuffix(MARK),
            state=listed["State"],
            address=endpoint.get("IPAddress") or None,
            marked=name.endswith(MARK),
            replaces=listed["Labels"].get(clone.REPLACES_LABEL),
            pool=listed["Labels"].get(f"{COMPOSE}.service", ""),
            image=listed["ImageID"],
            volumes=frozenset(
                (mount["Destination"], mount.get("Name") or mount["Source"])
                for mount in listed["Mounts"] or ()
                if mount["Destination"] in PRIVATE
            ),
        )

    def events(self) -> Iterator[Json]:
        """The changes to the project's containers, until the stream breaks."""
        filters = {**self._services, "type": "container", "event": CHANGES}
        events: Iterator[Json] = self.api.events(decode=True, filters=filters)
        return events

    def mark(self, worker: Container) -> None:
        """The name is where the intent to replace outlives a crash of the sidecar."""
        if not worker.marked:
            self.api.rename(worker.id, worker.name + MARK)

    def unmark(self, worker: Container) -> None:
        self.api.rename(worker.id, worker.name)

    def stop(self, container: str, drain: bool) -> None:
        """Sends SIGTERM, and SIGKILL after the grace."""
        config = self.inspect(container)["Config"]
        self.api.stop(container, timeout=config.get("StopTimeout", 10) if drain else 0)

    def kill(self, container: str) -> None:
        self.api.kill(container)

    def exit_of(self, worker: Container) -> WorkerExit:
        """For a container that has ended, and that Docker does not restart."""
        state = self.inspect(worker.id)["State"]
        status, log = state["ExitCode"], self.last_lines(worker.id)
        oom_killed = state["OOMKilled"] and status == 137
        return WorkerExit(worker.pool, worker.id, worker.name, status, log, oom_killed=oom_killed)

    def remove(self, container: str) -> bool:
        """Returns False if someone else has removed it, or is doing so."""
        try:
            self.api.remove_container(container, v=True)
        except docker.errors.NotFound:
            return False
        except docker.errors.APIError as error:
            if error.status_code == HTTPStatus.CONFLICT and self.is_gone(container):
                return False
            raise
        return True

    def is_gone(self, container: str) -> bool:
        return self._state(container) == "removing"

    def stays_down(self, container: str) -> bool:
        return self._state(container) in ("exited", "removing")

    def _state(self, container: str) -> str | None:
        """None if Docker does not say."""
        try:
            return str(self.inspect(container)["State"]["Status"])
        except docker.errors.NotFound:
            return "removing"
        except ERRORS:
            return None

    def set_restart_policy(self, container: str, policy: Any) -> None:
        self.api.update_container(container, restart_policy=policy)

    def start(self, container: str) -> None:
        self.api.start(container)

    def create(self, model: Json, begun: str | None = None) -> str:
        """Makes a container on all of its networks, or finishes one that was begun."""
        container = begun or self._create(model, model["Name"])
        joined = self.inspect(container)["NetworkSettings"]["Networks"]
        for network, endpoint in clone.endpoints(model).items():
            if network not in joined:
                self._connect(container, network, endpoint)
        return container

    def _create(self, old: Json, name: str) -> str:
        # The tag keeps `docker ps` readable, but it may have moved to another version, or gone.
        image = old["Image"]
        with suppress(docker.errors.NotFound):
            if self.api.inspect_image(old["Config"]["Image"])["Id"] == image:
                image = old["Config"]["Image"]
        try:
            created = self.api.create_container_from_config(clone.configuration(old, image), name)
        except docker.errors.ImageNotFound as error:
            raise ImageGoneError from error
        return str(created["Id"][:12])

    def _connect(self, container: str, network: str, endpoint: Json) -> None:
        # The SDK's own call cannot pass every field on, such as the priority of the gateway.
        url = f"{self.api.base_url}/v{self.api.api_version}/networks/{network}/connect"
        body = {"Container": container, "EndpointConfig": endpoint}
        self.api.post(url, json=body, timeout=self.api.timeout).raise_for_status()
