"""A direct line to each worker, so that readiness and death are known without the database."""

import json
import socket
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from jetty_watchdog.model import FROZEN_AFTER, SILENT_AFTER, Container, Phase, Reading, Report
from jetty_watchdog.overrun import Overrun
from jetty_watchdog.quarantine import Entry, Relay

PORT = 8008
PATIENCE = 1.0
RECONNECT = 0.05
LONGEST_REPORT = 1 << 20


def parse_report(line: bytes, container: str, now: float) -> tuple[Report, list[Entry]]:
    """Raises ValueError for a bad line, and for another container's: Docker reuses addresses."""
    try:
        data = json.loads(line)
        if data["container"] != container:
            raise ValueError("another container has this address")
        report = Report(
            run=str(uuid.UUID(str(data["run"]))),
            phase=Phase(data["phase"]),
            requests=int(data["requests"]),
            overrun=Overrun.from_json(data["overrun"]) if data["overrun"] else None,
            overruns=int(data["overruns"]),
            runaway_share=float(data["runaway_share"]),
        )
        return report, [Entry.from_json(entry, now) for entry in data.get("quarantine", ())]
    except (KeyError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"not a report: {error!r}") from error


class Probes:
    """One connection for each running worker."""

    def __init__(self, secret: str, wake: Callable[[], None]) -> None:
        self.relay = Relay()
        self.secret = secret
        self.wake = wake
        self.last_heard: dict[str, Report] = {}  # It outlasts the process, for its incident.
        self._probes: dict[tuple[str, str], _Probe] = {}
        self._listed: set[str] = set()

    def read(self, containers: Sequence[Container]) -> dict[str, Reading]:
        """Follows these containers from now on, and returns the latest from each."""
        wanted = {(c.id, c.address) for c in containers if c.state == "running" and c.address}
        for key in self._probes.keys() - wanted:
            self._probes.pop(key).stopped.set()
        for key in wanted - self._probes.keys():
            self._probes[key] = _Probe(*key, self)
        # Kept for one more pass, in which the ending of a removed container is still to be told.
        before, self._listed = self._listed, {container.id for container in containers}
        for container in self.last_heard.copy().keys() - before - self._listed:
            del self.last_heard[container]
        return {container: probe.reading for (container, _), probe in self._probes.items()}


class _Probe:
    def __init__(self, container: str, address: str, pool: Probes) -> None:
        self.reading = Reading()
        self.stopped = threading.Event()
        self._container = container
        self._address = address
        self._pool = pool
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        while not self.stopped.is_set():
            # The JVM may not be up yet or may have just ended, or the address is another's by now.
            with (
                suppress(OSError, ValueError),
                socket.create_connection((self._address, PORT), PATIENCE) as connection,
            ):
                connection.sendall(self._pool.secret.encode())
                threading.Thread(target=self._speak, args=[connection], daemon=True).start()
                self._listen(connection)
            # A drained worker stays "draining" until Docker lists it as ended, or it starts anew.
            if not (self.reading.report and self.reading.report.phase is Phase.DRAINING):
                self._publish(Reading())
            self.stopped.wait(RECONNECT)

    def _listen(self, connection: socket.socket) -> None:
        unfinished = b""
        while not self.stopped.is_set():
            try:
                received = connection.recv(65536)
            except TimeoutError:
                # Counted and not timed, so that a pause of the sidecar is held against nobody.
                self._publish(replace(self.reading, silence=self.reading.silence + 1))
                continue
            if not received:
                return
            *lines, unfinished = (unfinished + received).split(b"\n")
            if len(unfinished) > LONGEST_REPORT:
                raise ValueError("the report has no end")
            for line in lines:
                report, entries = parse_report(line, self._container, time.monotonic())
                if entries:
                    self._pool.relay.hear(entries)
                    self._pool.wake()
                self._pool.last_heard[self._container] = report
                self._publish(Reading(report))

    def _speak(self, connection: socket.socket) -> None:
        sent: frozenset[Entry] = frozenset()
        unsent = b""
        with suppress(OSError):  # The listening thread finds out too, and connects again.
            while connection.fileno() >= 0:
                if unsent:
                    with suppress(TimeoutError):  # A frozen worker reads nothing.
                        unsent = unsent[connection.send(unsent) :]
                elif (entries := self._pool.relay.await_change(sent, PATIENCE)) != sent:
                    sent, now = entries, time.monotonic()
                    unsent = json.dumps([entry.to_json(now) for entry in entries]).encode() + b"\n"

    def _publish(self, reading: Reading) -> None:
        before, self.reading = self.reading, reading
        if _gist(before) != _gist(reading):
            self._pool.wake()


def _gist(reading: Reading) -> object:
    """What must be acted on at once. The counts can wait for the next pass."""
    report = reading.report
    status = report and (report.run, report.phase, report.overrun, report.strained)
    return status, reading.silence >= SILENT_AFTER, reading.silence >= FROZEN_AFTER
