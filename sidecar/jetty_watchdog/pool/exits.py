"""How a worker's process ended, and what that means."""

import math
import re
from dataclasses import dataclass

from jetty_watchdog.evidence.messages import Phase, Report
from jetty_watchdog.pool.model import Death, Reason

CANNOT_START = 78  # The worker's own status for that, which follows a line with this prefix.
PREFIX = "jetty-watchdog: "
URL_VALUE = re.compile(r"([?&;][\w.%\[\]-]+=)[^\s&;?]+")
JETTYS_LINE = re.compile(r"(?m)^[\d-]{10} [\d:.]{12}:\w+ *:oej.*$")
# The JVM's statuses for these, 3 and 1, are also an application's. Only its output tells.
OUT_OF_HEAP = "Terminating due to java.lang.OutOfMemoryError"
JVM_REFUSALS = (
    "Error: Could not create the Java Virtual Machine",
    "Error occurred during initialization of",
    "Error: Could not find or load main class",
)


@dataclass(frozen=True)
class WorkerExit:
    pool: str
    container: str
    name: str
    status: int
    log: str = ""  # The last lines, which may span several runs.
    unasked: bool = False  # Nobody told it to stop, and Docker restarts it.
    by_operator: bool = False  # The operator told it to stop while the sidecar did.
    oom_killed: bool = False
    lost: str | None = None  # Why the orchestrator knows nothing more of it, not even its status.
    refusal: str | None = None  # Why the orchestrator could not start it.
    at: float = math.inf  # On the monotonic clock, if a later run may have begun since.
    report: Report | None = None  # The last one of the run that ended.

    @property
    def is_clean(self) -> bool:
        """A draining worker exits with 0 only after it has finished every bystander."""
        return self.status == 0 and not self.lost

    @property
    def is_crash(self) -> bool:
        had_started = self.report is not None and self.report.phase is not Phase.STARTING
        return self.unasked and (had_started or self.lost is not None)

    @property
    def is_failed_start(self) -> bool:
        return self.unasked and not self.is_crash

    @property
    def is_last_resort(self) -> bool:
        """The worker drained of its own accord, because no sidecar came."""
        report = self.report
        return bool(self.unasked and report and report.overrun and report.phase is Phase.DRAINING)

    @property
    def log_without_secrets(self) -> str:
        """Jetty logs the URL of a request that fails. The application's own lines stay whole."""
        return JETTYS_LINE.sub(lambda line: URL_VALUE.sub(r"\1…", line[0]), self.log)

    def as_crash(self) -> Death:
        run, overrun = (self.report.run, self.report.overrun) if self.report else (None, None)
        reason, summary = self._explanation()
        return Death(reason, run, summary, overrun)

    def _explanation(self) -> tuple[Reason, str]:
        if self.is_last_resort:
            return Reason.OVERRUN, "runaways held half of its threads"
        if self.lost:
            return Reason.NODE_LOST, self.lost
        if self.oom_killed:
            return Reason.OOM_KILLED, "the kernel killed it at its cap; raise WORKER_MEMORY"
        if self.status == 3 and OUT_OF_HEAP in self.log:
            said = self.log.rpartition(OUT_OF_HEAP)[2].partition("\n")[0].strip(": ")
            return Reason.OUT_OF_MEMORY, f"its JVM ran out of memory ({said})"
        if self.status > 128:
            return Reason.KILLED, f"its process was ended by signal {self.status - 128}"
        return Reason.EXITED, f"its JVM exited with status {self.status}, as on System.exit"

    def as_failed_start(self) -> str:
        if self.refusal:
            return self.refusal
        lines = self.log.splitlines()
        if self.status == CANNOT_START:
            last_words = [line.removeprefix(PREFIX) for line in lines if line.startswith(PREFIX)]
            return (last_words or lines or ["Its log does not say why."])[-1]
        tail = lines[-3:]  # Each of Java's refusals takes up to three lines.
        if self.status == 1 and any(line.startswith(JVM_REFUSALS) for line in tail):
            said = sorted({line for line in tail if "A fatal exception" not in line})
            return f"Correct JAVA_OPTIONS or WORKER_MEMORY. Java said: {'; '.join(said)}"
        return f"{self._explanation()[1]}. See the worker's log."
