import socket
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from jetty_watchdog.clients import docker
from jetty_watchdog.clients.mod_jk import Balancer, BalancerError
from jetty_watchdog.commands import host_checks
from jetty_watchdog.commands.output import Exit, say, say_json, say_table
from jetty_watchdog.common import hints, rpc
from jetty_watchdog.common.config import Pool, Site
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.db import queries
from jetty_watchdog.orchestrators.choice import find_orchestrator
from jetty_watchdog.orchestrators.interface import Listing
from jetty_watchdog.pool.model import Container, Slot, fault_of
from jetty_watchdog.reporting.status import State, Status

CPING, CPONG = b"\x12\x34\x00\x01\x0a", b"AB\x00\x01\x09"


@dataclass(frozen=True)
class Finding:
    part: str
    finding: str
    fix: str | None = None  # None if all is well.


def doctor(as_json: bool) -> Exit:
    """Check the sidecar, the socket, the host, the database, the balancer and each worker."""
    findings = list(_examine(Site.read()))
    if as_json:
        say_json([{**asdict(each), "ok": not each.fix} for each in findings])
    else:
        rows = (["FAIL" if each.fix else "ok", each.part, each.finding] for each in findings)
        say_table(["", "PART", "FINDING"], rows)
        for each in findings:
            if each.fix:
                say("", f"To fix {each.part}: {each.fix}")
    return Exit.NOT_WELL if any(each.fix for each in findings) else Exit.WELL


def _examine(site: Site) -> Iterator[Finding]:
    """It asks each part itself, so that it also works when the sidecar's loop does not."""
    dead: set[str] = set()
    try:
        status = rpc.ask("status", Status)
        dead = {w.id for pool in status.pools for w in pool.workers if w.state is State.DEAD}
        if status.paused:
            yield Finding("sidecar", "replacements are paused", "jetty-watchdog resume")
        else:
            yield Finding("sidecar", "its loop runs")
    except SetupError as error:
        yield Finding("sidecar", str(error), hints.restart("sidecar"))

    listing = Listing()
    try:
        orchestrator = find_orchestrator(wake=lambda: None)
        listing = orchestrator.list_workers(site.pools)
        yield Finding("socket", "Docker answers")
        if not listing.apaches:
            yield Finding("balancer", "no Apache is running", hints.start("apache"))
        results = host_checks.examine(site.pools, orchestrator.local_services())
        yield from (Finding("host", *each) for each in results)
    except (SetupError, *docker.ERRORS) as error:
        yield Finding("socket", str(error), f"check DOCKER_SOCKET, then: {hints.up()}")

    try:
        with queries.read(site.database) as records:
            records.status(Status)
        yield Finding("database", "it answers, and has its tables")
    except SetupError as error:
        yield Finding("database", str(error), f"{hints.start('db')}, or check DATABASE_URL")

    for pool in site.pools:
        slots: list[Slot] = []
        for apache in listing.apaches:
            try:
                own = Balancer(site.balancer).slots(pool, [apache])
            except BalancerError as error:
                yield Finding("balancer", f"Apache does not answer: {error}", hints.start("apache"))
                continue
            slots += own
            active = sum(slot.active for slot in own)
            fix = None if active else hints.up()
            yield Finding("balancer", f"{pool.name} has {active} of {len(own)} slots open", fix)
        for worker in (each for each in listing.containers if each.pool == pool.name):
            yield _examine_worker(worker, pool, slots, worker.id in dead, listing.containers)


def _examine_worker(
    worker: Container, pool: Pool, slots: Sequence[Slot], dead: bool, others: Sequence[Container]
) -> Finding:
    name = worker.name
    if fault := fault_of(worker, others):
        return Finding(name, fault, f"correct its service, then: {hints.up()}")
    if worker.marked or worker.is_unstarted_clone:
        return Finding(name, "it is being replaced")
    if worker.state == "restarting":
        return Finding(name, "it keeps ending", f"see why in: {hints.logs()}")
    if worker.state == "scheduled":
        return Finding(name, "it has not been started yet", hints.start(worker.pool))
    if worker.state != "running":
        verb = "unpause" if worker.state == "paused" else "start"
        return Finding(name, f"it is {worker.state}", f"docker {verb} {name}")
    try:
        with socket.create_connection((worker.address, pool.port), timeout=3) as connection:
            connection.sendall(CPING)
            if connection.recv(len(CPONG)) != CPONG:
                return Finding(name, "it is draining")
    except TimeoutError:
        return Finding(name, "it does not answer", f"jetty-watchdog replace {name}")
    except OSError:
        return Finding(name, "it has not started", f"wait, or see: {hints.logs(worker.pool)}")
    if dead:
        return Finding(name, "it is dead, and serves on", "see why in: jetty-watchdog status")
    own = worker.id, worker.address
    if slots and not any(slot.active and (slot.route, slot.address) == own for slot in slots):
        return Finding(name, "it answers, but gets no traffic", "see why in: jetty-watchdog status")
    return Finding(name, "it answers")
