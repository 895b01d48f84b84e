"""A worker's evidence against a runaway, and how it reads."""

from dataclasses import dataclass
from typing import Any, Self

PLATFORM = (
    *("java.", "javax.", "jakarta.", "jdk.", "sun.", "com.sun."),
    *("org.eclipse.jetty.", "org.apache.jasper.", "jettywatchdog.ajp.", "jettywatchdog.worker."),
)
LIBRARIES = (
    *("com.fasterxml.", "com.google.", "com.microsoft.", "com.mysql.", "com.zaxxer.", "io.netty."),
    *("kotlin.", "okhttp3.", "okio.", "oracle.", "org.apache.", "org.hibernate.", "org.mariadb."),
    *("org.postgresql.", "org.springframework.", "scala."),
)
COMPILED_JSP = "org.apache.jsp."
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
        """The application's innermost frame, or failing that a library's."""
        frames = [frame for frame in self.stack if not frame.startswith(PLATFORM)]
        own = [f for f in frames if f.startswith(COMPILED_JSP) or not f.startswith(LIBRARIES)]
        return next(iter(own or frames), None)

    @property
    def activity(self) -> str:
        if self.state == "BLOCKED":
            return "waiting for a lock"
        if self.state != "RUNNABLE":
            return "waiting"
        # To Java, a thread that is blocked in a socket call is runnable.
        on_network = self.stack and self.stack[0].startswith(NETWORK)
        return "waiting on the network" if on_network else "busy"

    @property
    def waits_for_outside(self) -> bool:
        """A loop or a monitor is the JVM's own affair. Other waits may be for something shared."""
        return self.activity in ("waiting", "waiting on the network")

    @property
    def place(self) -> str:
        return self.culprit or next(iter(self.stack), "an unknown place")

    def __str__(self) -> str:
        return f"{self.request} ran past its {self.limit:g}s limit, {self.activity} at {self.place}"
