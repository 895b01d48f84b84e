"""The sidecar is an ordinary Python package, and needs nothing from the checkout."""

import shutil
import sys

import pytest

from harness.load import Load
from harness.stack import ROOT, run

PYTHON = """
FROM debian:trixie-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git python3-venv
RUN python3 -m venv /venv
COPY . /source
RUN /venv/bin/pip install {requirement} && rm -r /source
"""


def wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT)
    return "/source/*.whl"


def git_url(context):
    folder = context / "repository"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).stdout.splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "."], ["commit", "--message=Test"]):
        run(*git, *command)
    return "git+file:///source/repository"


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_installed_command_replaces_a_dead_worker(stack, tmp_path, source):
    (tmp_path / "Dockerfile").write_text(PYTHON.format(requirement=source(tmp_path)))
    image = f"{stack.project}-{source.__name__}"
    run("docker", "build", "--tag", image, tmp_path)
    stack.compose("stop", "sidecar")
    container = run(
        *("docker", "create", f"--network={stack.project}_pool"),
        f"--volume={stack.project}_sidecar-secrets:/run/secrets:ro",
        "--volume=/var/run/docker.sock:/var/run/docker.sock",
        *(image, "/venv/bin/jetty-watchdog", "run"),
    ).stdout.strip()
    try:
        run("docker", "network", "connect", f"{stack.project}_control", container)
        run("docker", "start", container)
        victim = min(stack.workers())
        with Load(stack):
            assert stack.request("/do/loop", on=victim).status == 504
            stack.wait_until_whole(without=[victim])
        assert (
            "no request lost (3 of 3 serving) · incident" in run("docker", "logs", container).stdout
        )
    finally:
        run("docker", "rm", "--force", container)
        run("docker", "rmi", "--no-prune", image)
    stack.docker.start(stack.name("sidecar"))
