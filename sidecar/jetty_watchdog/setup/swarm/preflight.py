"""Looks at the nodes before a deploy, and refuses what could not run there or would lose files."""

import json
import uuid
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from docker.types import DriverConfig, Mount
from loguru import logger

from jetty_watchdog.clients.docker import SOCKET, Docker
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.types import Json
from jetty_watchdog.setup.swarm import jobs, stack_file
from jetty_watchdog.setup.swarm.stack_file import SEE

HAS_DATA_DIRS, SOCKET_DENIED = 3, 4  # Exit statuses.
OPEN_SOCKET = (
    f"python -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"{SOCKET}\")' 2>&1"
    f" | grep -q PermissionError && exit {SOCKET_DENIED} || exit 0"
)


@dataclass(frozen=True)
class Nodes:
    here: str
    all: Mapping[str, Json]

    @property
    def ready(self) -> list[str]:
        return [
            key
            for key, node in self.all.items()
            if (node["Spec"]["Availability"], node["Status"]["State"]) == ("active", "ready")
        ]

    @property
    def managers(self) -> int:
        return sum(self.all[key]["Spec"]["Role"] == "manager" for key in self.ready)

    def labelled(self, label: str) -> str | None:
        return next((key for key, n in self.all.items() if label in n["Spec"]["Labels"]), None)

    def name(self, key: str) -> str:
        return f"{self.all[key]['Description']['Hostname']} ({key[:12]})"


