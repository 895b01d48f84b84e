"""Short-lived services: the only way for a manager to look at another node, or at a secret."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import docker
from docker.types import (
    ContainerSpec,
    EndpointSpec,
    Healthcheck,
    RestartPolicy,
    ServiceMode,
    TaskTemplate,
)

from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.types import Json
from jetty_watchdog.orchestrators.swarm.tasks import OVER

PATIENCE = 600  # A node may have to pull the image.


@contextmanager
def _started(
    api: docker.APIClient,
    image: str,
    script: str,
    constraints: Sequence[str],
    network: str | None = None,
    **options: Any,
) -> Iterator[str]:
    spec = ContainerSpec(
        image, ["sh", "-c", script], healthcheck=Healthcheck(test=["NONE"]), **options
    )
    task = TaskTemplate(
        spec,
        restart_policy=RestartPolicy("none"),
        placement=list(constraints),
        networks=[network] if network else None,
    )
    name = f"jetty-watchdog-check-{uuid.uuid4().hex[:8]}"
    api.create_service(task, name, mode=ServiceMode("global"), endpoint_spec=EndpointSpec("dnsrr"))
    try:
        yield name
    finally:
        api.remove_service(name)


def _await(api: docker.APIClient, service: str, done: Callable[[Json], bool]) -> list[Json]:
    """Swarm creates all tasks of a global service at once."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        tasks: list[Json] = api.tasks(filters={"service": service})
        if tasks and all(map(done, tasks)):
            return tasks
        time.sleep(0.1)
    raise SetupError("A node has not run a check in time. See: docker node ls")


def outcomes(
    api: docker.APIClient, image: str, script: str, constraints: Sequence[str], **options: Any
) -> dict[str, Json]:
    """Runs a script on each node that meets the constraints. Returns each one's status."""
    with _started(api, image, script, constraints, **options) as service:
        tasks = _await(api, service, lambda task: task["Status"]["State"] in OVER)
    return {task["NodeID"]: task["Status"] for task in tasks}


@contextmanager
def running(api: docker.APIClient, image: str, script: str, network: str) -> Iterator[list[Json]]:
    """Keeps a script running on each node. Gives the tasks, once each has started or failed to."""
    with _started(api, image, script, [], network, stop_signal="SIGKILL") as service:
        yield _await(api, service, lambda task: task["Status"]["State"] in ("running", *OVER))


def read_secret(api: docker.APIClient, image: str, secret: Json) -> bytes:
    """Docker hands a secret out only to a task, so one runs here for a moment."""
    here = [f"node.id == {api.info()['Swarm']['NodeID']}"]
    mounted = [docker.types.SecretReference(secret["ID"], secret["Spec"]["Name"], "wanted")]
    options: Json = {"secrets": mounted, "stop_signal": "SIGKILL"}
    with _started(api, image, "sleep 60", here, **options) as service:
        [task] = _await(api, service, lambda task: task["Status"]["State"] in ("running", *OVER))
        if task["Status"]["State"] != "running":
            raise SetupError(f"Cannot read the stack's secrets: {task['Status'].get('Err')}")
        container = task["Status"]["ContainerStatus"]["ContainerID"]
        return api.exec_start(api.exec_create(container, ["cat", "/run/secrets/wanted"])["Id"])
