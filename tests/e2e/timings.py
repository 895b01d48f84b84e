"""`make timings`: how long each step of a replacement takes, and what each container weighs."""

import statistics
import time
from contextlib import nullcontext

import pytest

from harness.load import Load

LIMIT = 2
ROUNDS = 7


def one_replacement(stack):
    """Seconds from the deadline, which is taken to be the limit after the request was sent."""
    before = stack.workers()
    victim = min(before, key=lambda worker: stack.docker.inspect_container(worker)["Created"])
    deadline = time.time() + LIMIT
    stack.overrun(victim)
    answered = time.time()
    while not (successor := stack.workers().keys() - before.keys()):
        assert time.time() < deadline + 60
        time.sleep(0.1)
    while stack.request("/do/work", on=min(successor)).worker not in successor:
        assert time.time() < deadline + 60
        time.sleep(0.05)
    served = time.time()
    filters = {"container": victim, "event": "die"}
    [died] = stack.docker.events(int(deadline), int(served) + 1, filters, decode=True)
    return [moment - deadline for moment in (answered, died["timeNano"] / 1e9, served)]


@pytest.mark.parametrize("loaded", [False, True], ids=["idle", "with bystanders"])
def test_timings(new_stack, shop, loaded):
    stack = new_stack(WEBAPPS=shop, REQUEST_TIME_LIMIT=LIMIT)
    stack.up()
    with Load(stack) if loaded else nullcontext():
        rounds = [one_replacement(stack) for _ in range(ROUNDS)]

    print()
    steps = ("the 504", "the old process gone", "the successor's first answer")
    for step, times in zip(steps, zip(*rounds, strict=True), strict=True):
        print(f"{step:30} {statistics.median(times):.3f} s ({min(times):.3f} to {max(times):.3f})")
    names = [stack.name(service) for service in ("apache", "jetty", "db", "sidecar")]
    print(stack.cli("stats", "--no-stream", "--format={{.Name}} {{.MemUsage}}", *names).stdout)
