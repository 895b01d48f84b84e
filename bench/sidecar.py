"""What the sidecar costs while nothing happens, and how it reacts in a large pool."""

import time
from pathlib import Path

from bench.figures import Figures
from bench.recovery import Product

IDLE = 45


def _own_cpu(stack):
    """In seconds, without the processes of Docker's health check."""
    process = stack.docker.top(stack.name("sidecar"), "-eo pid,comm")["Processes"][1][0]
    fields = Path("/proc", process, "stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / 100


def run(rig):
    product, figures = Product(rig, limit=2), Figures()
    stack, name = product.stack, product.stack.name("sidecar")
    for size in (3, 30):
        stack.compose("scale", f"jetty={size}")
        # With 27 JVMs starting on few cores, even a healthy request could overrun.
        stack.wait_for_log(rf"\({size} of {size} serving\)", timeout=300)
        time.sleep(5)
        (cpu, memory), own = rig.usage(name), _own_cpu(stack)
        time.sleep(IDLE)
        idle = {
            "Idle, % of a core": 100 * (_own_cpu(stack) - own) / IDLE,
            "The same with its health check": 100 * (rig.usage(name)[0] - cpu) / IDLE,
            "Private memory, MiB": memory,
        }
        figures.add(f"{size} workers", idle)
        for _ in range(rig.rounds):
            victim = min(stack.workers())
            stack.request("/do/work", on=victim)
            stack.request("/do/work", on=victim)
            deadline = time.time() + 2
            stack.overrun(victim)
            time.sleep(0.5)  # A question to Docker just now would compete with the sidecar's.
            stack.wait_until_whole(size, without=[victim])
            reaction = 1000 * (product.left_rotation_at() - deadline)
            figures.add(f"{size} workers", {"Deadline to out of rotation, ms": reaction})
            began = time.monotonic()
            stack.workers()
            listing = 1000 * (time.monotonic() - began)
            figures.add(f"{size} workers", {"Docker's list of them, ms": listing})
    figures.show()
