from collections.abc import Iterator

from jetty_watchdog.commands.output import say, say_json, say_table
from jetty_watchdog.common import formatting
from jetty_watchdog.common.config import Site
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.types import Json
from jetty_watchdog.db import queries

MOST_CAUSES = 50
MOST_RECENT = 10


def incidents(number: int | None, as_json: bool) -> None:
    """List the causes by frequency, or show one incident in full."""
    with queries.read(Site.read().database) as records:
        if number is None:
            found = {"causes": records.causes(MOST_CAUSES), "recent": records.latest(MOST_RECENT)}
        elif incident := records.incident(number):
            found = incident
        else:
            raise SetupError(f"There is no incident {number}. See: jetty-watchdog incidents")
    if as_json:
        say_json(found)
    elif number is None:
        _list(**found)
    else:
        say(*report(found))


def _list(causes: list[Json], recent: list[Json]) -> None:
    if not recent:
        say("There has been no incident.")
        return
    say_table(
        ["COUNT", "LOST", "LATEST", "POOL", "KIND", "PLACE"],
        (
            [c["incidents"], c["lost"], c["latest"], c["pool"], c["kind"], c["place"] or None]
            for c in causes
        ),
    )
    say()
    say_table(
        ["ID", "WHEN", "WORKER", "WHAT"],
        (
            [i["id"], formatting.moment(i["occurred_at"]), i["worker"], formatting.headline(i)]
            for i in recent
        ),
    )


def report(incident: Json) -> Iterator[str]:
    """Plain text, to paste into a bug report."""
    overrun, diagnosis = incident["overrun"] or {}, incident["diagnosis"]
    yield f"Incident {incident['id']}: {formatting.headline(incident)}"
    yield ""
    for label, value in formatting.facts(incident):
        yield f"{label + ':':<12} {value}"
    if diagnosis:
        yield from _section("Diagnosis", [*diagnosis["details"]])
        marked = (
            f"{'>>' if frame == diagnosis['place'] else '  '} at {frame}"
            for frame in diagnosis["stack"]
        )
        yield from _section("The runaway's stack", [*marked])
    scene = overrun.get("scene") or {}
    for thread in scene.get("threads", ())[1:]:
        frames = [f"   at {frame}" for frame in thread["stack"]]
        yield from _section(f'The stack of "{thread["name"]}"', frames)
    events = [f"{offset:+8.3f}s  {event}" for offset, event in incident["timeline"] or ()]
    yield from _section("Timeline", events)
    yield from _section("All threads, shortly before", scene.get("dump", "").splitlines())
    output = (incident["log"] or "").splitlines()
    yield from _section("The application's own output", [f"| {line}" for line in output])
    if incident["trimmed"]:
        yield from ("", "Its log and thread dump have made room for newer ones.")


def _section(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield from ("", f"{title}:", *(f"  {line}" for line in lines))
