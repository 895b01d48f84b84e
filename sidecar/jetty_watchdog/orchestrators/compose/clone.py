"""What a worker's successor is made from: the same container, less what Docker generated for it."""

import copy
import string

from jetty_watchdog.common.types import Json

MARK = ".dead"  # The end of a container's name, from when its replacement has begun.
REPLACES_LABEL = "jetty-watchdog.replaces"
NUMBER_LABEL = "com.docker.compose.container-number"


def successor(old: Json, name: str) -> Json:
    """These two take an inspected container, and give the one to make in the same form."""
    return _renamed(old, name, {REPLACES_LABEL: old["Id"][:12]})


def on_trial(template: Json, name: str, release: str) -> Json:
    """A deploy's new worker. Docker does not restart it yet, so that a failure stays to be seen."""
    new = _renamed(template, name, {NUMBER_LABEL: name[len(name.rstrip(string.digits)) :]})
    others = (each for each in new["Config"]["Env"] if not each.startswith("RELEASE="))
    new["Config"]["Env"] = [*others, f"RELEASE={release}"]
    new["HostConfig"]["RestartPolicy"] = {"Name": "no"}
    return new


def _renamed(old: Json, name: str, labels: dict[str, str]) -> Json:
    new = copy.deepcopy(old)
    new["Name"] = name
    # With the second, an attached `up` would take the clone for a recreation of its own.
    for inherited in (REPLACES_LABEL, "com.docker.compose.replace"):
        new["Config"]["Labels"].pop(inherited, None)
    new["Config"]["Labels"] |= labels
    own_name = old["Name"].removeprefix("/").removesuffix(MARK)
    for end in new["NetworkSettings"]["Networks"].values():
        end["Aliases"] = [
            name if alias == own_name else alias for alias in end.get("Aliases") or ()
        ]
    return new


def configuration(old: Json, image: str) -> Json:
    """The body of the call to create. It is raw, so that fields unknown to the SDK carry over."""
    config = {**old["Config"], "Image": image, "Hostname": "", "HostConfig": old["HostConfig"]}
    config.pop("MacAddress", None)
    # Below API 1.44 a container is created on one network, and joins the others afterwards.
    first = old["HostConfig"]["NetworkMode"]
    config["NetworkingConfig"] = {
        "EndpointsConfig": {name: end for name, end in endpoints(old).items() if name == first}
    }
    return config


def endpoints(old: Json) -> dict[str, Json]:
    """By network, what was chosen for the container, and nothing that it was assigned."""
    return {
        name: {
            "Aliases": [alias for alias in end["Aliases"] if alias != old["Id"][:12]],
            **{key: end[key] for key in ("DriverOpts", "GwPriority", "Links") if end.get(key)},
        }
        for name, end in old["NetworkSettings"]["Networks"].items()
    }
