"""A direct line to each worker, so that readiness and death are known without the database."""

import socket
import threading
import time
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from jetty_watchdog.clients.broadcast import Broadcast, News
from jetty_watchdog.common.types import Wake
from jetty_watchdog.evidence import messages
from jetty_watchdog.evidence.messages import Phase, Report
from jetty_watchdog.evidence.notices import Notice, Remark, Timing
from jetty_watchdog.pool.exits import WorkerExit
from jetty_watchdog.pool.model import FROZEN_AFTER, SILENT_AFTER, Container, Reading
from jetty_watchdog.pool.quarantine import Quarantined
from jetty_watchdog.pool.runs import Runs

PORT = 8008
PATIENCE = 1.0
RECONNECT = 0.05
LONGEST_LINE = 4 << 20
MOST_NOTICES = 5000
KNOCK_AFTER = 5


class Probes:
    """One connection for each running worker of a pool."""

    def __init__(self, secret: str, wake: Wake) -> None:
        self.broadcast = Broadcast()
        self.secret = secret
        self.wake = wake
        self._notices: deque[tuple[str, Notice]] = deque(maxlen=MOST_NOTICES)
        self._probes: dict[tuple[str, str], _Probe] = {}
        self._runs = Runs()
        self._runs_lock = threading.Lock()

    def read(self, containers: Sequence[Container]) -> dict[str, Reading]:
        """Follows these containers from now on, and returns the latest from each."""
        with self._runs_lock:
            self._runs.forget_all_but([each.id for each in containers], time.monotonic())
        wanted = {(c.id, c.address): c for c in containers if c.state == "running" and c.address}
        for key in self._probes.keys() - wanted.keys():
            self._probes.pop(key).stopped.set()
        for key in wanted.keys() - self._probes.keys():
            self._probes[key] = _Probe(wanted[key], self)
        return {container: probe.reading for (container, _), probe in self._probes.items()}

    def with_reports(self, exits: Iterable[WorkerExit]) -> tuple[WorkerExit, ...]:
        with self._runs_lock:
            return tuple(map(self._runs.with_report, exits))

    def take_notices(self) -> list[tuple[str, Notice]]:
        """Each with its worker's name."""
        return [self._notices.popleft() for _ in range(len(self._notices))]

    def hear_report(self, report: Report) -> None:
        now = time.monotonic()
        with self._runs_lock:
            self._runs.hear(report, now)
        if report.quarantine:
            self.broadcast.add_quarantined(Quarantined(each, now) for each in report.quarantine)
            self.wake()

    def hear_notice(self, worker: str, notice: Notice) -> None:
        self._notices.append((worker, notice))
        if not isinstance(notice, Timing):
            self.wake()


class _Probe:
    def __init__(self, container: Container, pool: Probes) -> None:
        self.reading = Reading()
        self.stopped = threading.Event()
        self._container = container
        self._pool = pool
        self._last_problem = ""
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        while not self.stopped.is_set():
            lost = Reading()
            try:
                with self._connect() as line:
                    line.sendall(self._pool.secret.encode())
                    threading.Thread(target=self._speak, args=[line], daemon=True).start()
                    self._listen(line)
            except ConnectionError:
                pass  # The JVM is not up yet, or has just ended.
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
                # Counted and not timed, so that a standstill of the sidecar is held against nobody.
                self._publish(replace(self.reading, silence=self.reading.silence + 1))
                continue
            if not received:
                return
            *lines, unfinished = (unfinished + received).split(b"\n")
            if len(unfinished) > LONGEST_LINE:
                self._complain(f"it is longer than {LONGEST_LINE >> 20} MiB")
                return
            for message in filter(None, map(self._decode, lines)):
                if not isinstance(message, Report):
                    if report:
                        self._pool.hear_notice(self._container.name, message)
                elif message.container == self._container.id:
                    overrun = message.overrun or (report.overrun if report else None)
                    report = replace(message, overrun=overrun)
                    self._pool.hear_report(report)
                    self._publish(Reading(report))
                else:
                    return  # Docker has given the address to another container.

    def _decode(self, line: bytes) -> Report | Notice | None:
        try:
            return messages.read(line)
        except ValueError as error:
            self._complain(str(error)[:200])
            return None

    def _complain(self, problem: str) -> None:
        if problem != self._last_problem:
            self._last_problem = problem
            remark = Remark(f"has sent a line that the sidecar cannot read, and skips: {problem}")
            self._pool.hear_notice(self._container.name, remark)

    def _speak(self, connection: socket.socket) -> None:
        sent, unsent = News(), b""
        with suppress(OSError):  # The listening thread finds out too, and connects again.
            while connection.fileno() >= 0:
                if unsent:
                    with suppress(TimeoutError):  # A frozen worker reads nothing.
                        unsent = unsent[connection.send(unsent) :]
                elif (news := self._pool.broadcast.await_change(sent, PATIENCE)) != sent:
                    sent, unsent = news, news.to_line(time.monotonic())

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
