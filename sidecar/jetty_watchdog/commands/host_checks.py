"""`doctor`'s look at this engine, and at the limits that it has given the project's containers."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from jetty_watchdog.clients.docker import ERRORS, Docker
from jetty_watchdog.common import hints
from jetty_watchdog.common.config import Pool
from jetty_watchdog.common.types import Json

Result = tuple[str, str | None]  # What was found, and the fix unless all is well.

APACHE_DESCRIPTORS = 4096
APACHE_THREADS = 2400  # Two of its processes, as in a reload.
COUNT_ARCHIVES = "cat /proc/[0-9]*/maps 2>/dev/null | grep -c '/opt/watchdog/.*[.]jsa'"


def examine(pools: Collection[Pool], services: Mapping[str, str]) -> Iterator[Result]:
    docker = Docker()
    engine = docker.api.info()
    yield _examine_engine(engine)
    for service, container in services.items():
        with suppress(*ERRORS):  # It may have ended since, which other checks report.
            if service == "apache":
                yield from _examine_apache(docker, container)
            elif service in (pool.name for pool in pools):
                yield from _examine_worker(docker, service, container)


def _examine_engine(engine: Json) -> Result:
    name = f"Docker {engine['ServerVersion']}"
    caps = {"memory": engine["MemoryLimit"], "pids": engine["PidsLimit"]}
    if missing := " and ".join(cap for cap, works in caps.items() if not works):
        return f"{name} cannot cap {missing}", f"enable the cgroup controller for {missing}"
    modes = [
        m for m in ("rootless", "selinux", "userns") if f"name={m}" in engine["SecurityOptions"]
    ]
    return ", ".join([name, *modes]), None


def _examine_apache(docker: Docker, container: str) -> Iterator[Result]:
    descriptors = _run(docker, container, "ulimit -Hn")
    if descriptors.isdigit() and int(descriptors) < APACHE_DESCRIPTORS:
        yield (
            f"Apache may open only {descriptors} descriptors",
            f"give apache `ulimits: {{nofile: {APACHE_DESCRIPTORS}}}` or more, then: {hints.up()}",
        )
    if 0 < (cap := _cap_on_processes(docker.inspect(container))) < APACHE_THREADS:
        yield (
            f"Apache may have only {cap} threads, too few for a reload",
            f"give apache a pids_limit of {APACHE_THREADS} or more, then: {hints.up()}",
        )


def _examine_worker(docker: Docker, pool: str, container: str) -> Iterator[Result]:
    inspected = docker.inspect(container)
    if _cap_on_processes(inspected) <= 0:
        yield f"{pool} has no cap on processes", f"give it a pids_limit, then: {hints.up()}"
    has_started = inspected["State"].get("Health", {}).get("Status") == "healthy"
    if has_started and _run(docker, container, COUNT_ARCHIVES) == "0":
        yield f"{pool} starts more slowly, as Java ignores its class archive", None


def _cap_on_processes(container: Json) -> int:
    return int(container["HostConfig"].get("PidsLimit") or 0)


def _run(docker: Docker, container: str, script: str) -> str:
    """The SDK waits for an exec's output without a limit."""
    command = docker.api.exec_create(container, ["timeout", "5", "sh", "-c", script])
    output: bytes = docker.api.exec_start(command["Id"])
    return output.decode(errors="replace").strip()
