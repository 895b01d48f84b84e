"""The stack of release 0.2.0, which can be upgraded to this checkout."""

import tempfile
from pathlib import Path

from harness.stack import ROOT, Stack, run

COMMIT = "a60ab7e"
IMAGES = f"jetty-watchdog-{COMMIT}/"


def check_out(folder):
    """Its images get names of their own, and are built only if they are missing."""
    found = run("git", "-C", ROOT, "cat-file", "-e", COMMIT, check=False).returncode == 0
    assert found, f"This clone lacks the commit {COMMIT}. Run: git fetch --unshallow"
    with tempfile.NamedTemporaryFile() as archive:
        run("git", "-C", ROOT, "archive", f"--output={archive.name}", COMMIT)
        run("tar", "-xf", archive.name, "-C", folder)
    file = Path(folder, "docker-compose.yml")
    file.write_text(file.read_text().replace("image: jetty-watchdog/", f"image: {IMAGES}"))
    compose = "docker", "compose", f"--project-name=released-{COMMIT}", f"--file={file}"
    images = run(*compose, "config", "--images").stdout.split()
    assert all(image.startswith(IMAGES) for image in images), images
    if run("docker", "image", "inspect", *images, check=False).returncode != 0:
        run(*compose, "build")
    return folder


class ReleasedStack(Stack):
    def __init__(self, folder, checkout, **settings):
        super().__init__(folder, **settings)
        self.checkout = checkout

    @property
    def options(self):
        options = super().options
        files = options["env"]["COMPOSE_FILE"]
        options["env"]["COMPOSE_FILE"] = files.replace(str(ROOT), str(self.checkout), 1)
        return options

    def deploy(self, *arguments, check=True):
        return run(self.checkout / "deploy", *arguments, check=check, timeout=300, **self.options)

    def pull(self):
        """In place of `git pull` and `--build`: this checkout's images are built already."""
        self.checkout = ROOT
