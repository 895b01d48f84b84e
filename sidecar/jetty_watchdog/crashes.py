"""Says why a worker that Docker keeps restarting ends, once for each reason."""

from loguru import logger

from jetty_watchdog.engine import ERRORS, Ending, Engine
from jetty_watchdog.model import Snapshot

CANNOT_START = 78  # The worker's own status for that, which follows a line with this prefix.
PREFIX = "jetty-watchdog: "
JVM_REFUSALS = (
    "Error: Could not create the Java Virtual Machine",
    "Error occurred during initialization of",
    "Error: Could not find or load main class",
)


def explain(ending: Ending) -> str:
    lines = ending.log.splitlines()
    last_words = [line.removeprefix(PREFIX) for line in lines if line.startswith(PREFIX)]
    if ending.status == CANNOT_START and last_words:
        return f"cannot start: {last_words[-1]}"
    # The log spans all runs, and each of these failures takes up to three lines.
    tail = lines[-3:]
    if ending.status == 1 and any(line.startswith(JVM_REFUSALS) for line in tail):
        said = "; ".join(dict.fromkeys(line for line in tail if "A fatal exception" not in line))
        return f"cannot start Java. Correct JAVA_OPTIONS or WORKER_MEMORY. Java said: {said}"
    return f"exited with status {ending.status}, and Docker is restarting it"


class Crashes:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._asked: set[str] = set()
        self._told: set[str] = set()

    def report(self, snapshot: Snapshot) -> None:
        restarting = [w for w in snapshot.workers if w.container.state == "restarting"]
        for worker in restarting:
            if worker.id in self._asked:
                continue
            try:
                reason = explain(self._engine.ending(worker.container))
            except ERRORS:
                continue
            if reason not in self._told:
                self._told.add(reason)
                logger.error(f"{worker.name} {reason}")
        self._asked = {worker.id for worker in restarting}
        if snapshot.whole:
            self._told.clear()
