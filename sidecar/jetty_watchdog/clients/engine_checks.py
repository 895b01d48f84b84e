"""Why a container cannot use the engine, in words that name the cure."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from jetty_watchdog.common import hints
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.types import Json

UNMAPPED = 65534  # How an owner from outside a user namespace appears in it.


def refuse_unsafe(version: Json) -> None:
    """Podman lists HOSTNAME among a container's settings, and its kill events name no signal."""
    if any("Podman" in part["Name"] for part in version.get("Components", ())):
        raise SetupError(
            "This engine is Podman, on which a new worker would take its predecessor's identity. "
            "Run the project on Docker Engine, and set DOCKER_SOCKET to that engine's socket."
        )


@dataclass(frozen=True)
class Access:
    """What the kernel weighs when this process opens the socket."""

    user: int
    uid_map: str
    label: str  # The process's, from a security module.
    owner: tuple[int, int] | None  # The socket's user and group. SELinux may hide them.

    @classmethod
    def read(cls, socket: Path) -> "Access":
        uid_map, label, owner = "", "", None
        with suppress(OSError):
            uid_map = Path("/proc/self/uid_map").read_text()
        with suppress(OSError):
            label = Path("/proc/self/attr/current").read_text()
        with suppress(OSError):
            status = socket.stat()
            owner = status.st_uid, status.st_gid
        return cls(os.getuid(), uid_map, label, owner)


def explain_denial(socket: Path) -> str:
    cause = cause_of_denial(Access.read(socket), on_swarm=bool(hints.stack()))
    return f"No permission to use the Docker socket {socket}{cause}"


def cause_of_denial(access: Access, on_swarm: bool) -> str:
    """The rest of a sentence, and the cure."""
    _, root_outside, length, *_ = access.uid_map.split() or ("0", "0", "0")
    user, group = access.owner or (access.user, None)
    if root_outside != "0" and user == UNMAPPED:
        if length == "1":  # A rootless engine maps root alone, to its own user.
            return (
                ", which is not this rootless engine's own. Set DOCKER_SOCKET to the docker.sock "
                "in $XDG_RUNTIME_DIR."
            )
        return ", because the engine runs with userns-remap. " + (
            "Swarm can exempt no service from that, so turn it off on this node."
            if on_swarm
            else "Add examples/userns-remap.yml as an override file."
        )
    if ":container_t:" in access.label and user == access.user:
        return ", because SELinux confines this container. " + (
            "Swarm can exempt no service from that, so allow it in this node's policy, or run its "
            "engine without `selinux-enabled`."
            if on_swarm
            else "Give it `label=disable` in `security_opt`."
        )
    if user == access.user:
        return ", although this user owns it. See the host's audit log for what forbids it."
    return (
        f", which belongs to user {user} and group {group}. Run the sidecar as that user, or give "
        "it that group with `group_add`."
    )
