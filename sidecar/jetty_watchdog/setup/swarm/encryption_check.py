"""Sees that encrypted traffic gets through. Where it cannot, Docker drops it without an error."""

import json
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import docker
import docker.errors
from loguru import logger
from tenacity import (
    Retrying,
    retry_if_exception_type,
    retry_if_result,
    stop_after_delay,
    wait_fixed,
)

from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.types import Json
from jetty_watchdog.setup.swarm import encryption, jobs
from jetty_watchdog.setup.swarm.preflight import Nodes
from jetty_watchdog.setup.swarm.stack_file import SEE

LISTEN = "python -c 'import signal, socket; s = socket.create_server((\"\", 9)); signal.pause()'"
REACH = 'for a in {}; do until timeout 2 bash -c ": </dev/tcp/$a/9"; do sleep 0.2; done; done'
PATIENCE = 20  # The nodes learn each other's addresses by gossip.


@dataclass(frozen=True)
class EncryptionCheck:
    api: docker.APIClient
    nodes: Nodes
    image: str

    def run(self, model: Json) -> None:
        existing = {n["Name"]: n for n in self.api.networks(filters={"driver": "overlay"})}
        has_peers = len(self.nodes.all) > 1
        if has_peers:
            encryption.check_existing(model, existing)
        if not encryption.is_wanted(model):
            return
        if own := existing.get(model["networks"]["control"]["name"]):
            if has_peers:
                self._try_out(own["Id"])
        elif has_peers and self._has_encrypted_services(existing.values()):
            # On older engines, the removal of a trial's network would cut the other one's traffic.
            logger.info("Other services here use an encrypted network, so encryption is not tried")
        else:
            with self._network({encryption.OPTION: ""}) as network:
                self._try_out(network)

    def _try_out(self, network: str) -> None:
        if fault := self._fault_on(network):
            raise SetupError(f"{self._explain(fault)} {SEE}")

    def _has_encrypted_services(self, networks: Iterable[Json]) -> bool:
        services = json.dumps([each["Spec"] for each in self.api.services()])
        return any(encryption.is_encrypted(each) and each["Id"] in services for each in networks)

    def _explain(self, fault: str) -> str:
        with self._network({}) as network:
            if fault_in_clear := self._fault_on(network):
                return (
                    f"Even without encryption, {fault_in_clear}. Open TCP and UDP port 7946 and "
                    "UDP port 4789 between the nodes."
                )
        return (
            f"The nodes cannot encrypt their traffic: {fault}. Each needs IPsec in its kernel, and "
            f"IP protocol 50 (ESP) open to the others. {encryption.GO_WITHOUT}"
        )

    def _fault_on(self, network: str) -> str | None:
        with jobs.running(self.api, self.image, LISTEN, network) as listeners:
            for task in listeners:
                if task["Status"]["State"] != "running":
                    name, said = self.nodes.name(task["NodeID"]), task["Status"].get("Err")
                    return f"{name} cannot join the network ({said})"
            if len(listeners) == 1:
                return None
            addresses = (task["NetworksAttachments"][0]["Addresses"][0] for task in listeners)
            reach = REACH.format(" ".join(each.partition("/")[0] for each in addresses))
            script = f"timeout {PATIENCE} sh -c '{reach}'"
            outcomes = jobs.outcomes(self.api, self.image, script, [], network=network)
        failed = [self.nodes.name(n) for n, each in outcomes.items() if each["State"] != "complete"]
        return f"{', '.join(sorted(failed))} cannot reach all other nodes" if failed else None

    @contextmanager
    def _network(self, options: dict[str, str]) -> Iterator[str]:
        name = f"jetty-watchdog-check-{uuid.uuid4().hex[:8]}"
        network = self.api.create_network(name, "overlay", options, internal=True)["Id"]
        try:
            yield network
        finally:
            Retrying(  # It is in use until Swarm has removed the tasks.
                retry=retry_if_exception_type(docker.errors.APIError),
                stop=stop_after_delay(60),
                wait=wait_fixed(0.2),
                reraise=True,
            )(self.api.remove_network, network)
            # A node forgets it after the managers do. Until then it refuses the next network,
            # which gets the same addresses.
            Retrying(
                retry=retry_if_result(bool),
                stop=stop_after_delay(PATIENCE),
                wait=wait_fixed(0.2),
                retry_error_callback=lambda _: None,
            )(self.api.networks, ids=[network])
