"""What `make swarm-up` does before `docker stack deploy`. It runs in Compose's `init` service."""

from contextlib import suppress

import docker.errors
from docker.utils import parse_repository_tag
from loguru import logger

from jetty_watchdog.clients.docker import ERRORS, Docker
from jetty_watchdog.common import settings
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.types import Json
from jetty_watchdog.orchestrators.swarm.tasks import STACK_LABEL
from jetty_watchdog.releases import staging
from jetty_watchdog.setup.swarm import encryption, stack_file
from jetty_watchdog.setup.swarm.encryption_check import EncryptionCheck
from jetty_watchdog.setup.swarm.preflight import Nodes, Preflight
from jetty_watchdog.setup.swarm.secrets import StackSecrets

LONGEST_NAME = 30  # Docker allows 63 characters for a service, and 64 for a secret.


def prepare(model: Json) -> Json:
    """Returns the stack file. Nothing that runs is changed, and nothing at all before a refusal."""
    if len(model["name"]) > LONGEST_NAME:
        raise SetupError(f"Choose a STACK of at most {LONGEST_NAME} characters.")
    try:
        return _Preparation(encryption.apply(model)).run()
    except ERRORS as error:
        raise SetupError(f"Docker has refused a step: {error}") from error


class _Preparation:
    def __init__(self, model: Json) -> None:
        self._model, self._stack = model, model["name"]
        self._docker = Docker()
        swarm = self._docker.api.info()["Swarm"]
        if not swarm["ControlAvailable"]:
            raise SetupError("This engine manages no Swarm. Use a manager, or: docker swarm init")
        self._nodes = Nodes(swarm["NodeID"], {n["ID"]: n for n in self._docker.api.nodes()})
        if self._nodes.here not in self._nodes.ready:
            raise SetupError(
                "A sidecar must run on a manager, and this one takes no tasks. Run: docker node "
                f"update --availability active {self._nodes.here}"
            )
        self._images = {
            name: pinned
            for name in {service["image"] for service in model["services"].values()}
            if (pinned := self._pin(name))
        }
        self._own_image = self._images[model["services"]["init"]["image"]]

    def _pin(self, image: str) -> str | None:
        """By its content: under a bare name, a node would try to pull it from a public registry."""
        with suppress(docker.errors.NotFound):
            found = self._docker.api.inspect_image(image)
            repository = parse_repository_tag(image)[0]
            digests = (each for each in found["RepoDigests"] if each.startswith(f"{repository}@"))
            # The containerd store lists each image's own id as a digest, pushed or not.
            pushed = (d for d in digests if not d.endswith(found["Id"]) or self._is_pushed(d))
            return str(next(pushed, found["Id"]))
        return None

    def _is_pushed(self, digest: str) -> bool:
        with suppress(*ERRORS):
            is_built_here = digest.startswith("jetty-watchdog/")
            return not is_built_here and bool(self._docker.api.inspect_distribution(digest))
        return False

    def run(self) -> Json:
        api, nodes = self._docker.api, self._nodes
        stack_file.check(self._model, len(nodes.all))
        Preflight(self._docker, self._model, nodes, self._images).check()
        EncryptionCheck(api, nodes, self._own_image).run(self._model)
        if len(nodes.all) > 1 and nodes.managers < 3:
            logger.warning(
                "With fewer than three managers that take tasks, no sidecar may be left to act "
                "when one of them fails"
            )
        if len(nodes.ready) < len(nodes.all):
            logger.warning(
                f"Only {len(nodes.ready)} of {len(nodes.all)} nodes take tasks, and get an Apache. "
                "Run this again when another one does."
            )
        stored = StackSecrets(api, self._stack, self._own_image)
        releases = staging.take_if_changed(stored.site) if settings.text("WEBAPPS") else {}
        secrets = stored.store(api.services({"label": f"{STACK_LABEL}={self._stack}"}))
        if not nodes.labelled(label := stack_file.home_label(self._model)):
            own = api.inspect_node(nodes.here)
            labels = own["Spec"]["Labels"] | {label: "home"}
            api.update_node(nodes.here, own["Version"]["Index"], own["Spec"] | {"Labels": labels})
            logger.info(f"The volumes of {self._stack} will be on {nodes.name(nodes.here)}")
        counts = len(nodes.all), len(nodes.ready)
        setting = stack_file.Setting(*counts, secrets, self._images, releases)
        return stack_file.translate(self._model, setting)
