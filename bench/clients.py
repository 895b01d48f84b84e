"""Single requests, over HTTP and straight over AJP, and a steady load of bystanders."""

import http.client
import random
import socket
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass

LONGEST_RUN = 1800


def get(address, path, timeout=300, **headers):
    """The status, the worker's id and the body. The status is None if there was no whole answer."""
    try:
        with closing(http.client.HTTPConnection(*address, timeout=timeout)) as connection:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            return response.status, response.headers["X-Worker"], response.read()
    except (OSError, http.client.HTTPException):
        return None, None, b""


def ajp_status(address, path, secret):
    def string(text):
        return len(text).to_bytes(2) + text.encode() + b"\0"

    texts = b"".join(map(string, ["HTTP/1.1", path, "127.0.0.1", "", "localhost"]))
    payload = b"\2\2" + texts + b"\0\x50\0\0\0\x0c" + string(secret) + b"\xff"
    with suppress(OSError), socket.create_connection(address, 60) as connection:
        connection.sendall(b"\x12\x34" + len(payload).to_bytes(2) + payload)
        return int.from_bytes(connection.recv(7)[5:7])
    return None


def when(condition, timeout=300, pause=0.01):
    """The moment at which the condition first holds."""
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"the condition is still false after {timeout}s"
        time.sleep(pause)
    return time.monotonic()


@dataclass
class Outcome:
    ended: float
    delay: float  # Beyond the time that the request asked for.
    lost: bool


class Bystanders:
    """Clients whose requests take anything up to `longest` seconds."""

    def __init__(self, address, longest, clients=10):
        self.outcomes = []
        self._stop = threading.Event()
        self._threads = [
            threading.Thread(target=self._client, args=(address, longest, random.Random(seed)))
            for seed in range(clients if longest else 0)
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def _client(self, address, longest, chance):
        deadline = time.monotonic() + LONGEST_RUN
        while not self._stop.wait(0.02) and (began := time.monotonic()) < deadline:
            seconds = chance.uniform(0, longest)
            status, _, body = get(address, f"/do/work?ms={seconds * 1000:.0f}")
            now = time.monotonic()
            self.outcomes.append(
                Outcome(now, now - began - seconds, (status, body) != (200, b"0 0"))
            )
