"""Prometheus's promtool and a browser, each in a container: the host needs neither."""

import subprocess
from contextlib import contextmanager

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
