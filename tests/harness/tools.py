"""Prometheus's promtool, a browser and Podman, each from an image: the host needs none."""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from harness.stack import ROOT, free_port, run
from harness.waiting import wait_for


def _image(name):
    tag = f"jetty-watchdog/test-{name}"
    run("docker", "build", f"--target={name}", f"--tag={tag}", ROOT / "tests/tools")
    return tag


def promtool(*arguments, text=""):
    container = ["--rm", "-i", "--network=none", f"--volume={ROOT}:/project:ro", _image("promtool")]
    done = subprocess.run(
        ["docker", "run", *container, *arguments], input=text, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def browser_page():
    """It can reach only loopback."""
    port = free_port()
    options = f"--remote-debugging-port={port}", "--proxy-server=127.0.0.1:1"
    container = run("docker", "run", "-d", "--network=host", _image("browser"), *options).stdout
    try:
        wait_for(lambda: "DevTools listening" in run("docker", "logs", container.strip()).stderr)
        with sync_playwright() as playwright:
            browser = playwright.chromium.connect_over_cdp(f"http://127.0.0.1:{port}")
            yield browser.new_page(viewport={"width": 1120, "height": 760})
    finally:
        run("docker", "rm", "--force", container.strip())


@contextmanager
def podman_socket():
    """An engine needs more than a container may do, so it runs on the image's files."""
    with tempfile.TemporaryDirectory() as root:
        container = run("docker", "create", _image("podman"), "true").stdout.strip()
        run("sh", "-c", f"docker export {container} | tar -xC {root}; docker rm {container}")
        script = (
            "mount -t proc proc proc; mount --rbind /sys sys; mount --rbind /dev dev;"
            "exec chroot . podman --storage-driver=vfs system service --time=0 unix:///podman.sock"
        )
        apart = "unshare", "--mount", "--net", "--pid", "--fork", "--kill-child"
        engine = subprocess.Popen([*apart, "sh", "-ec", script], cwd=root, stdout=subprocess.PIPE)
        try:
            wait_for((socket := Path(root, "podman.sock")).exists)
            yield socket
        finally:
            engine.kill()
            engine.communicate()  # Podman ends after unshare, and only then closes the pipe.
