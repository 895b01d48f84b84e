#!/usr/bin/env python3
"""Supply what this machine lacks to build, run and test the stack, and nothing else.

    scripts/setup.py docker    an engine, the Compose plugin and the base image
    scripts/setup.py python    .venv, with the sidecar, the linters and the test tools

Only the standard library is used, because this runs before anything is installed.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BASE_IMAGE = "debian:trixie-slim"
ENGINE_LOG = Path("/var/log/dockerd.log")
LOCAL_CERTIFICATES = Path("/usr/local/share/ca-certificates")
INSTALL_DOCKER = "Install Docker Engine and its Compose plugin, or Docker Desktop, then try again."


def say(message: str) -> None:
    print(f"setup: {message}", flush=True)


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def works(*command: str, timeout: float = 30) -> bool:
    try:
        return subprocess.run(command, capture_output=True, timeout=timeout).returncode == 0
    except (FileNotFoundError, subprocess.TimeoutExpired):
        return False


def require_root_on_debian(problem: str) -> None:
    if os.geteuid() != 0 or not Path("/etc/debian_version").exists():
        sys.exit(f"setup: {problem}")


def apt_install(*packages: str) -> None:
    say(f"installing {', '.join(packages)} with apt")
    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    run("apt-get", "update", "-qq")
    run("apt-get", "install", "-qq", "--no-install-recommends", *packages)


def engine() -> None:
    if works("docker", "info"):
        return
    if "DOCKER_HOST" in os.environ:
        sys.exit("setup: no engine answers at DOCKER_HOST. Start it, or unset DOCKER_HOST.")
    require_root_on_debian(
        f"no Docker engine answers. Start it, and check that you may use it. {INSTALL_DOCKER}"
    )
    if not shutil.which("dockerd"):
        apt_install("docker.io", "iptables")
    if not shutil.which("docker"):
        apt_install("docker-cli")
    if Path("/run/systemd/system").exists():
        say("starting the docker service")
        run("systemctl", "start", "docker")
    else:
        say(f"starting dockerd in the background; it logs to {ENGINE_LOG}")
        with ENGINE_LOG.open("ab") as log:
            subprocess.Popen(
                ["dockerd"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
    deadline = time.monotonic() + 90
    while not works("docker", "info"):
        if time.monotonic() > deadline:
            sys.exit(f"setup: the engine did not start. See {ENGINE_LOG} or the system journal.")
        time.sleep(0.5)


def compose() -> None:
    if works("docker", "compose", "version"):
        return
    if shutil.which("micromamba"):
        prefix = Path.home() / ".local/share/jetty-watchdog/compose"
        plugin = Path.home() / ".docker/cli-plugins/docker-compose"
        say(f"installing conda-forge's Compose plugin as {plugin}")
        run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "docker-compose")
        plugin.parent.mkdir(parents=True, exist_ok=True)
        plugin.unlink(missing_ok=True)
        plugin.symlink_to(next(path for path in prefix.rglob("docker-compose") if path.is_file()))
    else:
        require_root_on_debian(f"`docker compose` is missing. {INSTALL_DOCKER}")
        apt_install("docker-compose")
    if not works("docker", "compose", "version"):  # Debian 12 packages only the retired v1.
        sys.exit(f"setup: `docker compose` is still missing. {INSTALL_DOCKER}")


def base_image() -> None:
    if works("docker", "image", "inspect", BASE_IMAGE):
        return
    say(f"pulling {BASE_IMAGE}")
    if works("docker", "pull", BASE_IMAGE, timeout=180):
        return
    require_root_on_debian(f"cannot pull {BASE_IMAGE}. Bring it here with `docker load`.")
    if not shutil.which("mmdebstrap"):
        apt_install("mmdebstrap")
    say(f"the pull failed, so building {BASE_IMAGE} from Debian's packages")
    # A network without Docker Hub often has a TLS proxy, which pip and Maven must trust in builds.
    bootstrap = subprocess.Popen(
        [
            *("mmdebstrap", "--quiet", "--variant=minbase", "--include=ca-certificates"),
            "--dpkgopt=path-exclude=/usr/share/doc/*",
            f'--setup-hook=mkdir -p "$1"{LOCAL_CERTIFICATES}',
            f"--setup-hook=sync-in {LOCAL_CERTIFICATES} {LOCAL_CERTIFICATES}",
            "trixie",
        ],
        stdout=subprocess.PIPE,
    )
    imported = subprocess.check_output(["docker", "import", "-"], stdin=bootstrap.stdout, text=True)
    if bootstrap.wait() != 0:
        sys.exit("setup: mmdebstrap failed; its message is above.")
    run("docker", "tag", imported.strip(), BASE_IMAGE)


def python() -> None:
    venv = ROOT / ".venv"
    locks = [ROOT / "requirements.txt", ROOT / "requirements-dev.txt"]
    wanted = "".join(path.read_text() for path in [*locks, ROOT / "pyproject.toml"])
    installed = venv / "installed"
    if installed.exists() and installed.read_text() == wanted:
        return
    if not works(sys.executable, "-c", "import ensurepip"):
        require_root_on_debian("Python's venv module is missing. Install it, then try again.")
        apt_install("python3-venv")
    say(f"creating the Python environment in {venv}")
    run(sys.executable, "-m", "venv", "--clear", venv)
    run(venv / "bin/pip", "install", "-q", *(f"--requirement={lock}" for lock in locks))
    run(venv / "bin/pip", "install", "-q", "--no-deps", "--editable", ROOT)
    installed.write_text(wanted)


STEPS = {"docker": (engine, compose, base_image), "python": (python,)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=STEPS)
    for step in STEPS[parser.parse_args().what]:
        try:
            step()
        except subprocess.CalledProcessError as error:
            sys.exit(f"setup: {error.cmd[0]} failed; its message is above.")
