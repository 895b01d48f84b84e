import socket

import pytest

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
