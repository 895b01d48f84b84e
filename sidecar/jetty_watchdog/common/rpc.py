"""The socket on which the acting sidecar takes the operator's commands. It needs no database.

A call is one line of JSON. Its answer is one line too, or one after another while the work lasts.
"""

import hmac
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from loguru import logger

from jetty_watchdog.common import hints
from jetty_watchdog.common.errors import SetupError, UnreachableError

FOLDER = Path("/run/balancer/control")
SOCKET = FOLDER / "socket"
PAUSED = FOLDER / "paused"  # A file, so that a restart of the sidecar does not resume.
COMMANDS = (
    *("status", "replace", "pause", "resume", "release"),
    *("check_deploy", "deploy", "cancel_deploy"),
)
PATIENCE = 20  # For each answer.

Answer = TypeVar("Answer")
Commands = Mapping[str, Callable[..., object]]


def ask(command: str, answer: type[Answer], **arguments: object) -> Answer:
    return next(follow(command, answer, **arguments))


def tell(command: str, **arguments: object) -> None:
    ask(command, type(None), **arguments)


def follow(command: str, answer: type[Answer], **arguments: object) -> Iterator[Answer]:
    """The caller knows the last answer when it sees it. An end before that is an error."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(PATIENCE)
            connection.connect(str(SOCKET))
            yield from exchange(connection, command, answer, arguments)
    except (OSError, msgspec.DecodeError) as error:
        raise UnreachableError(
            f"The sidecar does not answer ({error}). See: {hints.logs()}"
        ) from error


def exchange(
    connection: socket.socket,
    command: str,
    answer: type[Answer],
    arguments: Mapping[str, object],
    secret: str = "",
) -> Iterator[Answer]:
    connection.sendall(secret.encode() + _line([command, arguments]))
    with closing(connection.makefile("rb")) as lines:
        for line in lines:
            refusal, value = msgspec.json.decode(line, type=tuple[str | None, msgspec.Raw])
            if refusal:
                raise SetupError(refusal)
            yield msgspec.json.decode(value, type=answer)
    raise ConnectionError("it has closed the connection")


def handler(commands: Commands, secret: str = "") -> type[socketserver.StreamRequestHandler]:
    class Handler(socketserver.StreamRequestHandler):
        timeout = PATIENCE

        def handle(self) -> None:
            with suppress(OSError, msgspec.DecodeError):  # The caller has not waited.
                if hmac.compare_digest(self.rfile.read(len(secret)), secret.encode()):
                    call = msgspec.json.decode(
                        self.rfile.readline(), type=tuple[str, dict[str, Any]]
                    )
                    for reply in _replies(commands, *call):
                        self.wfile.write(_line(reply))

    return Handler


def _replies(commands: Commands, name: str, arguments: Mapping[str, Any]) -> Iterator[object]:
    try:
        if name not in commands:
            raise SetupError(f"This version of the sidecar has no command {name}.")
        result = commands[name](**arguments)
        for answer in result if isinstance(result, Iterator) else [result]:
            yield None, answer
    except SetupError as error:
        yield str(error), None
    except OSError as error:  # Those of Docker's client too.
        yield f"The sidecar cannot do that: {error}", None


def _line(value: object) -> bytes:
    return msgspec.json.encode(value) + b"\n"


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
