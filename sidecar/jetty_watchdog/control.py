"""The socket on which the acting sidecar takes the operator's commands. It needs no database."""

import json
import socket
import socketserver
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from loguru import logger

from jetty_watchdog.errors import SetupError, UnreachableError

FOLDER = Path("/run/balancer/control")
SOCKET = FOLDER / "socket"
PATIENCE = 20


def ask(command: str, **arguments: str) -> Any:
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(PATIENCE)
            connection.connect(str(SOCKET))
            connection.sendall(json.dumps([command, arguments]).encode() + b"\n")
            refusal, answer = json.loads(connection.makefile().readline())
    except (OSError, ValueError) as error:
        raise UnreachableError(
            f"The sidecar does not answer ({error}). See: docker compose logs sidecar"
        ) from error
    if refusal:
        raise SetupError(refusal)
    return answer


def serve(commands: dict[str, Callable[..., object]]) -> None:
    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            command, arguments = json.loads(self.rfile.readline())
            try:
                reply = [None, commands[command](**arguments)]
            except SetupError as error:
                reply = [str(error), None]
            with suppress(OSError):  # The operator has not waited.
                self.wfile.write(json.dumps(reply).encode() + b"\n")

    try:
        FOLDER.mkdir(mode=0o700, parents=True, exist_ok=True)
        SOCKET.unlink(missing_ok=True)
        server = socketserver.ThreadingUnixStreamServer(str(SOCKET), Handler)
    except OSError as error:
        logger.warning(f"Commands and deploys will not work: {error}")
        return
    server.daemon_threads = True
    server.serve_forever(poll_interval=3600)
