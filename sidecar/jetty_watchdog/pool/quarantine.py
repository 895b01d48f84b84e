"""The pool's view of the quarantine, which the sidecar gathers from the workers and hands back."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from msgspec.structs import replace

from jetty_watchdog.evidence.messages import QuarantineEntry

# The sidecar keeps its own bounds, because it takes nothing from a JVM on trust.
MOST_ENTRIES = 256
FORGET_AFTER = 3600


@dataclass(frozen=True)
class Quarantined:
    entry: QuarantineEntry
    heard_at: float  # On the sidecar's monotonic clock.

    @property
    def due(self) -> float:
        return self.heard_at + self.entry.due_in

    def as_of(self, now: float) -> QuarantineEntry:
        return replace(self.entry, due_in=round(self.due - now, 3))

    def lifted(self, now: float) -> Self:
        """With a version above any that a worker may be giving it in the same moment."""
        version = (self.entry.version + (1 << 20)) % 2**63
        free = replace(self.entry, version=version, strikes=0, duration=0, due_in=0, retrying=False)
        return type(self)(free, now)


def merged(known: Iterable[Quarantined], now: float) -> frozenset[Quarantined]:
    """The highest version of each entry, and of equal ones the first."""
    newest: dict[str, Quarantined] = {}
    for each in known:
        key = each.entry.key
        if key not in newest or each.entry.version > newest[key].entry.version:
            newest[key] = each
    recent = [each for each in newest.values() if each.due > now - FORGET_AFTER]
    return frozenset(sorted(recent, key=lambda each: -each.due)[:MOST_ENTRIES])