@dataclass(frozen=True)
class Preflight:
    docker: Docker
    model: Json
    nodes: Nodes
    images: Mapping[str, str]

    @property
    def _home(self) -> str:
        return self.nodes.labelled(stack_file.home_label(self.model)) or self.nodes.here

    def check(self) -> None:
        self._check_this_node()
        services = stack_file.deployed(self.model)
        with ThreadPoolExecutor() as threads:
            has_data_dirs = list(threads.map(self._try_out, services))
        if len(self.nodes.all) == 1:
            return
        for name, keeps_files in zip(services, has_data_dirs, strict=True):
            if name in stack_file.pools(self.model):
                self._check_files(name, keeps_files)

    def _run(
        self, service: str, script: str, mounts: Sequence[Mount], on: str | None = None
    ) -> dict[str, Json]:
        image = self.model["services"][service]["image"]
        there = [f"node.id == {on}"] if on else []
        return jobs.outcomes(
            self.docker.api, self.images.get(image, image), script, there, mounts=mounts
        )

    def _check_this_node(self) -> None:
        stack = self.model["name"]
        labels = [f"com.docker.compose.project={stack}", "com.docker.compose.oneoff=False"]
        if self.docker.api.containers(all=True, filters={"label": labels}):
            raise SetupError(
                f"The Compose project {stack} would share its volumes with the stack. Choose "
                f"another STACK, or first run: docker compose -p {stack} down"
            )
        present = {each["Name"]: each for each in self.docker.api.volumes()["Volumes"] or ()}
        for volume in self.model["volumes"].values():
            wanted = volume.get("driver", "local"), volume.get("driver_opts", {})
            found = present.get(volume["name"])
            if found and wanted not in (("local", {}), (found["Driver"], found["Options"] or {})):
                raise SetupError(
                    f"The volume {volume['name']} exists with other options, and Docker would use "
                    f"it as it is. Give the shared one a new `name`. {SEE}"
                )

    def _try_out(self, name: str) -> bool:
        """On each node where it may run. Returns whether its image was baked with DATA_DIRS."""
        service = self.model["services"][name]
        stays = stack_file.stays_at_home(self.model, name, len(self.nodes.all))
        if stays and self._home not in self.nodes.ready:
            return False
        binds = [Mount(m["target"], m["source"], "bind", True) for m in stack_file.binds(service)]
        script = f"test ! -d /opt/release/seeds || exit {HAS_DATA_DIRS}"
        if name == "sidecar":
            script = OPEN_SOCKET
        outcomes = self._run(name, script, binds, on=self._home if stays else None)
        has_a_shell = name in stack_file.spread(self.model)
        has_data_dirs = False
        for node, status in sorted(outcomes.items()):
            if status.get("ContainerStatus", {}).get("ExitCode") == HAS_DATA_DIRS:
                has_data_dirs = True
            elif status["State"] == "rejected" or (status["State"] == "failed" and has_a_shell):
                lacks_a_path = (
                    binds and self._run(name, "true", [], node)[node]["State"] != "rejected"
                )
                problem = _problem(name, service["image"], status, bool(lacks_a_path))
                raise SetupError(f"{self.nodes.name(node)} {problem} {SEE}")
        return has_data_dirs

    def _check_files(self, name: str, has_data_dirs: bool) -> None:
        service, home = self.model["services"][name], self._home
        for mount in stack_file.local_mounts(self.model, service):
            if has_data_dirs:
                raise SetupError(f"{stack_file.splits(name, mount)} {SEE}")
            volume = self.model["volumes"].get(mount["source"], {}).get("name")
            if not volume or self._holds_files(volume, home):  # From when there was one node.
                raise SetupError(
                    f"{name} keeps files in {volume or mount['source']} on "
                    f"{self.nodes.name(home)}, which other nodes would not see. Move them to a "
                    f"shared volume. {SEE}"
                )
            logger.info(f"{name} has no shared volume at /data, so it cannot write there")
        for mount in stack_file.shared_mounts(self.model, service):
            self._check_shared(name, mount)

    def _holds_files(self, volume: str, node: str) -> bool:
        if node not in self.nodes.ready:
            return f'"{volume}"' in json.dumps(
                [each["Spec"] for each in self.docker.api.services()]
            )
        mounts = [Mount("/kept", volume, read_only=True)]
        outcomes = self._run("sidecar", 'test -z "$(ls -A /kept)"', mounts, on=node)
        return bool(outcomes[node]["State"] != "complete")

    def _check_shared(self, name: str, mount: Json) -> None:
        """Options can also name a disk of each node's own, so a file must really cross over."""
        volume, here = self.model["volumes"][mount["source"]], self.nodes.here
        driver = DriverConfig(volume.get("driver", "local"), volume.get("driver_opts"))
        mounts = [Mount("/data", volume["name"], driver_config=driver)]
        token, source = f"/data/.jetty-watchdog-{uuid.uuid4().hex}", mount["source"]
        if (wrote := self._run(name, f"touch {token}", mounts, on=here)[here]).get("Err"):
            raise SetupError(
                f"{name} cannot write to the volume {source}: {wrote['Err']}. See that it can be "
                f"mounted, and is writable for user 10001. {SEE}"
            )
        outcomes = self._run(name, f"test -e {token}", mounts)
        self._run(name, f"rm -f {token}", mounts, on=here)
        for node, status in sorted(outcomes.items()):
            if status["State"] != "complete":
                raise SetupError(
                    f"{self.nodes.name(node)} does not see what {self.nodes.name(here)} writes to "
                    f"the volume {source} ({status.get('Err')}). Mount one that all nodes share, "
                    f"under a new `name`. {SEE}"
                )


def _problem(service: str, image: str, status: Json, lacks_a_path: bool) -> str:
    said = status["Err"]
    if status.get("ContainerStatus", {}).get("ExitCode") == SOCKET_DENIED:
        return (
            "denies the sidecar its Docker socket. Swarm can exempt no service from SELinux or "
            "userns-remap, so run that engine without them."
        )
    if status["State"] == "failed":
        return f"cannot run {image}: {said}. Build it for that node's platform."
    if lacks_a_path:
        return f"lacks a path that {service} mounts: {said}. Create it there."
    return (
        f"cannot get {image} as it is here: {said}. Bring it there with `docker save`, or push it "
        "to a registry. If that needs a login, also pull it there."
    )
