"""What a worker's successor is made from: the same container, less what Docker generated for it."""

from typing import Any

Json = dict[str, Any]

REPLACES_LABEL = "jetty-watchdog.replaces"


def configuration(old: Json, image: str) -> Json:
    """The body of the call to create. It is raw, so that fields unknown to the SDK carry over."""
    config = {**old["Config"], "Image": image, "Hostname": "", "HostConfig": old["HostConfig"]}
    config.pop("MacAddress", None)
    config["Labels"] = {**config["Labels"], REPLACES_LABEL: old["Id"][:12]}
    # An attached `up` would take the clone for a recreation of its own.
    config["Labels"].pop("com.docker.compose.replace", None)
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
            "Aliases": [alias for alias in end.get("Aliases") or () if alias != old["Id"][:12]],
            **{key: end[key] for key in ("DriverOpts", "GwPriority", "Links") if end.get(key)},
        }
        for name, end in old["NetworkSettings"]["Networks"].items()
    }
