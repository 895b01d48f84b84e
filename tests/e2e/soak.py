"""`make soak`: seeded random faults under load, with every request accounted for.

SOAK_REPLACEMENTS (300) and SOAK_SEED (1) change the run.
"""

import os
import random
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.load import Load

REPLACEMENTS = int(os.environ.get("SOAK_REPLACEMENTS", 300))
SIZE = 4
RUNAWAYS = ["loop", "sleep", "deadlock", "socket", "async", "counted"]


class Faults:
    """Each causes its fault, and returns the workers that must be replaced for it."""

    def __init__(self, stack, load, chance):
        self.stack, self.load, self.chance = stack, load, chance

    def some(self, count):
        return self.chance.sample(sorted(self.stack.workers(), key=self.stack.workers().get), count)

    def runaways(self):
        victims = self.some(self.chance.randint(2, SIZE - 1))
        with ThreadPoolExecutor() as threads:
            list(threads.map(self.stack.overrun, victims, self.chance.choices(RUNAWAYS, k=SIZE)))
        return victims

    def flags(self):
        victims = self.some(self.chance.randint(1, SIZE))
        for name in [self.stack.workers()[victim] for victim in victims]:
            self.stack.flag(name)
        return victims

    def sidecar_killed(self):
        victims = self.runaways()
        time.sleep(self.chance.uniform(0, 1.5))
        self.stack.docker.kill(self.stack.name("sidecar"))
        self.stack.docker.start(self.stack.name("sidecar"))
        return victims

    def database_killed(self):
        self.stack.docker.kill(self.stack.name("db"))
        victims = self.runaways()
        self.stack.docker.start(self.stack.name("db"))
        self.stack.wait_for_database()
        return victims

    def crash(self):
        [victim] = self.some(1)
        self.load.expect_crash(victim)
        self.stack.signal(victim, "java", "KILL")
        return []

    def freeze(self):
        [victim] = self.some(1)
        self.load.expect_crash(victim)
        self.stack.signal(victim, "java", "STOP")
        return [victim]

    def rescale(self):
        self.stack.compose("scale", f"jetty={SIZE - 1}")
        self.stack.compose("scale", f"jetty={SIZE}")
        return []


WEIGHTS = {
    Faults.runaways: 30,
    Faults.flags: 50,
    Faults.sidecar_killed: 8,
    Faults.database_killed: 4,
    Faults.crash: 4,
    Faults.freeze: 1,
    Faults.rescale: 3,
}


def usage(stack):
    """What must stay flat."""
    found = Counter()
    for service in ("sidecar", "apache", "db"):
        for [process] in stack.docker.top(stack.name(service), "-o pid")["Processes"]:
            try:
                status = Path(f"/proc/{process}/status").read_text()
                found[f"{service} descriptors"] += len(os.listdir(f"/proc/{process}/fd"))  # noqa: PTH208
            except OSError:  # A health check has come and gone.
                continue
            fields = dict(line.split(":", 1) for line in status.splitlines())
            found[f"{service} threads"] += int(fields["Threads"])
            found[f"{service} MB"] += int(fields.get("RssAnon", "0").split()[0]) / 1024
    found["volumes"] = len(stack.docker.volumes()["Volumes"])
    found["containers"] = len(stack.containers())
    show = (
        "from jetty_watchdog.clients import mod_jk; from jetty_watchdog.common import config;"
        "site = config.Site.read();"
        "slots = mod_jk.Balancer(site.balancer).slots(site.pools[0], ['balancer']);"
        "print(sum(bool(slot.address) for slot in slots))"
    )
    found["slots ever used"] = int(
        stack.cli("exec", stack.name("sidecar"), "python", "-c", show).stdout
    )
    return found


@pytest.mark.slow
@pytest.mark.timeout(60 * REPLACEMENTS)
def test_soak(new_stack, shop):
    chance = random.Random(int(os.environ.get("SOAK_SEED", 1)))
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=SIZE, REQUEST_TIME_LIMIT=3)
    stack.up()
    replaced, caused, samples = 0, Counter(), []

    with Load(stack, seconds=60 * REPLACEMENTS) as load:
        faults = Faults(stack, load, chance)
        while replaced < REPLACEMENTS:
            # One sidecar lives through the last two thirds, or a leak in it would not show.
            early = replaced < REPLACEMENTS / 3
            possible = {f: w for f, w in WEIGHTS.items() if early or f is not Faults.sidecar_killed}
            [fault] = chance.choices(list(possible), list(possible.values()))
            before = stack.workers()
            victims = fault(faults)
            after = stack.wait_until_whole(SIZE, without=victims)
            if fault is not Faults.rescale:
                assert before.keys() - after.keys() == set(victims)
            replaced += len(victims)
            caused[fault.__name__] += 1
            if not early and caused.total() % 3 == 0:
                samples.append(usage(stack))
            print(
                f"{replaced} replacements, {len(load.sent)} requests, {fault.__name__}", flush=True
            )

    print(f"\n{dict(caused)}\n{len(load.sent)} requests, {len(load.failures)} lost in crashes")
    third = max(1, len(samples) // 3)
    growth = {
        key: [
            statistics.median(each[key] for each in part)
            for part in (samples[:third], samples[-third:])
        ]
        for key in samples[0]
    }
    for key, (first, last) in growth.items():
        print(f"{key:22} {first:7.1f} -> {last:7.1f}")
    assert {key for key, (first, last) in growth.items() if last > 1.1 * first + 3} == set()
    assert int(stack.sql("select count(*) from incidents")) >= replaced
