"""Docker engines in network namespaces of their own, which a test may restart. They need root.

TEST_DOCKERD names another dockerd to run, with its containerd and runc in the same folder.
"""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from harness.stack import run
from harness.waiting import wait_for

IMAGES = [f"jetty-watchdog/{part}" for part in ("apache", "db", "jetty", "sidecar")]
NETWORK = "198.18.77"


def ip(*commands):
    for command in commands:
        run("ip", *command.split())


@contextmanager
def own_engines(count=1, images=(), remapped=False):
    """On one switch with this machine. That has a namespace too, out of the firewall's reach."""
    switch = f"jw{os.getpid()}"
    with ExitStack() as ends, tempfile.NamedTemporaryFile() as archive:
        ip(f"netns add {switch}")
        ends.callback(ip, f"netns delete {switch}")
        ip(f"link add {switch} type veth peer name host netns {switch}")
        ends.callback(ip, f"link delete {switch}")
        ip(
            f"-n {switch} link add lan up type bridge",
            f"-n {switch} link set host master lan up",
            f"address add {NETWORK}.100/24 dev {switch}",
            f"link set {switch} up",
        )
        run("docker", "save", "--output", archive.name, *IMAGES, *images)
        engines = [ends.enter_context(OwnEngine(switch, n + 1, remapped)) for n in range(count)]
        for engine in engines:
            engine.docker("load", "--input", archive.name)
        yield engines


class OwnEngine:
    def __init__(self, switch, number, remapped):
        self.remapped = remapped  # With userns-remap.
        self.folder = Path(tempfile.mkdtemp())
        self.folder.chmod(0o711)  # With userns-remap, other users must reach the containers' files.
        self.socket = self.folder / "docker.sock"
        self.switch, self.hostname = switch, f"node{number}"
        self.name, self.address = f"{switch}-{number}", f"{NETWORK}.{number}"
        self.process = None

    def __enter__(self):
        ip(
            f"netns add {self.name}",
            f"-n {self.switch} link add {self.hostname} up type veth peer eth0 netns {self.name}",
            f"-n {self.name} address add {self.address}/24 dev eth0",
            f"-n {self.name} link set eth0 up",
            f"-n {self.name} link set lo up",
        )
        self.plug_in()
        try:
            self.start()
        except BaseException as failure:
            self.__exit__(failure)
            raise
        return self

    def __exit__(self, failure, *_):
        if self.process.poll() is None:
            self.cut_power()
        ip(f"netns delete {self.name}")
        if failure:
            print((self.folder / "log").read_text()[-3000:])
        shutil.rmtree(self.folder)

    def plug_in(self):
        ip(f"-n {self.switch} link set {self.hostname} master lan")

    def unplug(self):
        ip(f"-n {self.switch} link set {self.hostname} nomaster")

    def docker(self, *arguments, check=True):
        return run("docker", f"--host=unix://{self.socket}", *arguments, check=check)

    def start(self):
        dockerd = Path(os.environ.get("TEST_DOCKERD") or shutil.which("dockerd"))
        (self.folder / "daemon.json").write_text("{}")
        own_machine = f"hostname {self.hostname}; mount -t tmpfs run /run; ln -s {self.socket} /run"
        if self.remapped:
            (self.folder / "ranges").write_text("nobody:500000:65536\nnogroup:500000:65536\n")
            for file in ("/etc/subuid", "/etc/subgid"):
                own_machine += f"; mount --bind {self.folder}/ranges {file}"
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [
                    *("nsenter", f"--net=/run/netns/{self.name}", "unshare", "--uts", "--mount"),
                    *("sh", "-ec", f'{own_machine}; exec "$@"', "sh", dockerd),
                    f"--config-file={self.folder}/daemon.json",
                    *(["--userns-remap=nobody:nogroup"] if self.remapped else []),
                    f"--host=unix://{self.socket}",
                    f"--data-root={self.folder}/data",
                    f"--exec-root={self.folder}/run",
                    f"--pidfile={self.folder}/pid",
                    f"--containerd-namespace={self.name}",
                    f"--containerd-plugins-namespace={self.name}-plugins",
                ],
                env={**os.environ, "PATH": f"{dockerd.parent}:{os.environ['PATH']}"},
                stdout=log,
                stderr=log,
            )
        wait_for(lambda: self.docker("info", check=False).returncode == 0)

    def stop(self):
        self.process.terminate()
        self.process.wait(timeout=200)

    def cut_power(self):
        """The engine and all its containers end at once, with no chance to note it."""
        self.process.kill()
        self.process.wait()
        # In its namespace are containerd and the shims, each the parent of a container.
        helpers = run("ip", "netns", "pids", self.name).stdout.split()
        pids = run("ps", "-o", "pid=", "--ppid", ",".join(helpers), check=False).stdout.split()
        for pid in map(int, [*helpers, *pids]):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not any(Path(f"/proc/{pid}/ns/net").exists() for pid in pids))
        # What a reboot clears.
        shutil.rmtree(self.folder / "run")
        (self.folder / "pid").unlink()
