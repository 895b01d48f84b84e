"""From a runaway's deadline to its successor, on three workers."""

import re
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from pathlib import Path

from bench import chart, starts
from bench.clients import Bystanders, get, when
from bench.figures import Figures
from bench.swarm_peer import SwarmPeer
from harness.stack import run

SUCCESSOR = "To the successor's first answer, s"
SETTLE = 2  # For the worker that has just started.


class Product:
    def __init__(self, rig, limit):
        self.stack = rig.stack(REQUEST_TIME_LIMIT=limit)
        self.address = self.stack.host, self.stack.port

    def workers(self):
        return set(self.stack.workers())

    def await_whole(self):
        self.stack.wait_until_whole()

    def left_rotation_at(self):
        """On the wall clock."""
        log = self.stack.docker.logs(self.stack.name("sidecar"), timestamps=True, tail=9).decode()
        return datetime.fromisoformat(re.findall(r"(\S+) .* out of rotation", log)[-1]).timestamp()


def _jvms(workers):
    listed = (run("docker", "top", worker, "-eo", "pid,comm").stdout for worker in workers)
    return [Path("/proc", re.search(r"(\d+) +java", each)[1], "exe") for each in listed]


def one_replacement(contender, limit, longest):
    contender.await_whole()
    before = contender.workers()
    jvms, address = _jvms(before), contender.address

    def is_answered_by_a_successor():
        return get(address, "/do/work")[1] not in {None, *before}

    with Bystanders(address, longest) as load, ThreadPoolExecutor() as threads:
        time.sleep(SETTLE + longest / 2)
        deadline, on_the_wall = time.monotonic() + limit, time.time() + limit
        # A new query each time, for the quarantine's sake.
        runaway = threads.submit(
            lambda: (get(address, f"/do/loop?{uuid.uuid4().hex}")[0], time.monotonic())
        )
        gone = when(lambda: not all(jvm.exists() for jvm in jvms))
        successor = when(is_answered_by_a_successor, pause=0.04)
        status, answered = runaway.result()
    measures = {SUCCESSOR: successor - deadline}
    measures["To the runaway's process gone, s"] = gone - deadline
    if status == 504:
        measures["To the 504, ms"] = 1000 * (answered - deadline)
    if isinstance(contender, Product):
        measures["To out of rotation, ms"] = 1000 * (contender.left_rotation_at() - on_the_wall)
    if longest:
        delays = sorted(o.delay for o in load.outcomes if o.ended > deadline and not o.lost)
        measures["Bystanders' p99 delay, ms"] = 1000 * delays[int(0.99 * len(delays))]
        measures["Bystanders lost"] = sum(outcome.lost for outcome in load.outcomes)
    return measures


def _compare(rig, limit, longest, grace, rounds):
    """One contender exists at a time, because idle health checks alone take a fifth of a core."""
    contenders = {
        "jetty-watchdog": partial(Product, rig, limit),
        "Swarm, immediate kill": partial(SwarmPeer, rig, limit, 0),
        **({f"Swarm, {grace}s of grace": partial(SwarmPeer, rig, limit, grace)} if grace else {}),
    }
    figures = Figures()
    for turn in filter(None, (rounds // 2, rounds - rounds // 2)):
        for name, make in contenders.items():
            with rig.ends:
                contender = make()
                for _ in range(turn):
                    figures.add(name, one_replacement(contender, limit, longest))
                    if isinstance(contender, Product) and longest < 1:
                        figures.add("The floor", {SUCCESSOR: _floor(rig, contender, longest)})
    figures.show()
    return figures


def _floor(rig, product, longest):
    time.sleep(SETTLE)
    with Bystanders(product.address, longest):
        return starts.of_a_worker(rig, product.stack, "/do/work")


def short_bystanders(rig):
    figures = _compare(rig, limit=2, longest=0.7, grace=1, rounds=rig.rounds)
    if rig.chart:
        title = "From the deadline to the successor's first answer: median and range"
        rig.chart.write_text(chart.bars(title, figures.summary(SUCCESSOR)))


def no_bystanders(rig):
    _compare(rig, limit=2, longest=0, grace=0, rounds=rig.rounds)


def long_bystanders(rig):
    _compare(rig, limit=10, longest=8, grace=8, rounds=(rig.rounds + 1) // 2)


def default_timings(rig):
    figures = Figures()
    figures.add("Swarm, default timings", one_replacement(SwarmPeer(rig, 2, None), 2, 0.7))
    figures.show()


def hundred_replacements(rig):
    """Each runaway begins as the worker before it ends, so the pool is hardly ever whole."""
    stack = Product(rig, limit=2).stack
    with Bystanders((stack.host, stack.port), 0.7) as load:
        for done in range(100):
            healthy = [
                w for w in stack.ask("status")["pools"][0]["workers"] if w["state"] == "serving"
            ]
            stack.overrun(healthy[0]["id"])
            when(lambda least=done: stack.log().count(" replaced in ") >= least)
        when(lambda: stack.log().count(" replaced in ") >= 100)
    lost = sum(outcome.lost for outcome in load.outcomes)
    replaced = stack.log().count(" replaced in ")
    print(f"{replaced} replacements, {len(load.outcomes)} bystanders, {lost} lost")
