"""Stands between a sidecar and the real engine, to make one call fail, hang, or be the last."""

import re
import socket
import socketserver
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

DELAY = 8  # The sidecar gives a call 10 s.
FAILURE = b'HTTP/1.1 500 Failed\r\nContent-Length: 21\r\n\r\n{"message":"induced"}'


class DockerProxy(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory()  # A socket's path must be short.
        self.path = Path(self._folder.name, "docker.sock")
        self.event_streams = []
        self._trap = None
        self._lock = threading.Lock()
        super().__init__(str(self.path), _Relay)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()
        self._folder.cleanup()

    def trap(self, call, fault):
        """The next call that matches gets the fault, and the event returned is then set.

        fail, hang: the engine never sees the call. lose: it does, and the sidecar gets no answer.
        abandon: the same, but the event is set without waiting for the engine to answer.
        delay: the engine sees it after DELAY.
        """
        self._trap = re.compile(call.encode()), fault, threading.Event()
        return self._trap[2]

    def spring(self, request):
        with self._lock:
            if self._trap and self._trap[0].match(request):
                (_, *sprung), self._trap = self._trap, None
                return sprung
        return None, None

    def break_event_streams(self):
        while self.event_streams:
            with suppress(OSError):
                self.event_streams.pop().shutdown(socket.SHUT_RDWR)


class _Relay(socketserver.BaseRequestHandler):
    lost = None

    def handle(self):
        with socket.socket(socket.AF_UNIX) as engine, suppress(OSError):
            engine.connect("/var/run/docker.sock")
            threading.Thread(target=self._answers, args=[engine], daemon=True).start()
            swallowing = False
            while data := self.request.recv(65536):
                if re.match(rb"GET \S*/events", data):
                    self.server.event_streams.append(self.request)
                fault, sprung = self.server.spring(data)
                if fault in ("lose", "abandon"):
                    self.lost = sprung
                if fault == "delay":
                    time.sleep(DELAY)
                swallowing |= fault in ("fail", "hang")
                if not swallowing:
                    engine.sendall(data)
                if fault == "fail":
                    self.request.sendall(FAILURE)
                    self.request.shutdown(socket.SHUT_WR)
                if fault in ("fail", "hang", "abandon", "delay"):
                    sprung.set()
            engine.shutdown(socket.SHUT_RDWR)

    def _answers(self, engine):
        with suppress(OSError):
            while data := engine.recv(65536):
                if self.lost:
                    self.lost.set()
                else:
                    self.request.sendall(data)
