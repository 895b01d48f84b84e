"""Bystanders: steady GETs, POSTs and slow requests, each of them checked and accounted for."""

import http.client
import random
import threading
import time
import uuid
import zlib
from collections import Counter
from dataclasses import dataclass

from harness.waiting import wait_for

MOST_REQUESTS = 2_000_000
CLIENTS = [("GET", 0), ("GET", 0), ("POST", 0), ("POST", 50), ("GET", 700), ("POST", 700)]


def summary(body):
    """What the test application answers to a body."""
    return f"{len(body)} {zlib.crc32(body)}"


@dataclass
class Sent:
    id: str
    worker: str | None
    failure: str | None


class Load:
    """On leaving, asserts that no request failed and that each reached the application once.

    A request may fail only with a 502 from a worker whose crash is expected, one for each client.
    """

    def __init__(self, stack, seconds=900, prefix=""):
        self.prefix = prefix
        self.stack = stack
        self.sent = []
        self._crashes = Counter()
        self._deadline = time.monotonic() + seconds
        self._stop = threading.Event()
        self._threads = [
            threading.Thread(target=self._client, args=(seed, *client))
            for seed, client in enumerate(CLIENTS)
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        self.go_on()
        return self

    def expect_crash(self, worker):
        self._crashes[worker] += 1

    def go_on(self, requests=20):
        """Waits for that many more requests."""
        target = len(self.sent) + requests
        wait_for(lambda: len(self.sent) >= target)

    def __exit__(self, failure, *_):
        try:
            if not failure:
                self.go_on()
        finally:
            self._stop.set()
            for thread in self._threads:
                thread.join()
        if not failure:
            self.check(self.stack.deliveries())

    def check(self, deliveries):
        for sent in self.sent:
            seen_by = deliveries.get(sent.id, [])
            if sent.failure:
                # A crash can also fall between the CPong and the application.
                assert sent.failure.startswith("502"), f"{sent} reached {seen_by}"
                assert seen_by in [[], *([worker] for worker in self._crashes)], sent
            else:
                assert seen_by == [sent.worker], f"{sent} reached {seen_by}"
        assert len(self.failures) <= len(CLIENTS) * self._crashes.total()

    @property
    def failures(self):
        return [sent for sent in self.sent if sent.failure]

    def _client(self, seed, method, milliseconds):
        chance = random.Random(seed)
        with self.stack.connect() as connection:
            while (
                not self._stop.wait(0.05)
                and time.monotonic() < self._deadline
                and len(self.sent) < MOST_REQUESTS
            ):
                size = chance.choice([10, 3000, 150_000]) if method == "POST" else 0
                path = f"{self.prefix}/do/work?ms={milliseconds}"
                self.sent.append(self._send(connection, method, path, chance.randbytes(size)))

    @staticmethod
    def _send(connection, method, path, body):
        sent = Sent(uuid.uuid4().hex, None, None)
        try:
            connection.request(method, path, body or None, {"X-Test-Id": sent.id})
            response = connection.getresponse()
            text = response.read().decode()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            sent.failure = repr(error)
        else:
            sent.worker = response.headers["X-Worker"]
            if (response.status, text) != (200, summary(body)):
                sent.failure = f"{response.status} {text[:80]}"
        return sent
