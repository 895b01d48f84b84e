"""Java's tools, from the build stage of the worker's image: the host needs none."""

import functools
import subprocess
import tarfile
import tempfile

from harness.stack import ROOT, run

IMAGE = "jetty-watchdog/jetty-build"


@functools.cache
def _image():
    run("docker", "build", "--target=build", f"--tag={IMAGE}", ROOT / "jetty-image")
    return IMAGE


def produce(script, folder):
    """Runs a script that fills /out, and copies that into `folder`."""
    mount = f"--volume={ROOT / 'tests/app'}:/app:ro"
    whole = f"mkdir /out && ({script}) >&2 && tar -cC /out ."
    with tempfile.TemporaryFile() as archive:
        command = ["docker", "run", "--rm", mount, _image(), "bash", "-ec", whole]
        subprocess.run(command, stdout=archive, check=True)
        archive.seek(0)
        with tarfile.open(fileobj=archive) as files:
            files.extractall(folder, filter="data")
    return folder


def build_shop(folder, with_driver=False):
    """The test application, as ROOT.war."""
    driver = "install -Dt /web/WEB-INF/lib /src/target/dependency/postgresql.jar"
    return produce(
        f"cp -r /app/web /web && {driver if with_driver else 'true'}"
        " && javac -Xlint:all -Werror -cp /opt/jetty/lib/jakarta.servlet-api-6.0.0.jar"
        " -d /web/WEB-INF/classes /app/shop/*.java"
        " && jar -cf /out/ROOT.war -C /web .",
        folder,
    )


def download(artifact, folder):
    goal = f"dependency:3.8.1:copy -Dartifact={artifact} -DoutputDirectory=/out"
    return produce(f"cd / && mvn --batch-mode --quiet {goal}", folder)


def maven(*arguments):
    return run(
        "docker", "run", "--rm", _image(), "mvn", "--batch-mode", *arguments, timeout=300
    ).stdout
