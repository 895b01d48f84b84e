"""Proposes a pool's limits from its request times. The worker applies them: see Limits.java."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote

MARGIN = 3
MOST_NEW_RULES = 12
ENOUGH_REQUESTS = 1000
OFF = "off"
STEPS = (
    *(f"{count}s" for count in (3, 5, 10, 15, 20, 30, 45)),
    *(f"{count}m" for count in (1, 2, 3, 5, 10, 15, 30)),
    *(f"{count}h" for count in (1, 2, 4, 8, 24)),
)
SIGNS_OF_RULES_AND_DOTENV = re.compile(r"""[\s%,;=$#"'\\]""")


@dataclass(frozen=True)
class PageTiming:
    """The requests of one method and page that took 100 ms or more."""

    method: str
    pattern: str
    count: int
    longest: float


@dataclass(frozen=True)
class Rule:
    method: str  # Empty for any.
    pattern: str  # Decoded.
    limit: str

    @classmethod
    def parse(cls, reported: str) -> Self:
        """As a worker reports it, like `POST /import=1m30s`."""
        page, _, limit = reported.rpartition("=")
        method, _, pattern = ("", "", page) if page.startswith(("/", "*")) else page.partition(" ")
        return cls(method, pattern, limit)

    def __str__(self) -> str:
        return f"{self.method} {_typed(self.pattern)}={self.limit}".lstrip()

    def covers(self, timing: PageTiming) -> bool:
        as_get = "GET" if timing.method == "HEAD" else timing.method
        if self.method not in ("", timing.method, as_get):
            return False
        if self.pattern.startswith("*"):
            return timing.pattern.endswith(self.pattern[1:])
        if self.pattern.endswith("*"):
            return f"{timing.pattern}/".startswith(self.pattern[:-1])
        return timing.pattern == self.pattern

    @property
    def precedence(self) -> tuple[float, bool]:
        if self.pattern == "/*":
            return 0, bool(self.method)
        if self.pattern.startswith("*"):
            return 1, bool(self.method)
        return len(self.pattern) if self.pattern.endswith("*") else math.inf, bool(self.method)


@dataclass(frozen=True)
class Page:
    rule: str  # Like `/reports/*`, for every method.
    requests: int
    longest: float
    needs: str


@dataclass(frozen=True)
class Proposal:
    request_time_limit: str
    time_limits: str
    evidence: list[Page]
    warnings: list[str]


def propose(
    timings: Sequence[PageTiming],
    reported_rules: Iterable[str],
    route: str,
    context_paths: Collection[str] | None,
) -> Proposal:
    """The tightest usual limit that needs few exceptions. Today's rules stay unless outdated.

    `route` is the pool's path. `context_paths` is None where they are not known.
    """
    rules = [Rule.parse(rule) for rule in reported_rules if "=" in rule]
    by_pattern: dict[str, list[PageTiming]] = {}
    for timing in sorted(timings, key=lambda timing: -timing.longest):
        if _limit_of(timing, rules) != OFF:  # It was timed before it got that rule.
            by_pattern.setdefault(timing.pattern, []).append(timing)
    pages = {pattern: _page(pattern, timed) for pattern, timed in by_pattern.items()}
    too_wide = [pattern for pattern in pages if _is_too_wide(pattern, route, context_paths)]
    named = {pattern: page for pattern, page in pages.items() if pattern not in too_wide}
    ordinary = list(named.values())[MOST_NEW_RULES:]
    usual = ordinary[0].needs if ordinary else STEPS[0]

    def is_cut_short(pattern: str) -> bool:
        limits = (_limit_of(timing, rules) or usual for timing in by_pattern[pattern])
        return min(map(_seconds, limits)) < _seconds(pages[pattern].needs)

    # Short patterns first, since a new rule for a folder also applies to the pages in it.
    for pattern in sorted(named, key=lambda pattern: Rule("", pattern, "").precedence):
        needs = named[pattern].needs
        if _seconds(needs) > _seconds(usual) or is_cut_short(pattern):
            rules = [rule for rule in rules if not _is_outdated(rule, by_pattern[pattern])]
            rules.append(Rule("", pattern, needs))

    warnings = [_no_rule_for(pages[pattern]) for pattern in too_wide if is_cut_short(pattern)]
    if (requests := sum(timing.count for timing in timings)) < ENOUGH_REQUESTS:
        warnings.append(
            f"The sample is too small to rely on: {requests} of the {ENOUGH_REQUESTS:,} requests "
            "over 100 ms that it takes. Keep today's limits, and ask again after more traffic."
        )
    evidence = list(pages.values())[: 2 * MOST_NEW_RULES]
    return Proposal(usual, ", ".join(map(str, rules)), evidence, warnings)


def _page(pattern: str, timings: Sequence[PageTiming]) -> Page:
    longest = max(timing.longest for timing in timings)
    needs = next((step for step in STEPS if _seconds(step) >= MARGIN * longest), STEPS[-1])
    return Page(_typed(pattern), sum(timing.count for timing in timings), round(longest, 3), needs)


def _is_too_wide(pattern: str, route: str, context_paths: Collection[str] | None) -> bool:
    """Whether it covers the whole of the site, the pool or an application."""
    if not pattern.endswith("/*"):
        return False
    if context_paths is None and pattern.count("/") == 2:  # Any /NAME may be an application.
        return True
    return any(f"{root}/".startswith(pattern[:-1]) for root in (route, *(context_paths or ())))


def _is_outdated(rule: Rule, timings: Iterable[PageTiming]) -> bool:
    return any(rule.pattern == timing.pattern and rule.covers(timing) for timing in timings)


def _limit_of(timing: PageTiming, rules: Iterable[Rule]) -> str | None:
    covering = [rule for rule in rules if rule.covers(timing)]
    return max(covering, key=lambda rule: rule.precedence).limit if covering else None


def _no_rule_for(page: Page) -> str:
    return (
        f"A page in {page.rule} took {page.longest:.1f}s and needs {page.needs}. No rule is "
        f"proposed, because {page.rule} may be a whole application. Find the page in Apache's log "
        "and add a rule for it, or it may overrun."
    )


def _seconds(limit: str) -> float:
    if limit == OFF:
        return math.inf
    units = {"h": 3600, "m": 60, "s": 1}
    return sum(float(n) * units[unit] for n, unit in re.findall(r"(\d+(?:\.\d+)?)([hms])", limit))


def _typed(pattern: str) -> str:
    return SIGNS_OF_RULES_AND_DOTENV.sub(lambda sign: quote(sign[0]), pattern)
