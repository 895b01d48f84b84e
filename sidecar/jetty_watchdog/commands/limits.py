from dataclasses import asdict

from jetty_watchdog.commands.output import say, say_json, say_table
from jetty_watchdog.common import rpc
from jetty_watchdog.common.config import Site
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.db import queries
from jetty_watchdog.pool.limits import MARGIN, PageTiming, propose
from jetty_watchdog.releases import unpacking
from jetty_watchdog.releases.links import ReleaseLinks
from jetty_watchdog.reporting.status import Status


def limits(pool: str, as_json: bool) -> None:
    """Propose REQUEST_TIME_LIMIT and TIME_LIMITS from the request times of the last 30 days."""
    site = Site.read()
    chosen = site.pool(pool)
    name = chosen.name
    rules = [rule for p in rpc.ask("status", Status).pools if p.name == name for rule in p.rules]
    with queries.read(site.database) as records:
        timings = [
            PageTiming(r["method"], r["pattern"], r["requests"], r["longest"])
            for r in records.timings(name)
        ]
    if not timings:
        raise SetupError("No request has taken 100 ms yet. Run this after real traffic.")
    context_paths = unpacking.context_paths(ReleaseLinks(chosen).folder / "current")
    proposal = propose(timings, rules, chosen.path, context_paths)
    if as_json:
        say_json(asdict(proposal))
        return
    say_table(
        ["PAGE", "REQUESTS OVER 100 MS", "LONGEST", "NEEDS"],
        ([p.rule, p.requests, f"{p.longest:.1f}s", p.needs] for p in proposal.evidence),
    )
    say(
        "",
        f"Each page gets at least {MARGIN} times its longest run. A slow page that nobody has "
        "asked for yet would overrun.",
        *(line for warning in proposal.warnings for line in ("", warning)),
        "",
        f"REQUEST_TIME_LIMIT={proposal.request_time_limit}",
        f"TIME_LIMITS={proposal.time_limits}",
    )
