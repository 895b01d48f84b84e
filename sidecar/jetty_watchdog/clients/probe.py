"""A direct line to each worker, so that readiness and death are known without the database."""

import json
import socket
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from jetty_watchdog.evidence import notices, stacks
from jetty_watchdog.evidence.notices import Note, Timing
from jetty_watchdog.evidence.overrun import MALFORMED, Overrun, seconds
from jetty_watchdog.pool.model import FROZEN_AFTER, SILENT_AFTER, Container, Phase, Reading, Report
from jetty_watchdog.pool.quarantine import Entry, News, Relay

PORT = 8008
PATIENCE = 1.0
RECONNECT = 0.05
LONGEST_LINE = 4 << 20
MOST_NOTES = 5000
KNOCK_AFTER = 5


def parse_line(
    line: bytes, container: str, before: Report | None, now: float
) -> tuple[Report, list[Entry]] | Note:
    """Raises ValueError for a bad line, and for another container's: Docker reuses addresses."""
    try:
        data = json.loads(line)
        if before and "note" in data:
            return notices.parse(data)
        if data["container"] != container:
            raise ValueError("another container has this address")
        entries = [Entry.from_json(entry, now) for entry in data.get("quarantine", ())]
        return _report(data, before), entries
    except MALFORMED as error:
        raise ValueError(f"not a report: {error!r}") from error


def _report(data: Any, before: Report | None) -> Report:
    # The evidence is large, and comes once on each connection.
    earlier = before.overrun if before else None
    return Report(
        run=str(uuid.UUID(str(data["run"]))),
        phase=Phase(data["phase"]),
        requests=int(data["requests"]) % 2**31,
        overrun=Overrun.from_json(data["overrun"]) if "overrun" in data else earlier,
        overruns=int(data["overruns"]),
        runaway_share=float(data["runaway_share"]),
        worn=stacks.text(data["worn"]),
        version=stacks.text(data["version"], 200),
        age=int(seconds(data["age"])),
        served=int(data["served"]),
        limit=seconds(data["limit"]),
        rules=stacks.texts(data["rules"]),
    )


class Probes:
    """One connection for each running worker of a pool."""

    def __init__(self, secret: str, wake: Callable[[], None]) -> None:
        self.relay = Relay()
        self.secret = secret
        self.wake = wake
        self.last_heard: dict[str, Report] = {}  # It outlasts the process, for its incident.
        self.notes: deque[tuple[str, Note]] = deque(maxlen=MOST_NOTES)  # With the worker's name.
        self._probes: dict[tuple[str, str], _Probe] = {}
        self._listed: set[str] = set()

    def read(self, containers: Sequence[Container]) -> dict[str, Reading]:
        """Follows these containers from now on, and returns the latest from each."""
        wanted = {(c.id, c.address): c for c in containers if c.state == "running" and c.address}
        for key in self._probes.keys() - wanted.keys():
            self._probes.pop(key).stopped.set()
        for key in wanted.keys() - self._probes.keys():
            self._probes[key] = _Probe(wanted[key], self)
        # Kept for one more pass, in which the ending of a removed container is still to be told.
        before, self._listed = self._listed, {container.id for container in containers}
        for container in self.last_heard.copy().keys() - before - self._listed:
            del self.last_heard[container]
        return {container: probe.reading for (container, _), probe in self._probes.items()}

    def take_notes(self) -> list[tuple[str, Note]]:
        return [self.notes.popleft() for _ in range(len(self.notes))]


class _Probe:
    def __init__(self, container: Container, pool: Probes) -> None:
        self.reading = Reading()
        self.stopped = threading.Event()
        self._container = container
        self._pool = pool
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        while not self.stopped.is_set():
            lost = Reading()
            try:
                with self._connect() as line:
                    line.sendall(self._pool.secret.encode())
                    threading.Thread(target=self._speak, args=[line], daemon=True).start()
                    self._listen(line)
            except (ConnectionError, ValueError):
                pass  # The JVM is not up yet or has just ended, or the address is another's by now.
            except OSError:
                # Cut off, and never taken for frozen: it may be well, and come back.
                lost = Reading(silence=SILENT_AFTER)
            # A drained worker stays "draining" until Docker lists it as ended, or it starts anew.
            if not (self.reading.report and self.reading.report.phase is Phase.DRAINING):
                self._publish(lost)
            self.stopped.wait(RECONNECT)

    def _connect(self) -> socket.socket:
        return socket.create_connection((self._container.address, PORT), PATIENCE)

    def _listen(self, connection: socket.socket) -> None:
        unfinished, report = b"", None
        while not self.stopped.is_set():
            try:
                received = connection.recv(1 << 18)
            except TimeoutError:
                if self.reading.silence == KNOCK_AFTER:
                    self._connect().close()  # The kernel of a frozen JVM still accepts this.
                # Counted and not timed, so that a pause of the sidecar is held against nobody.
                self._publish(replace(self.reading, silence=self.reading.silence + 1))
                continue
            if not received:
                return
            *lines, unfinished = (unfinished + received).split(b"\n")
            if len(unfinished) > LONGEST_LINE:
                raise ValueError("the report has no end")
            for line in lines:
                heard = parse_line(line, self._container.id, report, time.monotonic())
                if isinstance(heard, tuple):
                    report = heard[0]
                    self._hear_report(*heard)
                else:
                    self._hear_note(heard)

    def _hear_report(self, report: Report, entries: list[Entry]) -> None:
        if entries:
            self._pool.relay.hear(entries)
            self._pool.wake()
        self._pool.last_heard[self._container.id] = report
        self._publish(Reading(report))

    def _hear_note(self, note: Note) -> None:
        self._pool.notes.append((self._container.name, note))
        if not isinstance(note, Timing):
            self._pool.wake()

    def _speak(self, connection: socket.socket) -> None:
        sent, unsent = News(), b""
        with suppress(OSError):  # The listening thread finds out too, and connects again.
            while connection.fileno() >= 0:
                if unsent:
                    with suppress(TimeoutError):  # A frozen worker reads nothing.
                        unsent = unsent[connection.send(unsent) :]
                elif (news := self._pool.relay.await_change(sent, PATIENCE)) != sent:
                    sent, unsent = news, json.dumps(news.to_json(time.monotonic())).encode() + b"\n"

    def _publish(self, reading: Reading) -> None:
        before, self.reading = self.reading, reading
        if _gist(before) != _gist(reading):
            self._pool.wake()


def _gist(reading: Reading) -> object:
    """What must be acted on at once. The counts can wait for the next pass."""
    report = reading.report
    status = report and (
        report.run,
        report.phase,
        bool(report.overrun),
        report.strained,
        report.worn,
    )
    return status, reading.silence >= SILENT_AFTER, reading.silence >= FROZEN_AFTER
