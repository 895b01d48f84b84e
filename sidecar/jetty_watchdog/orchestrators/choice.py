"""The only way from the rest of the sidecar to one orchestrator or the other."""

from jetty_watchdog.common import hints
from jetty_watchdog.common.types import Wake
from jetty_watchdog.orchestrators.compose.engine import Engine
from jetty_watchdog.orchestrators.compose.project import Project
from jetty_watchdog.orchestrators.compose.threads import Threads
from jetty_watchdog.orchestrators.interface import Orchestrator
from jetty_watchdog.orchestrators.swarm.cluster import Cluster


def find_orchestrator(wake: Wake) -> Orchestrator:
    return Cluster(stack, wake) if (stack := hints.stack()) else Project(Engine(), Threads(wake))
