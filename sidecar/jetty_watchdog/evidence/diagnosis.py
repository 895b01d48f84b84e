"""Says what kind of hang a runaway's samples show, and where in the application."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from msgspec import Meta

from jetty_watchdog.evidence import stacks
from jetty_watchdog.evidence.decoding import Text
from jetty_watchdog.evidence.stacks import Sample, Stack

SOCKET_CALLS = ("sun.nio.ch.Net.", "sun.nio.ch.SocketDispatcher.", "java.net.Inet")
NETWORK_CLIENTS = (
    *("java.net.", "jdk.internal.net.http.", "okhttp3.", "org.apache.hc.", "org.apache.http."),
    *("sun.net.", "sun.nio.ch.NioSocketImpl.", "sun.nio.ch.SocketChannelImpl."),
)
LOCKS = tuple(f"java.util.concurrent.locks.{name}" for name in ("Reentrant", "StampedLock"))
THRASHING = 0.5


class Kind(StrEnum):
    LOOP = "loop"
    DEADLOCK = "deadlock"
    LOCK = "lock"
    DATABASE = "database"
    NETWORK = "network"
    WAIT = "wait"
    MEMORY = "memory"


ACTIVITIES = {
    Kind.LOOP: "busy",
    Kind.DEADLOCK: "in a deadlock",
    Kind.LOCK: "waiting for a lock",
    Kind.DATABASE: "waiting on a database",
    Kind.NETWORK: "waiting on the network",
    Kind.WAIT: "waiting",
    Kind.MEMORY: "short of memory",
}


@dataclass(frozen=True)
class Thread:
    id: int
    name: Text
    lock: Text  # What it waits for, if anything.
    holder: int  # The id of the thread that has that, or -1.
    stack: Stack


@dataclass(frozen=True)
class ThreadDump:
    """The JVM shortly before the deadline."""

    cpu_share: float  # Of one core, for the runaway's thread.
    gc_share: float
    # The runaway's, the holder of its lock, and so on.
    threads: Annotated[tuple[Thread, ...], Meta(max_length=8)]
    dump: Annotated[str, Meta(max_length=110_000)] = ""  # Old incidents lose it.

    def __post_init__(self) -> None:
        """A share is the difference of two rough counters, so it can overshoot either way."""
        for share in ("cpu_share", "gc_share"):
            object.__setattr__(self, share, round(min(max(getattr(self, share), 0), 1), 3))


NO_DUMP = ThreadDump(cpu_share=0, gc_share=0, threads=())


@dataclass(frozen=True)
class Diagnosis:
    kind: Kind
    place: str  # The application's frame, if the stack has one.
    stack: Stack  # The one that it is taken from.
    details: tuple[str, ...] = ()

    @property
    def group(self) -> str:
        """Equal for incidents with one cause. A loop is caught on any of its lines."""
        return stacks.method(self.place) if self.kind is Kind.LOOP else self.place

    def __str__(self) -> str:
        return f"{ACTIVITIES[self.kind]} at {self.place}"


def diagnose(
    samples: Sequence[Sample], dump: ThreadDump | None, packages: Sequence[str]
) -> Diagnosis:
    """`samples` ends with the one at the deadline."""
    last, dump = samples[-1], dump or NO_DUMP
    waits = dump.threads
    if len(waits) > 1 and waits[0].stack[:5] == last.stack[:5]:
        circular = waits[-1].holder in {thread.id for thread in waits}
        kind = Kind.DEADLOCK if circular else Kind.LOCK
        return Diagnosis(
            kind, stacks.place(last.stack, packages), last.stack, _who(waits, packages)
        )

    was_on_cpu = dump.cpu_share > 0.05 or any(sample.on_cpu for sample in samples)
    kinds = [_kind(sample, was_on_cpu) for sample in samples]
    # The latest comes first, and so wins a tie.
    [(kind, _)] = Counter(reversed(kinds)).most_common(1)
    typical = [sample.stack for sample, its in zip(samples, kinds, strict=True) if its is kind]
    stack, place = typical[-1], stacks.place(typical[-1], packages)
    if dump.gc_share >= THRASHING:
        detail = f"Collecting garbage took {dump.gc_share:.0%} of the time. Raise WORKER_MEMORY."
        return Diagnosis(Kind.MEMORY, place, stack, (detail,))
    if kind is Kind.LOOP:
        # A loop is in the innermost method that was never seen to return.
        place = stacks.culprit(stacks.shared_part(typical), packages) or place
    details = [f"{len(typical)} of {len(samples)} samples found it so."]
    if dump.threads:
        details.append(f"Its thread used {dump.cpu_share:.0%} of a core.")
    return Diagnosis(kind, place, stack, tuple(details))


def _kind(sample: Sample, was_on_cpu: bool) -> Kind:
    if sample.state == "BLOCKED":
        return Kind.LOCK
    # To Java, a thread that is blocked in native code is runnable.
    in_a_socket = any(frame.startswith(SOCKET_CALLS) for frame in sample.stack[:1])
    if sample.state == "RUNNABLE" and was_on_cpu and not in_a_socket:
        return Kind.LOOP
    inner = []
    for frame in sample.stack:
        if not frame.startswith((*stacks.PLATFORM, *stacks.LIBRARIES)):
            break
        inner.append(frame)
    for kind, signs in (
        (Kind.DATABASE, stacks.DATABASE_CLIENTS),
        (Kind.NETWORK, (*SOCKET_CALLS, *NETWORK_CLIENTS)),
        (Kind.LOCK, LOCKS),
    ):
        if any(frame.startswith(signs) for frame in inner):
            return kind
    return Kind.WAIT


def _who(threads: Sequence[Thread], packages: Sequence[str]) -> tuple[str, ...]:
    names = {thread.id: thread.name for thread in threads}

    def line(thread: Thread) -> str:
        where = f'"{thread.name}" is at {stacks.place(thread.stack, packages)}'
        if thread.holder not in names:
            return f"{where}."
        return f'{where}, and waits for {thread.lock}, which "{names[thread.holder]}" holds.'

    return tuple(map(line, threads))
