"""Java's tools, from the build stage of the worker's image: the host needs none."""

import functools
import subprocess
import tarfile
import tempfile

from harness.stack import ROOT, run

IMAGE = "jetty-watchdog/jetty-build"


@functools.cache
def image():
    run("docker", "build", "--target=build", f"--tag={IMAGE}", ROOT / "jetty-image")
    return IMAGE


def produce(script, folder):
    """Runs a script that fills /out, and copies that into `folder`."""
    mount = f"--volume={ROOT / 'tests/app'}:/app:ro"
    whole = f"mkdir /out && ({script}) >&2 && tar -cC /out ."
    with tempfile.TemporaryFile() as archive:
        command = ["docker", "run", "--rm", mount, image(), "bash", "-ec", whole]
        subprocess.run(command, stdout=archive, check=True)
        archive.seek(0)
        with tarfile.open(fileobj=archive) as files:
            files.extractall(folder, filter="data")
    return folder


def _war(name, api):
    return (
        f"javac -Xlint:all -Werror -cp /opt/jetty/lib/{api}.jar -d /web/WEB-INF/classes"
        f" /shop/*.java && jar -cf /out/{name}.war -C /web ."
    )


def build_shop(folder, in_full=False):
    """The test application, as ROOT.war.

    In full, there is also old.war, the same on javax.servlet, and an overlay gives both a login and
    a data source.
    """
    steps = ["cp -r /app/web /app/shop /", _war("ROOT", "jakarta.servlet-api-6.0.0")]
    if in_full:
        steps += [
            "sed -i s/jakarta.servlet/javax.servlet/ /shop/*.java",
            _war("old", "jetty-servlet-api-4*[0-9]"),
            "cp -r /app/overlay /out/ROOT.overlay",
            "install -Dt /out/ROOT.overlay/WEB-INF/lib /src/target/dependency/postgresql.jar",
            "cp -r /out/ROOT.overlay /out/old.overlay",
        ]
    return produce(" && ".join(steps), folder)


def build_greeter(folder):
    """A Spring Boot WAR, with no web.xml."""
    build = "cp -r /app/boot /boot-app && cd /boot-app && mvn --batch-mode --quiet package"
    return produce(f"{build} -Dmaven.test.skip && cp target/greeter.war /out", folder)


def download(artifact, folder):
    goal = f"dependency:3.8.1:copy -Dartifact={artifact} -DoutputDirectory=/out"
    return produce(f"cd / && mvn --batch-mode --quiet {goal}", folder)


def maven(*arguments):
    return run(
        "docker", "run", "--rm", image(), "mvn", "--batch-mode", *arguments, timeout=300
    ).stdout
