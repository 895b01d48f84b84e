"""What `make swarm-up` does before `docker stack deploy`. It runs in Compose's `init` service."""

import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import docker.errors
from docker.types import Mount
from docker.utils import parse_repository_tag
from loguru import logger

from jetty_watchdog import settings
from jetty_watchdog.docker_api import ERRORS, Docker
from jetty_watchdog.errors import SetupError
from jetty_watchdog.model import Json
from jetty_watchdog.releases import snapshot
from jetty_watchdog.swarm import jobs, stack_file
from jetty_watchdog.swarm.stack_file import SEE
from jetty_watchdog.swarm.tasks import STACK_LABEL
from jetty_watchdog.swarm.vault import Vault

LONGEST_NAME = 30  # Docker allows 63 characters for a service, and 64 for a secret.


def prepare(model: Json) -> Json:
    """Returns the stack file. Nothing that runs is changed, and nothing at all before a refusal."""
    if len(model["name"]) > LONGEST_NAME:
        raise SetupError(f"Choose a STACK of at most {LONGEST_NAME} characters.")
    try:
        return _Preparation(model).run()
    except ERRORS as error:
        raise SetupError(f"Docker has refused a step: {error}") from error


class _Preparation:
    def __init__(self, model: Json) -> None:
        self._model, self._stack = model, model["name"]
        self._docker = Docker()
        swarm = self._docker.api.info()["Swarm"]
        if not swarm["ControlAvailable"]:
            raise SetupError("This engine manages no Swarm. Use a manager, or: docker swarm init")
        self._here = swarm["NodeID"]
        self._nodes = {node["ID"]: node for node in self._docker.api.nodes()}
        self._active = [key for key in self._nodes if self._is_active(key)]
        if self._here not in self._active:
            raise SetupError(
                "A sidecar must run on a manager, and this one takes no tasks. Run: docker node "
                f"update --availability active {self._here}"
            )
        self._images = {
            name: pinned
            for name in {service["image"] for service in model["services"].values()}
            if (pinned := self._pin(name))
        }
        self._own_image = self._images[model["services"]["init"]["image"]]

    def _is_active(self, node: str) -> bool:
        return bool(self._nodes[node]["Spec"]["Availability"] == "active")

    def _pin(self, image: str) -> str | None:
        """By its content: under a bare name, a node would try to pull it from a public registry."""
        with suppress(docker.errors.NotFound):
            found = self._docker.api.inspect_image(image)
            repository = parse_repository_tag(image)[0]
            pushed = (each for each in found["RepoDigests"] if each.startswith(f"{repository}@"))
            return str(next(pushed, found["Id"]))
        return None

    def run(self) -> Json:
        api, nodes = self._docker.api, len(self._active)
        stack_file.check(self._model, nodes)
        self._check_this_node()
        if nodes > 1:
            self._check_images()
            self._check_kept_files()
        vault = Vault(api, self._stack, self._own_image)
        releases = snapshot.take_if_changed(vault.site) if settings.text("WEBAPPS") else {}
        secrets = vault.store(api.services({"label": f"{STACK_LABEL}={self._stack}"}))
        if not self._home():
            own = self._nodes[self._here]
            labels = own["Spec"]["Labels"] | {stack_file.home_label(self._model): "home"}
            version = api.inspect_node(self._here)["Version"]["Index"]
            api.update_node(self._here, version, own["Spec"] | {"Labels": labels})
            logger.info(f"The volumes of {self._stack} will be on {self._name(self._here)}")
        setting = stack_file.Setting(nodes, secrets, self._images, releases)
        return stack_file.translate(self._model, setting)

    def _name(self, node: str) -> str:
        return f"{self._nodes[node]['Description']['Hostname']} ({node[:12]})"

    def _home(self) -> str | None:
        label = stack_file.home_label(self._model)
        return next((key for key, n in self._nodes.items() if label in n["Spec"]["Labels"]), None)

    def _check_this_node(self) -> None:
        api = self._docker.api
        labels = [f"com.docker.compose.project={self._stack}", "com.docker.compose.oneoff=False"]
        if api.containers(all=True, filters={"label": labels}):
            raise SetupError(
                f"The Compose project {self._stack} would share its volumes with the stack. Choose "
                f"another STACK, or first run: docker compose -p {self._stack} down"
            )
        present = {each["Name"]: each for each in api.volumes()["Volumes"] or ()}
        for volume in self._model["volumes"].values():
            wanted = volume.get("driver", "local"), volume.get("driver_opts", {})
            found = present.get(volume["name"])
            if found and wanted != ("local", {}) and (found["Driver"], found["Options"]) != wanted:
                raise SetupError(
                    f"The volume {volume['name']} exists with other options, and Docker would use "
                    f"it as it is. Give the shared one a new `name`. {SEE}"
                )

    def _check_images(self) -> None:
        """Also asks each pool's image whether it was baked with DATA_DIRS."""
        pools, services = stack_file.pools(self._model), self._model["services"]
        spread = {services[name]["image"] for name in ("apache", "sidecar", *pools)}

        def on_every_node(image: str) -> Mapping[str, Json]:
            script = "test ! -d /opt/release/seeds"
            return jobs.outcomes(self._docker.api, self._images.get(image, image), script, [])

        with ThreadPoolExecutor() as threads:
            found = dict(zip(spread, threads.map(on_every_node, spread), strict=True))
        for image, outcomes in sorted(found.items()):
            for node, status in outcomes.items():
                if status["State"] == "rejected":
                    raise SetupError(
                        f"{self._name(node)} cannot get {image} as it is here: {status['Err']}. "
                        f"Push it to a registry, or bring it there with `docker save`. {SEE}"
                    )
        for name, service in pools.items():
            keeps_files = any(s["State"] == "failed" for s in found[service["image"]].values())
            for mount in stack_file.local_mounts(self._model, service):
                if keeps_files:
                    raise SetupError(f"{stack_file.splits(name, mount)} {SEE}")

    def _check_kept_files(self) -> None:
        """Those from the time when there was one node."""
        home = self._home() or self._here
        for name, service in stack_file.pools(self._model).items():
            for mount in stack_file.local_mounts(self._model, service):
                volume = self._model["volumes"].get(mount["source"], {}).get("name")
                if not volume or self._holds_files(volume, home):
                    raise SetupError(
                        f"{name} keeps files in {volume or mount['source']} on {self._name(home)}, "
                        f"which other nodes would not see. Move them to a shared volume. {SEE}"
                    )
                logger.info(f"{name} has no shared volume at /data, so it cannot write there")

    def _holds_files(self, volume: str, node: str) -> bool:
        if self._nodes[node]["Status"]["State"] != "ready" or not self._is_active(node):
            in_use = json.dumps([each["Spec"] for each in self._docker.api.services()])
            return f'"{volume}"' in in_use
        mounts = [Mount("/kept", volume, read_only=True)]
        script, there = 'test -z "$(ls -A /kept)"', [f"node.id == {node}"]
        outcomes = jobs.outcomes(self._docker.api, self._own_image, script, there, mounts=mounts)
        return bool(outcomes[node]["State"] != "complete")
