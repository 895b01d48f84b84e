"""Which of a stack's networks are encrypted between nodes. None of it does I/O."""

import copy
from collections.abc import Mapping

from jetty_watchdog.common import settings
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.types import Json

OPTION = "encrypted"  # The overlay driver looks only at whether it is there.
GO_WITHOUT = "To send cookies and passwords between nodes in clear, set SWARM_ENCRYPTION=off."


def is_wanted(model: Json) -> bool:
    typed = settings.unquoted(model["services"]["init"]["environment"]["SWARM_ENCRYPTION"])
    if typed.lower() not in ("", "on", "off"):
        raise SetupError(f"SWARM_ENCRYPTION={typed} is not understood. Write on or off.")
    return typed.lower() != "off"


def is_encrypted(inspected: Json) -> bool:
    return OPTION in (inspected["Options"] or {})


def apply(model: Json) -> Json:
    """Returns the model with its networks as the setting wants them."""
    if not is_wanted(model):
        return model
    model = copy.deepcopy(model)
    for key, network in _own_overlays(model).items():
        network.setdefault("driver_opts", {}).setdefault(OPTION, "")
        # When a network's last task leaves a node, engines before 29 drop its keys for all
        # networks. A sidecar is on every node, and restores them when it starts.
        model["services"]["sidecar"]["networks"].setdefault(key, None)
    return model


def check_existing(model: Json, existing: Mapping[str, Json]) -> None:
    """Docker cannot change a network, and `docker stack deploy` would silently use the old one."""
    for network in _own_overlays(model).values():
        found, wanted = existing.get(network["name"]), OPTION in network.get("driver_opts", {})
        if found and is_encrypted(found) != wanted:
            raise SetupError(
                f"The network {network['name']} is {'not ' if wanted else ''}encrypted, and Docker "
                f"cannot change that. First run `docker stack rm {model['name']}`, which stops the "
                "site and keeps its volumes and logins. "
                + (GO_WITHOUT if wanted else "To keep it as it is, unset SWARM_ENCRYPTION.")
            )


def _own_overlays(model: Json) -> dict[str, Json]:
    return {
        key: network
        for key, network in model["networks"].items()
        if network.get("driver", "overlay") == "overlay" and not network.get("external")
    }
