"""A worker's evidence against a runaway, and how it reads."""

from dataclasses import dataclass
from typing import Any, Self

PLATFORM = (
    *("java.", "javax.", "jakarta.", "jdk.", "sun.", "com.sun."),
    *("org.eclipse.jetty.", "org.apache.jasper.", "jettywatchdog.ajp.", "jettywatchdog.worker."),
)
NETWORK = ("sun.nio.ch.Net.", "sun.nio.ch.SocketDispatcher.read", "java.net.Inet")


@dataclass(frozen=True)
class Overrun:
    request: str  # The worker has taken the query's values out.
    request_id: str
    limit: float  # Seconds.
    state: str  # Java's Thread.State.
    stack: tuple[str, ...]  # Innermost frame first.

    @classmethod
    def from_json(cls, data: Any) -> Self:
        """Raises ValueError for anything else: it comes from a JVM that runs foreign code."""
        try:
            return cls(
                request=str(data["request"]),
                request_id=str(data["request_id"]),
                limit=float(data["limit"]),
                state=str(data["state"]),
                stack=tuple(map(str, data["stack"])),
            )
        except (KeyError, TypeError, OverflowError) as error:
            raise ValueError(f"not an overrun: {error!r}") from error

    @property
    def culprit(self) -> str | None:
        """The innermost frame that is not the JDK's or Jetty's."""
        return next((frame for frame in self.stack if not frame.startswith(PLATFORM)), None)

    @property
    def activity(self) -> str:
        if self.state == "BLOCKED":
            return "waiting for a lock"
        if self.state != "RUNNABLE":
            return "waiting"
        # To Java, a thread that is blocked in a socket call is runnable.
        on_network = self.stack and self.stack[0].startswith(NETWORK)
        return "waiting on the network" if on_network else "busy"

    def __str__(self) -> str:
        text = f"{self.request} ran past its {self.limit:g}s limit"
        place = self.culprit or next(iter(self.stack), None)
        return f"{text}, {self.activity} at {place}" if place else text
