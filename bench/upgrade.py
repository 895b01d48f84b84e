"""How long the site is away when every image changes: with ./upgrade, and with Compose alone."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

from bench.clients import Bystanders, get
from bench.figures import Figures
from harness.stack import Stack
from harness.stamped import StampedImages

PARTS = {"apache": "apache", "db": "db", "jetty": "jetty", "sidecar": "sidecar", "init": "sidecar"}
LONGEST_BYSTANDER = 5


def _longest_gap(address, work):
    """Between two answers to a client that asks every 10 ms."""
    answered = [time.monotonic()]
    with ThreadPoolExecutor() as threads, Bystanders(address, LONGEST_BYSTANDER):
        working = threads.submit(work)
        while not working.done():
            if get(address, "/do/work", timeout=30)[0] == 200:
                answered.append(time.monotonic())
            time.sleep(0.01)
        working.result()
        answered.append(time.monotonic())
    return max(later - earlier for earlier, later in pairwise(answered))


def run(rig):
    stack, figures = Stack(rig.folder, WEBAPPS=rig.shop), Figures()
    images = StampedImages(stack, rig.folder / "images", **PARTS)
    rig.ends.callback(images.remove)
    rig.ends.callback(stack.destroy)
    images.build("first")
    stack.up()
    for number in range(rig.rounds):
        for contender, upgrade in {
            "./upgrade": stack.upgrade,
            "docker compose up": stack.up,
        }.items():
            images.build(f"{contender} {number}")
            gap = _longest_gap((stack.host, stack.port), upgrade)
            figures.add(contender, {"Longest time without an answer, s": gap})
    figures.show()
