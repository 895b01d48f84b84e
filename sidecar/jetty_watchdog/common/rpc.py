"""The socket on which the acting sidecar takes the operator's commands. It needs no database."""

import hmac
import json
import socket
import socketserver
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from loguru import logger

from jetty_watchdog.common import hints
from jetty_watchdog.common.errors import SetupError, UnreachableError

FOLDER = Path("/run/balancer/control")
SOCKET = FOLDER / "socket"
PAUSED = FOLDER / "paused"  # A file, so that a restart of the sidecar does not resume.
COMMANDS = ("status", "replace", "pause", "resume", "release")
PATIENCE = 20

Commands = Mapping[str, Callable[..., object]]


def ask(command: str, **arguments: str) -> Any:
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(PATIENCE)
            connection.connect(str(SOCKET))
            return exchange(connection, command, arguments)
    except (OSError, ValueError) as error:
        raise UnreachableError(
            f"The sidecar does not answer ({error}). See: {hints.logs()}"
        ) from error


def exchange(
    connection: socket.socket, command: str, arguments: Mapping[str, object], secret: str = ""
) -> Any:
    connection.sendall(f"{secret}{json.dumps([command, arguments])}\n".encode())
    refusal, answer = json.loads(connection.makefile().readline())
    if refusal:
        raise SetupError(refusal)
    return answer


def handler(commands: Commands, secret: str = "") -> type[socketserver.StreamRequestHandler]:
    class Handler(socketserver.StreamRequestHandler):
        timeout = PATIENCE

        def handle(self) -> None:
            with suppress(OSError):  # The caller has not waited.
                if hmac.compare_digest(self.rfile.read(len(secret)), secret.encode()):
                    reply = _run(commands, *json.loads(self.rfile.readline()))
                    self.wfile.write(json.dumps(reply).encode() + b"\n")

    return Handler


def _run(commands: Commands, name: str, arguments: Mapping[str, object]) -> list[object]:
    try:
        return [None, commands[name](**arguments)]
    except SetupError as error:
        return [str(error), None]
    except OSError as error:  # Those of Docker's client too.
        return [f"The sidecar cannot do that: {error}", None]


def serve(commands: Commands) -> None:
    """In the background. It takes the socket over from any earlier server."""
    try:
        FOLDER.mkdir(mode=0o700, parents=True, exist_ok=True)
        SOCKET.unlink(missing_ok=True)
        server = socketserver.ThreadingUnixStreamServer(str(SOCKET), handler(commands))
    except OSError as error:
        logger.warning(f"Commands and deploys will not work: {error}")
        return
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=[3600], daemon=True).start()
