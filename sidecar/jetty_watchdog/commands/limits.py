from collections.abc import Sequence
from dataclasses import asdict, dataclass

from jetty_watchdog.commands.output import say, say_json, say_table
from jetty_watchdog.common import rpc
from jetty_watchdog.common.config import Site
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.types import Json
from jetty_watchdog.db import queries

MARGIN = 3
MOST_NEW_RULES = 12
STEPS = {
    f"{count}{unit}": count * seconds
    for unit, seconds, counts in (
        ("s", 1, (3, 5, 10, 15, 20, 30, 45)),
        ("m", 60, (1, 2, 3, 5, 10, 15, 30)),
        ("h", 3600, (1, 2, 4, 8, 24)),
    )
    for count in counts
}


@dataclass(frozen=True)
class Page:
    rule: str  # Like `GET /reports/*`.
    requests: int
    longest: float
    needs: str


@dataclass(frozen=True)
class Proposal:
    request_time_limit: str
    time_limits: str
    evidence: list[Page]


def propose(timings: Sequence[Json], rules: Sequence[str]) -> Proposal:
    """The tightest usual limit that needs few exceptions. Today's rules stay unless outdated."""
    pages: dict[str, Page] = {}
    for row in sorted(timings, key=lambda row: -row["longest"]):
        rule = f"{'GET' if row['method'] == 'HEAD' else row['method']} {row['pattern']}"
        needs = next((step for step in STEPS if STEPS[step] >= MARGIN * row["longest"]), "24h")
        pages.setdefault(rule, Page(rule, row["requests"], round(row["longest"], 3), needs))
    evidence = list(pages.values())
    usual = evidence[MOST_NEW_RULES].needs if len(evidence) > MOST_NEW_RULES else next(iter(STEPS))
    limits = dict(rule.rsplit("=", 1) for rule in rules if "=" in rule)
    limits |= {page.rule: page.needs for page in evidence if STEPS[page.needs] > STEPS[usual]}
    line = ", ".join(f"{rule}={limit}" for rule, limit in limits.items())
    return Proposal(usual, line, evidence[: 2 * MOST_NEW_RULES])


def limits(pool: str, as_json: bool) -> None:
    """Propose REQUEST_TIME_LIMIT and TIME_LIMITS from the request times of the last 30 days."""
    site = Site.read()
    name = site.pool(pool).name
    [overview] = (each for each in rpc.ask("status")["pools"] if each["name"] == name)
    with queries.read(site.database) as records:
        timings = records.timings(name)
    if not timings:
        raise SetupError("No request has taken 100 ms yet. Run this after real traffic.")
    proposal = propose(timings, overview["rules"])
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
        "",
        f"REQUEST_TIME_LIMIT={proposal.request_time_limit}",
        f"TIME_LIMITS={proposal.time_limits}",
    )
