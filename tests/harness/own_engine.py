"""A Docker engine in a network namespace of its own, which a test may restart. It needs root.

TEST_DOCKERD names another dockerd to run, with its containerd and runc in the same folder.
"""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from harness.stack import run
from harness.waiting import wait_for

IMAGES = [f"jetty-watchdog/{part}" for part in ("apache", "db", "jetty", "sidecar")]
OUTSIDE, INSIDE = "198.18.77.1", "198.18.77.2"


class OwnEngine:
    address = INSIDE

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp())
        self.socket = self.folder / "docker.sock"
        self.name = f"jw{os.getpid()}"
        self.process = None

    def __enter__(self):
        for command in [
            f"netns add {self.name}",
            f"link add {self.name} type veth peer name eth0 netns {self.name}",
            f"address add {OUTSIDE}/30 dev {self.name}",
            f"link set {self.name} up",
            f"-n {self.name} address add {INSIDE}/30 dev eth0",
            f"-n {self.name} link set eth0 up",
            f"-n {self.name} link set lo up",
        ]:
            run("ip", *command.split())
        try:
            self.start()
            run("docker", "save", "--output", self.folder / "images.tar", *IMAGES)
            self.docker("load", "--input", self.folder / "images.tar")
        except BaseException as failure:
            self.__exit__(failure)
            raise
        return self

    def __exit__(self, failure, *_):
        self.stop()
        run("ip", "link", "delete", self.name)
        run("ip", "netns", "delete", self.name)
        if failure:
            print((self.folder / "log").read_text()[-3000:])
        self._unmount()
        shutil.rmtree(self.folder)

    def _unmount(self):
        mounts = [line.split()[1] for line in Path("/proc/mounts").read_text().splitlines()]
        for mount in sorted((m for m in mounts if m.startswith(f"{self.folder}/")), reverse=True):
            run("umount", mount)

    def docker(self, *arguments, check=True):
        return run("docker", f"--host=unix://{self.socket}", *arguments, check=check)

    def start(self):
        dockerd = Path(os.environ.get("TEST_DOCKERD") or shutil.which("dockerd"))
        (self.folder / "daemon.json").write_text("{}")
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [
                    *("nsenter", f"--net=/run/netns/{self.name}", dockerd),
                    f"--config-file={self.folder}/daemon.json",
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
        containers = self.docker("ps", "--quiet").stdout.split()
        pids = self.docker("inspect", "--format={{.State.Pid}}", *containers).stdout.split()
        containerd = (self.folder / "run/containerd/containerd.pid").read_text()
        shims = run("ps", "-o", "ppid=", "-p", ",".join(pids)).stdout.split()
        self.process.kill()
        self.process.wait()
        for pid in filter(None, map(int, [containerd, *shims, *pids])):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not any(Path(f"/proc/{pid}/ns/net").exists() for pid in pids))
        # What a reboot clears.
        self._unmount()
        shutil.rmtree(self.folder / "run")
        (self.folder / "pid").unlink()
