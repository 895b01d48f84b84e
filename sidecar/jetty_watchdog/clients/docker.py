"""The way to the Docker engine on the sidecar's own machine."""

import socket
import threading
from pathlib import Path

import docker
import docker.errors
import requests
import urllib3

from jetty_watchdog.clients import engine_checks
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.types import Json

SOCKET = Path("/var/run/docker.sock")

# The SDK lets the errors of its transport through as they are.
ERRORS = (docker.errors.DockerException, requests.RequestException, urllib3.exceptions.HTTPError)


class Docker:
    def __init__(self) -> None:
        self._local = threading.local()
        self._version = "auto"  # A sidecar is restarted with its engine, so one answer lasts.
        _check_socket()
        try:
            engine_checks.refuse_unsafe(self.api.version())
            self.own_container = self.inspect(socket.gethostname())
        except ERRORS as error:
            raise SetupError(
                f"Cannot find this container through {SOCKET}: {error}. Run the sidecar on that "
                "engine, and leave its host name as Docker sets it."
            ) from error

    @property
    def api(self) -> docker.APIClient:
        """A client is not safe to share between threads."""
        if not hasattr(self._local, "api"):
            self._local.api = docker.APIClient(
                f"unix://{SOCKET}", version=self._version, timeout=10
            )
        api: docker.APIClient = self._local.api
        self._version = api.api_version
        return api

    def inspect(self, container: str) -> Json:
        return dict(self.api.inspect_container(container))

    def oldest_by(self, key: str, labels: list[str]) -> dict[str, str]:
        """Of the running containers with these labels, one id for each value of the label `key`."""
        newest_first = self.api.containers(filters={"label": labels, "status": "running"})
        return {each["Labels"].get(key, ""): each["Id"] for each in newest_first}

    def last_lines(self, container: str) -> str:
        """Never fails: nothing may wait for evidence, and some log drivers have none to give."""
        try:
            log: bytes = self.api.logs(container, tail=200)
        except ERRORS as error:
            said = getattr(error, "explanation", None) or error
            return f"Docker does not give the worker's log: {said}"
        return log[-65536:].decode(errors="replace")


def _check_socket() -> None:
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(SOCKET))
    except PermissionError as error:
        raise SetupError(engine_checks.explain_denial(SOCKET)) from error
    except OSError as error:
        raise SetupError(
            f"No Docker engine answers at {SOCKET}. Set DOCKER_SOCKET to the path of the engine's "
            "socket on the host, which Compose mounts there."
        ) from error
