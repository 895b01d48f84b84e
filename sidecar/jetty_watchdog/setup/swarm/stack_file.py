"""Turns Compose's model of the project into a stack file, or refuses. None of it does I/O."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.types import Json
from jetty_watchdog.orchestrators.swarm.tasks import SERVICE_LABEL
from jetty_watchdog.releases.links import DEMO
from jetty_watchdog.setup.volumes import PARTS

NOT_ON_SWARM = ("build", "depends_on", "memswap_limit", "pull_policy", "restart", "security_opt")
PER_NODE = ("balancer", "releases")  # Each node's sidecar fills its own.
ANY_ADDRESS = ("", "0.0.0.0", "::")
SEE = "See docs/swarm.md."


@dataclass(frozen=True)
class Setting:
    """What the model does not say."""

    nodes: int
    ready_nodes: int
    secrets: Mapping[str, Mapping[str, str]]  # By reader and file, the name of a Swarm secret.
    images: Mapping[str, str]  # By name, what every node must take for it.
    releases: Mapping[str, str]  # By pool.


def home_label(model: Json) -> str:
    """It marks the node that holds the volumes, and outlasts `docker stack rm`."""
    return f"jetty-watchdog.{model['name']}"


def at_home(model: Json) -> str:
    return f"node.labels.{home_label(model)} == home"


def reader_of(model: Json, service: Json) -> str | None:
    """Whose secrets it gets: those of a part or of a pool."""
    own = {each["source"] for each in _mounts(service) if each["target"] == "/run/secrets"}
    filled = (each for each in _mounts(model["services"]["init"]) if each["source"] in own)
    return next((each["target"].removeprefix("/secrets/") for each in filled), None)


def pools(model: Json) -> dict[str, Json]:
    """The services that run an application, which also a pool's `jobs` does."""
    readers = {name: reader_of(model, each) for name, each in model["services"].items()}
    return {
        n: model["services"][n] for n, reader in readers.items() if reader not in (None, *PARTS)
    }


def spread(model: Json) -> dict[str, Json]:
    """The services that may run on any node."""
    return {name: model["services"][name] for name in ("apache", "sidecar")} | pools(model)


def deployed(model: Json) -> list[str]:
    has_own_database = model["services"]["init"]["environment"]["DATABASE_URL"].strip()
    left_out = ("init", "db") if has_own_database else ("init",)
    return [name for name in model["services"] if name not in left_out]


def stays_at_home(model: Json, name: str, nodes: int) -> bool:
    """Even on a shared volume, a database must not start again beside one that is only cut off."""
    if name in pools(model):
        return nodes == 1  # A node that joins has neither the release nor the files.
    return name not in spread(model) and bool(_written(model["services"][name]))


def binds(service: Json) -> list[Json]:
    """The paths that its node must have."""
    return [m for m in _mounts(service) if m["type"] == "bind" and m["target"] != "/webapps"]


def shared_mounts(model: Json, service: Json) -> list[Json]:
    """Where it writes to a volume that claims to be the same on every node."""
    volumes = ((m, model["volumes"][m["source"]]) for m in _written(service) if m["type"] != "bind")
    return [
        mount
        for mount, volume in volumes
        if volume.get("driver", "local") != "local" or volume.keys() & {"driver_opts", "external"}
    ]


def local_mounts(model: Json, service: Json) -> list[Json]:
    """Where it would write to one node's own disk."""
    return [each for each in _written(service) if each not in shared_mounts(model, service)]


def _written(service: Json) -> list[Json]:
    return [
        each
        for each in _mounts(service)
        if not (each.get("read_only") or each["target"].endswith("docker.sock"))
        and each["source"] not in PER_NODE
    ]


def _mounts(service: Json) -> list[Json]:
    return [each for each in service.get("volumes", ()) if "source" in each]


def check(model: Json, nodes: int) -> None:
    for refusal in _refusals(model, nodes):
        raise SetupError(f"{refusal} {SEE}")


def _refusals(model: Json, nodes: int) -> Iterator[str]:
    for name, service in model["services"].items():
        for port in service.get("ports", ()):
            if port.get("host_ip", "") not in ANY_ADDRESS and name != "dashboard":
                yield (
                    f"Swarm cannot publish port {port['target']} of {name} on {port['host_ip']} "
                    "alone. Remove that address, which for apache is HTTP_BIND."
                )
    for name, service in spread(model).items():
        restart = service.get("deploy", {}).get("restart_policy", {})
        if restart.get("condition", "any") != "any" or restart.get("max_attempts"):
            yield f"Swarm must restart {name} however it ends. Remove its restart_policy."
    if model["services"]["apache"].get("healthcheck"):
        yield "apache needs its name to start, which Swarm holds back for a healthcheck. Remove it."
    for name, service in pools(model).items():
        for mount in service.get("volumes", ()):
            if mount["type"] == "volume" and "source" not in mount:
                yield f"{mount['target']} of {name} would go with each task. Name that volume."
    if nodes == 1:
        return
    environment = model["services"]["init"]["environment"]
    if environment["WEBAPPS"].strip():
        yield "WEBAPPS is a folder of one node. Unset it, and bake the WAR into an image."
    for name, service in pools(model).items():
        for mount in local_mounts(model, service):
            if mount["target"] != "/data" or environment["DATA_DIRS"].strip():
                yield splits(name, mount)


