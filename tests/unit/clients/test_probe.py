import socket
import uuid

import msgspec
import pytest

from harness.values import LOOP, report
from harness.waiting import wait_for
from jetty_watchdog.clients import probe
from jetty_watchdog.pool.model import FROZEN_AFTER, SILENT_AFTER, Container


@pytest.mark.parametrize("cut_off", [False, True])
def test_a_silent_worker_is_taken_for_frozen_only_if_its_kernel_answers(monkeypatch, cut_off):
    """A listener whose queue is full drops every SYN, as a broken network does."""
    silences, publish = [], probe._Probe._publish
    monkeypatch.setattr(
        probe._Probe, "_publish", lambda self, r: (silences.append(r.silence), publish(self, r))
    )
    monkeypatch.setattr(probe, "PATIENCE", 0.02)
    probes = probe.Probes("secret", lambda: None)
    with socket.create_server(("127.0.0.1", 0), backlog=0 if cut_off else 5) as server:
        monkeypatch.setattr(probe, "PORT", server.getsockname()[1])
        probes.read([Container("id1", "one", "running", "127.0.0.1")])
        wait_for(lambda: len(silences) > FROZEN_AFTER)
        last = silences[FROZEN_AFTER]
        probes.read([])
    assert last == (SILENT_AFTER if cut_off else FROZEN_AFTER + 1)


def test_a_bad_line_is_told_of_once_and_another_container_is_not_listened_to(monkeypatch):
    def line(n, **changes):
        return msgspec.json.encode(report(n, run=str(uuid.UUID(int=n)), **changes)) + b"\n"

    worker = Container("id1", "one", "running", "127.0.0.1")
    probes = probe.Probes("secret", lambda: None)
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setattr(probe, "PORT", server.getsockname()[1])
        probes.read([worker])
        with server.accept()[0] as connection:
            assert connection.recv(99) == b"secret"
            connection.sendall(line(1, overrun=LOOP) + b'{"run": 1}\n' * 2 + line(1, served=5))
            wait_for(lambda: getattr(probes.read([worker])["id1"].report, "served", 0) == 5)
            assert probes.read([worker])["id1"].report.overrun == LOOP
            [(name, remark)] = probes.take_notices()
            assert name == "one" and "cannot read" in remark.text and "$.run" in remark.text

            connection.sendall(line(2))
            assert connection.recv(99) == b""
            wait_for(lambda: probes.read([worker])["id1"].report is None)
        probes.read([])
