"""How a worker's process ended, and what that means."""

import re
from dataclasses import dataclass

from jetty_watchdog.common.config import MAIN_POOL
from jetty_watchdog.pool.model import Cause

CANNOT_START = 78  # The worker's own status for that, which follows a line with this prefix.
PREFIX = "jetty-watchdog: "
OUT_OF_HEAP = "Terminating due to java.lang.OutOfMemoryError"
URL_VALUE = re.compile(r"([?&;][\w.%\[\]-]+=)[^\s&;?]+")
JETTYS_LINE = re.compile(r"(?m)^[\d-]{10} [\d:.]{12}:\w+ *:oej.*$")
JVM_REFUSALS = (
    "Error: Could not create the Java Virtual Machine",
    "Error occurred during initialization of",
    "Error: Could not find or load main class",
)


@dataclass(frozen=True)
class Ending:
    container: str
    name: str
    status: int
    log: str  # The last lines, which may span several runs.
    unasked: bool = False  # Nobody told it to stop, and Docker restarts it.
    by_operator: bool = False  # The operator told it to stop while the sidecar did.
    oom_killed: bool = False
    pool: str = MAIN_POOL
    node_lost: bool = False  # Then the status is not known.

    @property
    def is_clean(self) -> bool:
        """A draining worker exits with 0 only after it has finished every bystander."""
        return self.status == 0 and not self.node_lost

    @property
    def log_without_secrets(self) -> str:
        """Jetty logs the URL of a request that fails. The application's own lines stay whole."""
        return JETTYS_LINE.sub(lambda line: URL_VALUE.sub(r"\1…", line[0]), self.log)

    def as_crash(self) -> tuple[Cause, str]:
        """For a worker that was serving."""
        if self.node_lost:
            return Cause.NODE_LOST, "Swarm has lost touch with its node"
        if self.oom_killed:
            return Cause.OOM_KILLED, "the kernel killed it at its cap; raise WORKER_MEMORY"
        if self.status == 3 and OUT_OF_HEAP in self.log:
            said = self.log.rpartition(OUT_OF_HEAP)[2].partition("\n")[0].strip(": ")
            return Cause.OUT_OF_MEMORY, f"its JVM ran out of memory ({said})"
        if self.status > 128:
            return Cause.KILLED, f"its process was ended by signal {self.status - 128}"
        return Cause.EXITED, f"its JVM exited with status {self.status}, as on System.exit"

    def as_failed_start(self) -> str:
        lines = self.log.splitlines()
        last_words = [line.removeprefix(PREFIX) for line in lines if line.startswith(PREFIX)]
        if self.status == CANNOT_START and last_words:
            return last_words[-1]
        tail = lines[-3:]  # Each of Java's refusals takes up to three lines.
        if self.status == 1 and any(line.startswith(JVM_REFUSALS) for line in tail):
            said = sorted({line for line in tail if "A fatal exception" not in line})
            return f"Correct JAVA_OPTIONS or WORKER_MEMORY. Java said: {'; '.join(said)}"
        return f"{self.as_crash()[1]}. See the worker's log."
