"""The product on a Swarm of three nodes: a replacement, the cost of a large pool, a lost node."""

import re
import time
from datetime import datetime

from bench.clients import when
from bench.figures import Figures
from harness.swarm import SwarmStack, own_swarm
from harness.wars import bake

IDLE = 20
IMAGE = "jetty-watchdog/bench-shop"


def _logged_at(stack, text):
    label = f"--filter=label=com.docker.swarm.service.name={stack.name('sidecar')}"
    logs = (
        node.docker("logs", "--timestamps", container).stdout
        for node in stack.nodes
        for container in node.docker("ps", "-q", label).stdout.split()
    )
    stamps = re.findall(rf"(\S+) .*{text}", "".join(logs))
    return max(datetime.fromisoformat(stamp).timestamp() for stamp in stamps)


def _idle(rig, stack):
    [container] = stack.containers("sidecar", [node := stack.acting_node()])
    api = SwarmStack(rig.folder, [node]).docker
    before, _ = rig.usage(container, api)
    time.sleep(IDLE)
    after, memory = rig.usage(container, api)
    return {"The acting sidecar, % of a core": 100 * (after - before) / IDLE, "Its MiB": memory}


def _replacement(stack, size):
    victim = min(stack.workers())
    stack.request("/do/work", on=victim)
    stack.forget_log()
    deadline = time.time() + 2
    stack.overrun(victim)
    time.sleep(0.5)  # A question to Docker just now would compete with the sidecar's.
    when(lambda: " replaced in " in stack.log(), pause=1)
    stack.wait_until_whole(size, without=[victim])
    return {
        "Deadline to out of rotation, ms": 1000 * (_logged_at(stack, "out of rotation") - deadline),
        "Deadline to a serving successor, s": _logged_at(stack, " replaced in ") - deadline,
    }


def _lost_node(stack):
    """The one with the acting sidecar, an Apache and a worker."""
    lost = stack.acting_node()
    stack.nodes = [node for node in stack.nodes if node is not lost]
    stack.use(stack.nodes[0])
    stack.forget_log()
    began = time.time()
    lost.unplug()
    when(lambda: "3 of 3 serving" in stack.log(), pause=1)
    return {
        "A lost node, to the next sidecar, s": _logged_at(stack, "Watching") - began,
        "The same, to its worker out of rotation, s": _logged_at(stack, "out of rotation") - began,
        "The same, to a whole pool, s": _logged_at(stack, "3 of 3 serving") - began,
    }


def run(rig):
    (context := rig.folder / "baked").mkdir()
    bake(rig.shop, context, "one", IMAGE)
    nodes = rig.ends.enter_context(own_swarm(3, [IMAGE]))
    stack = SwarmStack(
        rig.folder, nodes, override={"jetty": {"image": IMAGE}}, REQUEST_TIME_LIMIT=2
    )
    (shared := rig.folder / "shared").mkdir()
    stack.share_data(shared)
    stack.up()
    figures = Figures()
    for size in (3, 30):
        stack.service("scale", "--detach", f"{stack.name('jetty')}={size}")
        when(lambda n=size: f"({n} of {n} serving)" in stack.log(), pause=3)
        time.sleep(5)
        figures.add(f"{size} workers", _idle(rig, stack))
        for _ in range(rig.rounds):
            figures.add(f"{size} workers", _replacement(stack, size))
    stack.service("scale", "--detach", f"{stack.name('jetty')}=3")
    stack.wait_until_whole()
    figures.add("3 workers", _lost_node(stack))
    figures.show()
