"""A network, a process table and a /run apart from the machine's. Files are otherwise shared."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from setup import run

HOST_NETWORK = "ENGINES_HOST_NETWORK"
RESOLVER = "10.0.2.3"  # slirp4netns passes queries for this address to the machine's resolver.


def entered() -> bool:
    return HOST_NETWORK in os.environ


def enter() -> None:
    """Starts this program again, in new namespaces. Python 3.11 has no os.unshare."""
    network = os.open("/proc/self/ns/net", os.O_RDONLY)
    os.set_inheritable(network, True)
    os.environ[HOST_NETWORK] = str(network)
    os.execvp("unshare", ["unshare", "--net", "--mount", "--pid", sys.executable, *sys.argv])


@contextmanager
def prepared() -> Iterator[None]:
    """At the end the kernel kills every process in them, and drops their mounts and rules."""
    with ExitStack() as ends:
        # The first child is process 1. It reaps orphans, and ends even if this program is killed.
        first = subprocess.Popen(
            ["setpriv", "--pdeathsig=KILL", "env", "--ignore-signal=CHLD", "sleep", "infinity"]
        )
        ends.callback(first.wait)
        ends.callback(first.kill)
        run("mount", "-t", "proc", "proc", "/proc")
        slirp = _connect_outwards()
        ends.callback(slirp.wait)
        ends.callback(slirp.kill)
        _replace_run()
        yield


def _connect_outwards() -> subprocess.Popen[bytes]:
    """Builds need the package mirrors. slirp4netns needs no route or firewall rule for that."""
    network = int(os.environ.pop(HOST_NETWORK))
    ready, report = os.pipe()
    slirp = subprocess.Popen(
        [
            # With mounts of its own, it goes on seeing the machine's resolv.conf.
            *("nsenter", f"--net=/proc/self/fd/{network}", "unshare", "--mount", "slirp4netns"),
            *("--configure", "--mtu=65520", "--disable-host-loopback", f"--ready-fd={report}"),
            *("1", "tap0"),
        ],
        pass_fds=[network, report],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    os.close(report)
    if not os.read(ready, 1):
        sys.exit(f"engines: slirp4netns failed:\n{slirp.communicate()[1].decode()}")
    return slirp


def _replace_run() -> None:
    resolv_conf = Path("/etc/resolv.conf").resolve()  # With systemd-resolved, it is in /run.
    run("mount", "-t", "tmpfs", "-o", "mode=755", "run", "/run")
    Path("/run/resolv.conf").write_text(f"nameserver {RESOLVER}\n")
    if not resolv_conf.exists():
        resolv_conf.parent.mkdir(parents=True, exist_ok=True)
        resolv_conf.touch()
    run("mount", "--bind", "/run/resolv.conf", resolv_conf)
