"""The commands that ask the acting sidecar."""

import time

from jetty_watchdog.commands.output import Exit, say, say_json, say_table
from jetty_watchdog.common import formatting, rpc
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.reporting.replace_progress import Replacement
from jetty_watchdog.reporting.status import PoolStatus, State, Status, WorkerStatus

PAUSED = "Replacements are paused. Run: jetty-watchdog resume"


def status(as_json: bool) -> Exit:
    """Show each pool's workers, and what the sidecar waits for. Exits with 1 if one is short."""
    found = rpc.ask("status", Status)
    if as_json:
        say_json(found)
    else:
        for index, pool in enumerate(found.pools):
            if index:
                say()
            _show(pool)
        if found.paused:
            say("", PAUSED)
    return Exit.WELL if all(pool.whole for pool in found.pools) else Exit.NOT_WELL


def _show(pool: PoolStatus) -> None:
    say(f"{pool.name} at {pool.route}: {pool.serving} of {pool.size} serving")
    say_table(
        ["WORKER", "STATE", "AGE", "IN FLIGHT", "SERVED", "VERSION"],
        (
            [w.name, w.state, formatting.span(w.age), w.requests, w.served, w.version]
            for w in pool.workers
        ),
    )
    for line in pool.waiting:
        say(f"Waiting: {line}")
    if (size := pool.size_after_up) is not None:
        say(f"Note: the next `up` makes the size {size}. To keep this one, set POOL_SIZE.")


def replace(worker: str, as_json: bool) -> None:
    """Have a worker drained and replaced, and follow that until its successor serves."""
    began = time.monotonic()
    pool, old = _find(worker)
    if not old.run or old.state in (State.STOPPED, State.ON_TRIAL):
        raise SetupError(f"{old.name} is {old.state}, so there is nothing to replace.")
    named = {"pool": pool.name, "container": old.id, "name": old.name, "run": old.run}
    told: set[str] = set()
    for progress in rpc.follow("replace", Replacement, **named):
        if progress.successor:
            break
        for line in progress.waiting:
            if line not in told and not as_json:
                say(line)
        told.update(progress.waiting)
    seconds = round(time.monotonic() - began, 1)
    if as_json:
        say_json({"worker": old.name, "old": old.id, "new": progress.successor, "seconds": seconds})
    else:
        say(f"{old.name} replaced in {seconds}s ({progress.serving} of {progress.size} serving)")


def _find(typed: str) -> tuple[PoolStatus, WorkerStatus]:
    """By its name, with or without the project's in front, or by its id."""
    found = rpc.ask("status", Status)
    workers = [(pool, worker) for pool in found.pools for worker in pool.workers]
    wanted = typed.strip().lower()
    names = wanted, *(found.project + joint + wanted for joint in "-_")
    for pool, worker in workers:
        if worker.name in names or worker.id == wanted[:12]:
            return pool, worker
    known = ", ".join(worker.name for _, worker in workers)
    raise SetupError(f"There is no worker {typed}. The workers are: {known or 'none'}.")


def pause(as_json: bool) -> None:
    """Begin no replacement until `resume`. Dead workers serve on, and runaways get their 504."""
    rpc.tell("pause")
    say_json({"paused": True}) if as_json else say(PAUSED)


def resume(as_json: bool) -> None:
    """End a pause."""
    rpc.tell("resume")
    say_json({"paused": False}) if as_json else say("Replacements go on.")


def quarantine(action: str, entry: str | None, as_json: bool) -> None:
    """List the requests that are refused, or release one or all of them."""
    if action == "release":
        _release(entry, as_json)
        return
    pools = rpc.ask("status", Status).pools
    entries = [(pool.name, each) for pool in pools for each in pool.quarantine]
    if as_json:
        say_json([{"pool": pool, **vars(each)} for pool, each in entries])
    elif entries:
        say_table(
            ["ID", "POOL", "OVERRUNS", "NEXT TRIAL IN", "REQUEST"],
            ([e.id, pool, e.overruns, f"{e.trial_in}s", e.request] for pool, e in entries),
        )
    else:
        say("No request is in quarantine.")


def _release(entry: str | None, as_json: bool) -> None:
    wanted = (entry or "").strip().lower()
    if not wanted:
        raise SetupError("Name an ID from `jetty-watchdog quarantine`, or write: release all")
    released = rpc.ask("release", list[str], prefix="" if wanted == "all" else wanted)
    if not released and wanted != "all":
        raise SetupError(f"{entry} is not in quarantine. See: jetty-watchdog quarantine")
    if as_json:
        say_json({"released": released})
    else:
        say(*[f"Released {each}" for each in released] or ["No request is in quarantine."])
