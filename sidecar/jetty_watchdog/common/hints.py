"""The commands that messages name, which differ between Compose and Swarm."""

from jetty_watchdog.common import settings


def stack() -> str:
    """Its name on Swarm, and empty under Compose."""
    return settings.text("SWARM_STACK")


def logs(service: str = "sidecar") -> str:
    return (
        f"docker service logs {stack()}_{service}" if stack() else f"docker compose logs {service}"
    )


def restart(service: str) -> str:
    if stack():
        return f"docker service update --force {stack()}_{service}"
    return f"docker compose restart {service}"


def start(service: str) -> str:
    if stack():
        return f"see why in: docker service ps --no-trunc {stack()}_{service}"
    return f"docker compose start {service}"


def up() -> str:
    return f"make swarm-up STACK={stack()}" if stack() else "docker compose up -d"


def in_the_sidecar() -> str:
    if stack():
        return f"docker exec $(docker ps -qf name=^{stack()}_sidecar)"
    return "docker compose exec sidecar"