def splits(service: str, mount: Json) -> str:
    return (
        f"Each node would have its own {mount['source']}, so the files that {service} keeps at "
        f"{mount['target']} would be split. Mount a shared volume there."
    )


def translate(model: Json, setting: Setting) -> Json:
    services = {name: _service(model, name, setting) for name in deployed(model)}
    mounted = {each["source"] for service in services.values() for each in _mounts(service)}
    secrets = (name for files in setting.secrets.values() for name in files.values())
    return {
        "version": "3.9",
        "services": services,
        "networks": model["networks"],
        "volumes": {name: each for name, each in model["volumes"].items() if name in mounted},
        "secrets": model.get("secrets", {}) | {name: {"external": True} for name in secrets},
        "configs": model.get("configs", {}),
    }


def _service(model: Json, name: str, setting: Setting) -> Json:
    typed = copy.deepcopy(model["services"][name])
    service = {key: each for key, each in typed.items() if key not in NOT_ON_SWARM and each}
    reader, runs_an_application = reader_of(model, typed), name in pools(model)
    if runs_an_application and setting.nodes > 1:
        # Without it the path is read-only, so a write fails and is not lost.
        local = local_mounts(model, typed)
        typed["volumes"] = [each for each in typed["volumes"] if each not in local]

    service["image"] = setting.images.get(typed["image"], typed["image"])
    service["labels"] = typed.get("labels", {}) | {SERVICE_LABEL: name}
    service["environment"] = _environment(model, name, setting.releases.get(reader or ""))
    service["volumes"] = list(_volumes(typed, has_secrets=reader is not None))
    service["ports"] = list(_ports(typed))
    service["secrets"] = typed.get("secrets", []) + [
        {"source": secret, "target": file}
        for file, secret in setting.secrets.get(reader or "", {}).items()
    ]
    service.pop("tmpfs", None)
    deploy = service["deploy"] = _deploy(name, runs_an_application, setting)
    for key, value in typed.get("deploy", {}).items():
        deploy[key] = deploy.get(key, {}) | value if isinstance(value, dict) else value
    for key, resource in (("mem_limit", "memory"), ("pids_limit", "pids")):
        if limit := service.pop(key, None):
            deploy.setdefault("resources", {}).setdefault("limits", {})[resource] = limit
    if stays_at_home(model, name, setting.nodes):
        deploy.setdefault("placement", {}).setdefault("constraints", []).append(at_home(model))
    return service


def _environment(model: Json, name: str, release: str | None) -> dict[str, str]:
    typed = model["services"][name].get("environment", {})
    # Swarm takes each value for a Go template.
    values = {k: v.replace("{{", '{{"{{"}}') for k, v in typed.items() if v is not None}
    if name in ("sidecar", "dashboard"):
        values["SWARM_STACK"] = model["name"]
    elif name == "apache":
        values["STATUS_HOST"] = "{{.Task.Name}}." + model["networks"]["control"]["name"]
    elif name in pools(model):
        values["WORKER_NAME"] = "{{.Service.Name}}.{{.Task.Slot}}"
        values["RELEASE"] = release or DEMO
    return values


def _volumes(service: Json, has_secrets: bool) -> Iterator[Json]:
    for mount in service.get("volumes", ()):
        if not (has_secrets and mount["target"] in ("/run/secrets", "/webapps")):
            yield {key: each for key, each in mount.items() if key != "bind"}
    for entry in service.get("tmpfs", ()):
        path, _, options = entry.partition(":")
        # Swarm mounts every tmpfs noexec. A volume without a name also goes with its task.
        yield {"type": "volume" if "exec" in options.split(",") else "tmpfs", "target": path}


def _ports(service: Json) -> Iterator[Json]:
    """The routing mesh would hide the client's address, which the quarantine and the log need."""
    for port in service.get("ports", ()):
        if port.get("host_ip", "") in ANY_ADDRESS:
            published = {"published": int(port["published"])} if "published" in port else {}
            yield {
                "mode": "host",
                "target": port["target"],
                "protocol": port["protocol"],
            } | published


def _deploy(name: str, runs_an_application: bool, setting: Setting) -> Json:
    if runs_an_application:
        # A worker that ends within `monitor` fails the update, even if a runaway was the cause.
        beside = {"order": "start-first", "monitor": "1s"}
        return {
            "endpoint_mode": "dnsrr",
            "restart_policy": {"delay": "0s"},
            "update_config": beside | {"failure_action": "rollback"},
            "rollback_config": beside,
        }
    # Swarm takes an Apache for updated before it listens, and would stop the next one at once.
    in_turn = {"delay": "5s", "failure_action": "rollback"}
    own: Json = {
        "sidecar": {"mode": "global"},
        "apache": {"replicas": setting.ready_nodes, "update_config": in_turn},
    }
    return {"endpoint_mode": "dnsrr", "restart_policy": {"delay": "1s"}, **own.get(name, {})}
