"""A model of Docker's API, and of the JVMs in its containers."""

import functools
import itertools
from dataclasses import dataclass

import docker.errors

from harness.values import QUIET
from jetty_watchdog.evidence.messages import Phase, Report
from jetty_watchdog.orchestrators.compose.clone import MARK, REPLACES_LABEL

SERVICE = {"com.docker.compose.service": "jetty"}
RESTARTED = {"Name": "unless-stopped"}
GRACE = 120


@dataclass(eq=False)
class Box:
    """A container, and the truth about the process in it."""

    id: str
    docker_name: str
    labels: dict
    env: list
    restart_policy: dict
    state: str = "created"
    status: int = 0
    address: str | None = None
    run: str | None = None
    version: str | None = None
    phase: Phase = Phase.STARTING
    overrun: object = None
    worn: str = ""
    silence: int = 0
    heard: bool = False
    sigterms: int = 0

    @property
    def name(self):
        return self.docker_name.removesuffix(MARK)

    @property
    def marked(self):
        return self.docker_name.endswith(MARK)

    @property
    def replaces(self):
        return self.labels.get(REPLACES_LABEL)

    def does(self, phase):
        return self.state == "running" and self.phase is phase and not self.silence

    def report(self):
        """A frozen JVM cannot say that it was told to drain."""
        phase = Phase.READY if self.silence and self.phase is Phase.DRAINING else self.phase
        said = {"worn": self.worn, "version": self.version, "overrun": self.overrun}
        return Report(self.id, self.run, phase, **QUIET | said | {"overruns": bool(self.overrun)})


def call(method):
    """Anything can happen before a call, and it can fail before or after it has taken effect."""

    @functools.wraps(method)
    def may_fail(self, *arguments, **options):
        fault = self.world.threads.give_way()
        result = None if fault == "refused" else method(self, *arguments, **options)
        if fault:
            raise docker.errors.APIError(fault)
        return result

    return may_fail


class Docker:
    def __init__(self, world, addresses):
        self.world = world
        self.boxes = []
        self._addresses = [f"ip{n:02}" for n in range(addresses)]
        self._numbers = itertools.count()

    def find(self, container):
        for box in self.boxes:
            if box.id == container:
                return box
        raise docker.errors.NotFound("no such container")

    def add(self, name, labels=SERVICE, env=(), restart_policy=RESTARTED):
        if any(box.docker_name == name for box in self.boxes):
            raise docker.errors.APIError("the name is in use")
        self.boxes.append(Box(f"id{next(self._numbers)}", name, labels, [*env], restart_policy))
        return self.boxes[-1]

    def _tell(self, action, box, **attributes):
        attributes |= {**SERVICE, "name": box.docker_name}
        self.world.sidecar.project.events.note(action, box.id, attributes, self.world.tick())

    def boot(self, box):
        taken = {other.address for other in self.boxes}
        free = [address for address in self._addresses if address not in taken]
        box.address = self.world.random.choice(free[:2])  # Docker reuses addresses eagerly.
        box.state, box.phase, box.run = "running", Phase.STARTING, f"run{next(self._numbers)}"
        box.version = self.world.links.resolve(dict(each.split("=") for each in box.env))
        box.overrun, box.worn, box.silence, box.sigterms, box.heard = None, "", 0, 0, False
        self._tell("start", box)

    def end(self, box, status):
        restarts = box.restart_policy == RESTARTED and not box.sigterms
        box.state, box.address, box.status = "restarting" if restarts else "exited", None, status
        self._tell("die", box, exitCode=status)

    def terminate(self, box):
        box.sigterms += 1
        if box.state in ("running", "paused"):
            box.state, box.phase = "running", Phase.DRAINING
            self._tell("kill", box, signal=15)
        elif box.state == "restarting":
            box.state = "exited"

    def advance(self, box):
        """What happens by itself."""
        if box.state == "restarting":
            self.boot(box)
        elif box.state != "running":
            return
        elif box.silence:
            box.silence += 7
            if box.sigterms and box.silence > GRACE:
                self.end(box, 137)
        elif box.phase is Phase.DRAINING:
            if self.world.random.random() < 0.3:
                self.end(box, 0)
        elif not box.heard:
            box.heard = True
        elif box.version.startswith("broken"):
            self.end(box, 78)
        else:
            box.phase = Phase.READY

    # The API.

    @call
    def containers(self, **_):
        return [
            {
                "Id": box.id,
                "Names": [f"/{box.docker_name}"],
                "ImageID": "jetty",
                "State": box.state,
                "Labels": box.labels,
                "Mounts": (),
                "NetworkSettings": {"Networks": {"pool": {"IPAddress": box.address}}},
            }
            for box in self.boxes
        ]

    @call
    def inspect_container(self, container):
        box = self.find(container)
        return {
            "Id": box.id,
            "Name": f"/{box.docker_name}",
            "Created": "",
            "Image": "jetty",
            "Config": {"Image": "jetty", "Labels": box.labels, "Env": box.env},
            "HostConfig": {"NetworkMode": "pool", "RestartPolicy": box.restart_policy},
            "NetworkSettings": {"Networks": {"pool": {}}},
            "State": {"Status": box.state, "ExitCode": box.status, "OOMKilled": False},
        }

    def inspect_image(self, image):
        return {"Id": image}

    @call
    def logs(self, container, **_):
        if not self.world.keeps_logs:
            raise docker.errors.APIError("the logging driver does not support reading")
        return b"last words"

    @call
    def rename(self, container, name):
        (box := self.find(container)).docker_name = name
        self._tell("rename", box)

    @call
    def stop(self, container, timeout):
        self.terminate(box := self.find(container))
        if not timeout:
            self._kill(box)
        while box.state == "running" and box in self.boxes:
            self.world.draining.add(box)
            self.world.threads.give_way()
        self.world.draining.discard(box)

    @call
    def kill(self, container):
        self._kill(self.find(container))

    def _kill(self, box):
        if box.state == "running":
            box.sigterms += 1
            self._tell("kill", box, signal=9)
            self.end(box, 137)

    @call
    def create_container_from_config(self, config, name):
        policy = config["HostConfig"]["RestartPolicy"]
        return {"Id": self.add(name, config["Labels"], config["Env"], policy).id}

    @call
    def update_container(self, container, restart_policy):
        self.find(container).restart_policy = restart_policy

    @call
    def start(self, container):
        if (box := self.find(container)).state != "running":
            self.boot(box)

    @call
    def remove_container(self, container, **_):
        if (box := self.find(container)).state in ("running", "restarting", "paused"):
            raise docker.errors.APIError("it is running")
        self.boxes.remove(box)
