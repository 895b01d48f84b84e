"""The commands that ask the acting sidecar."""

import time

from jetty_watchdog.commands.output import Exit, say, say_json, say_table
from jetty_watchdog.common import formatting, hints, rpc
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.types import Json

POLL = 0.2
PAUSED = "Replacements are paused. Run: jetty-watchdog resume"


def status(as_json: bool) -> Exit:
    """Show each pool's workers, and what the sidecar waits for. Exits with 1 if one is short."""
    overview = rpc.ask("status")
    if as_json:
        say_json(overview)
    else:
        for index, pool in enumerate(overview["pools"]):
            if index:
                say()
            _show(pool)
        if overview["paused"]:
            say("", PAUSED)
    return Exit.WELL if all(pool["whole"] for pool in overview["pools"]) else Exit.NOT_WELL


def _show(pool: Json) -> None:
    say(f"{pool['name']} at {pool['route']}: {pool['serving']} of {pool['size']} serving")
    say_table(
        ["WORKER", "STATE", "AGE", "IN FLIGHT", "SERVED", "VERSION"],
        (
            [
                w["name"],
                w["state"],
                formatting.span(w["age"]),
                w["requests"],
                w["served"],
                w["version"],
            ]
            for w in pool["workers"]
        ),
    )
    for reason in pool["waiting"]:
        say(f"Waiting: {reason}")
    if (size := pool["size_after_up"]) is not None:
        say(f"Note: the next `up` makes the size {size}. To keep this one, set POOL_SIZE.")


def replace(worker: str, as_json: bool) -> Exit:
    """Have a worker drained and replaced, and follow that until its successor serves."""
    began = time.monotonic()
    pool, victim = _find(worker)
    name, told = victim["name"], set()
    if not victim["run"] or victim["state"] in ("stopped", "on trial"):
        raise SetupError(f"{name} is {victim['state']}, so there is nothing to replace.")
    rpc.ask("replace", run=victim["run"])
    while True:
        [pool] = (each for each in rpc.ask("status")["pools"] if each["name"] == pool["name"])
        holders = [each for each in pool["workers"] if each["name"] == name]
        if new := [w for w in holders if w["state"] == "serving" and w["run"] != victim["run"]]:
            break
        if all(each["state"] == "stopped" for each in holders):
            raise SetupError(f"{name} was stopped or removed, so it gets no successor.")
        for line in (line for line in pool["waiting"] if line.startswith(f"{name} ")):
            if "Docker will restart it" in line:
                raise SetupError(f"The new {name} fails to start. See: {hints.logs()}")
            if line not in told and not as_json:
                say(line)
            told.add(line)
        time.sleep(POLL)
    seconds = round(time.monotonic() - began, 1)
    if as_json:
        say_json({"worker": name, "old": victim["id"], "new": new[0]["id"], "seconds": seconds})
    else:
        say(f"{name} replaced in {seconds}s ({pool['serving']} of {pool['size']} serving)")
    return Exit.WELL


def _find(typed: str) -> tuple[Json, Json]:
    """By its name, with or without the project's in front, or by its id."""
    overview = rpc.ask("status")
    workers = [(pool, worker) for pool in overview["pools"] for worker in pool["workers"]]
    wanted = typed.strip().lower()
    names = wanted, *(overview["project"] + joint + wanted for joint in "-_")
    for pool, worker in workers:
        if worker["name"] in names or worker["id"] == wanted[:12]:
            return pool, worker
    known = ", ".join(worker["name"] for _, worker in workers)
    raise SetupError(f"There is no worker {typed}. The workers are: {known or 'none'}.")


def pause(as_json: bool) -> None:
    """Begin no replacement until `resume`. Dead workers serve on, and runaways get their 504."""
    rpc.ask("pause")
    say_json({"paused": True}) if as_json else say(PAUSED)


def resume(as_json: bool) -> None:
    """End a pause."""
    rpc.ask("resume")
    say_json({"paused": False}) if as_json else say("Replacements go on.")


def quarantine(action: str, entry: str | None, as_json: bool) -> None:
    """List the requests that are refused, or release one or all of them."""
    if action == "release":
        _release(entry, as_json)
        return
    pools = rpc.ask("status")["pools"]
    entries = [{"pool": pool["name"], **each} for pool in pools for each in pool["quarantine"]]
    if as_json:
        say_json(entries)
    elif entries:
        say_table(
            ["ID", "POOL", "OVERRUNS", "NEXT TRIAL IN", "REQUEST"],
            (
                [e["id"], e["pool"], e["overruns"], f"{e['trial_in']}s", e["request"]]
                for e in entries
            ),
        )
    else:
        say("No request is in quarantine.")


def _release(entry: str | None, as_json: bool) -> None:
    wanted = (entry or "").strip().lower()
    if not wanted:
        raise SetupError("Name an ID from `jetty-watchdog quarantine`, or write: release all")
    released = rpc.ask("release", prefix="" if wanted == "all" else wanted)
    if not released and wanted != "all":
        raise SetupError(f"{entry} is not in quarantine. See: jetty-watchdog quarantine")
    if as_json:
        say_json({"released": released})
    else:
        say(*[f"Released {each}" for each in released] or ["No request is in quarantine."])
