"""What a manager's lists of tasks and nodes mean. None of it does I/O."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from jetty_watchdog.common.types import Json
from jetty_watchdog.pool.exits import WorkerExit
from jetty_watchdog.pool.model import Container

STACK_LABEL = "com.docker.stack.namespace"
SERVICE_LABEL = "jetty-watchdog.service"  # A task has only the id of its service.

UP = ("starting", "running")  # A task is "starting" until its health check passes.
OVER = ("complete", "failed", "rejected", "shutdown", "orphaned", "remove")
WANTED = ("ready", "running")


@dataclass(frozen=True)
class Node:
    id: str
    name: str
    is_down: bool
    can_decide: bool  # It is a manager that the leader hears from.

    @classmethod
    def from_json(cls, data: Json) -> Self:
        is_down = data["Status"]["State"] == "down"
        reachable = (data.get("ManagerStatus") or {}).get("Reachability") == "reachable"
        return cls(
            data["ID"], data["Description"].get("Hostname", ""), is_down, reachable and not is_down
        )


@dataclass(frozen=True)
class Task:
    id: str
    service: str
    name: str  # Its successors have the same.
    created_at: str
    state: str
    wanted: bool  # Swarm will start another in its place, however it ends.
    node: Node | None
    container: str | None
    pool_address: str | None
    control_address: str | None
    volumes: frozenset[tuple[str, str]]
    grace: int
    exit_status: int
    error: str

    @classmethod
    def from_json(cls, data: Json, stack: str, nodes: Mapping[str, Node]) -> Self:
        spec, status = data["Spec"]["ContainerSpec"], data["Status"]
        process = status.get("ContainerStatus", {})
        service = spec.get("Labels", {}).get(SERVICE_LABEL, "")
        addresses = {
            each["Network"]["Spec"]["Name"]: each["Addresses"][0].partition("/")[0]
            for each in data.get("NetworksAttachments", ())
            if each.get("Addresses")
        }
        mounts = [(each["Target"], each.get("Source")) for each in spec.get("Mounts", ())]
        mounts += [(each["File"]["Name"], each["SecretName"]) for each in spec.get("Secrets", ())]
        paths = {"/data": "/data", "ajp": "/run/secrets"}
        return cls(
            id=data["ID"],
            service=service,
            name=f"{stack}_{service}.{data.get('Slot') or data.get('NodeID')}",
            created_at=data["CreatedAt"],
            state=status["State"],
            wanted=data["DesiredState"] in WANTED,
            node=nodes.get(data.get("NodeID", "")),
            container=process.get("ContainerID", "")[:12] or None,
            pool_address=addresses.get(f"{stack}_pool"),
            control_address=addresses.get(f"{stack}_control"),
            volumes=frozenset((paths[at], name) for at, name in mounts if at in paths and name),
            grace=spec.get("StopGracePeriod", 10**10) // 10**9,
            exit_status=process.get("ExitCode", 0),
            error=status.get("Err", ""),
        )

    @property
    def is_up(self) -> bool:
        return self.state in UP and self.container is not None and not self.is_over

    @property
    def is_over(self) -> bool:
        """A lost node reports no more, so its tasks keep the state that they had."""
        was_placed = self.state in UP
        return self.state in OVER or (self.node.is_down if self.node else was_placed)

    def as_container(self) -> Container:
        """One that is over and still wanted stands for the successor that Swarm is about to add."""
        is_stuck = self.state == "pending" and self.error
        return Container(
            id=self.container if self.container and self.is_up else self.id[:12],
            name=self.name,
            state="running" if self.is_up else "scheduled",
            address=self.pool_address if self.is_up else None,
            pool=self.service,
            volumes=self.volumes,
            self_replacing=self.wanted,
            terminated=not self.wanted,
            fault=f"Swarm finds {self.error}." if is_stuck else None,
        )

    def as_exit(self) -> WorkerExit:
        """What the manager knows of it. The log is on its node."""
        never_ran, is_lost = self.container is None, self.state not in OVER
        return WorkerExit(
            self.service,
            self.container or self.id[:12],
            self.name,
            self.exit_status,
            unasked=self.state != "shutdown" and not (never_ran and is_lost),
            lost="Swarm has lost touch with its node" if is_lost else None,
            refusal=self.error if never_ran else None,
        )

    def shares_a_node_with(self, other: Self) -> bool:
        """By id, since the two may be from listings between which the node has changed."""
        return bool(self.node and other.node and self.node.id == other.node.id)


def acting_sidecar(tasks: Iterable[Task]) -> Task | None:
    """The oldest on a manager. Every manager that can list tasks at all lists the same ones."""
    able = (t for t in tasks if t.service == "sidecar" and t.is_up and t.wanted)
    on_managers = (task for task in able if task.node and task.node.can_decide)
    return min(on_managers, key=lambda task: (task.created_at, task.id), default=None)
