#!/usr/bin/env python3
"""Run a command on another Docker engine, beside this machine's own. It needs root on Debian.

    scripts/engines.py newest COMMAND...      Debian testing's, with the defaults of Engine 29
    scripts/engines.py debian13 COMMAND...    Debian 13's

The command gets that engine's client, plugins, socket and loopback ports. Afterwards its
containers, networks and volumes are removed. The packages, images and build cache stay in
~/.cache/jetty-watchdog/engines. Delete that folder to get Debian's latest packages.
"""

import argparse
import fcntl
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import debian_packages
import namespaces
from setup import BASE_IMAGE, apt_install, require_root_on_debian, run, works

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "jetty-watchdog/engines")
# runc and docker-init are the machine's own: a later suite's runc needs a later libc.
PACKAGES = "docker.io", "docker-cli", "containerd", "docker-buildx", "docker-compose"


@dataclass(frozen=True)
class Engine:
    name: str
    suite: str
    launcher: str = "exec {dockerd}"

    @property
    def folder(self) -> Path:
        return CACHE / self.name

    @property
    def programs(self) -> Path:
        return self.folder / "packages/usr"


ENGINES = {
    engine.name: engine
    for engine in (
        Engine(
            "newest",
            suite="testing",
            # Engine 29 keeps the classic store under userns-remap.
            launcher='case "$*" in *--userns-remap*) store=false ;; *) store=true ;; esac\n'
            "DOCKER_MIN_API_VERSION=1.44 exec {dockerd} --feature=containerd-snapshotter=$store"
            " --default-ulimit=nofile=1024:$(ulimit -Hn)",
        ),
        Engine("debian13", suite="trixie"),
    )
}


def say(message: str) -> None:
    print(f"engines: {message}", file=sys.stderr, flush=True)


def output(*command: str) -> str:
    return subprocess.check_output(command, text=True).strip()


def lock(engine: Engine) -> None:
    """Until this program ends: two engines cannot share a data root."""
    engine.folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(engine.folder, os.O_RDONLY)
    os.set_inheritable(descriptor, True)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        say(f"waiting for another command on {engine.name}")
        fcntl.flock(descriptor, fcntl.LOCK_EX)


def supply(engine: Engine) -> None:
    if not shutil.which("slirp4netns"):
        apt_install("slirp4netns")
    if not engine.programs.exists():
        say(f"unpacking the Docker packages of Debian {engine.suite} into {engine.folder}")
        partial = engine.folder / "partial"
        shutil.rmtree(partial, ignore_errors=True)
        debian_packages.unpack(engine.suite, PACKAGES, partial)
        partial.rename(engine.programs.parent)
    if not (engine.folder / "base.tar").exists():
        run(sys.executable, Path(__file__).with_name("setup.py"), "docker")
        run("docker", "save", f"--output={engine.folder}/base.tar", BASE_IMAGE)


def use_programs(engine: Engine) -> None:
    """The defaults are in a script named dockerd, so that the tests' own engines get them too."""
    launcher = engine.folder / "bin/dockerd"
    launcher.parent.mkdir(exist_ok=True)
    sbin = engine.programs / "sbin"
    dockerd = shlex.join([f"{sbin}/dockerd", f"--userland-proxy-path={sbin}/docker-proxy"])
    launcher.write_text(f'#!/bin/sh\n{engine.launcher.format(dockerd=dockerd)} "$@"\n')
    launcher.chmod(0o755)
    plugins = engine.folder / "client/cli-plugins"
    plugins.parent.mkdir(exist_ok=True)
    plugins.unlink(missing_ok=True)
    plugins.symlink_to(engine.programs / "libexec/docker/cli-plugins")
    for name in [name for name in os.environ if name.startswith(("DOCKER_", "BUILDX_"))]:
        del os.environ[name]
    os.environ.update(
        PATH=f"{launcher.parent}:{engine.programs}/bin:{os.environ['PATH']}",
        DOCKER_CONFIG=str(plugins.parent),
        TEST_DOCKERD=str(launcher),
    )


@contextmanager
def running(engine: Engine) -> Iterator[None]:
    log = engine.folder / "log"
    Path("/run/daemon.json").write_text("{}")
    with log.open("w") as file:
        dockerd = subprocess.Popen(
            ["dockerd", "--config-file=/run/daemon.json", f"--data-root={engine.folder}/data"],
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    with ended(dockerd):
        deadline = time.monotonic() + 90
        while not works("docker", "version"):
            if dockerd.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"engines: the engine did not start. See {log}.")
            time.sleep(0.2)
        remove_all_but_images()  # A run that was killed leaves its stacks.
        try:
            yield
        finally:
            remove_all_but_images()


@contextmanager
def ended(process: subprocess.Popen[bytes]) -> Iterator[None]:
    try:
        yield
    finally:
        process.terminate()
        try:
            process.wait(timeout=30)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def remove_all_but_images() -> None:
    works("docker", "swarm", "leave", "--force")
    for _ in range(3):  # A sidecar can make a clone meanwhile.
        if containers := output("docker", "ps", "--all", "--quiet").split():
            works("docker", "rm", "--force", *containers)
    output("docker", "network", "prune", "--force")
    output("docker", "volume", "prune", "--force", "--all")


def versions() -> str:
    engine = output("docker", "version", "--format={{.Server.Version}}")
    compose = output("docker", "compose", "version", "--short")
    buildx = output("docker", "buildx", "version").split()[1]
    return f"Engine {engine}, Compose {compose}, buildx {buildx}"


def interrupt(number: int, _frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # `timeout` sends two, and the second would cut cleanup.
    sys.exit(128 + number)


def main(engine: Engine, command: list[str]) -> int:
    if not namespaces.entered():
        require_root_on_debian("other engines can be run only as root on Debian.")
        lock(engine)
        supply(engine)
        namespaces.enter()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, interrupt)
    use_programs(engine)
    with namespaces.prepared(), running(engine):
        if not works("docker", "image", "inspect", BASE_IMAGE):
            output("docker", "load", f"--input={engine.folder}/base.tar")
        say(versions())
        with ended(process := subprocess.Popen(command)):
            return process.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("engine", choices=ENGINES)
    parser.add_argument("command", nargs=argparse.PARSER)
    arguments = parser.parse_args()
    try:
        sys.exit(main(ENGINES[arguments.engine], arguments.command))
    except subprocess.CalledProcessError as error:
        sys.exit(f"engines: {error.cmd[0]} failed; its message is above.")
    except FileNotFoundError as error:
        sys.exit(f"engines: {error.filename} was not found.")
