"""Fills the secrets volumes. Each is a folder named after its reader, which is a part or a pool."""

import os
from pathlib import Path

from jetty_watchdog.common import config, settings
from jetty_watchdog.common.config import MAIN_POOL, Pool, Site
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.files import write_whole
from jetty_watchdog.setup import apache, database, routes, secrets

FOLDER = Path("/secrets")
PARTS = ("apache", "dashboard", "db", "sidecar")


def plan(volumes: Path = FOLDER) -> Site:
    """Checks the settings. It adds the secrets that are missing, and changes nothing that runs."""
    names = sorted(volume.name for volume in volumes.iterdir() if volume.name not in PARTS)
    pools: dict[str, Pool] = {}
    # Those that have a port come first, so that a new pool does not take it.
    for name, route in sorted(
        (routed := routes.of_pools(names, os.environ)).items(),
        key=lambda item: (not (volumes / item[0] / "port").exists(), item[0] != MAIN_POOL),
    ):
        folder = secrets.kept(volumes / name / "shelf", "pool-", 16)
        if twin := next((pool for pool in pools.values() if pool.folder == folder), None):
            raise SetupError(f"The pools {twin.name} and {name} need a secrets volume each.")
        size = settings.text("POOL_SIZE") if name == MAIN_POOL else ""
        pools[name] = Pool(
            name,
            route.host,
            route.path,
            port=secrets.port(volumes / name, {pool.port for pool in pools.values()}),
            folder=folder,
            probe=secrets.kept(volumes / name / "probe"),
            login=secrets.login(volumes / name),
            size_at_up=int(size) if size.isdigit() else None,
        )
    return Site(
        tuple(pools[name] for name in routed),
        database.for_libpq(_database(volumes)),
        balancer=secrets.kept(volumes / "sidecar/balancer"),
        dashboard=secrets.login(volumes / "dashboard"),
    )


def _database(volumes: Path) -> database.Address:
    return database.address(settings.text("DATABASE_URL"), secrets.kept(volumes / "db/db-sidecar"))


def files(project: Site, volumes: Path = FOLDER) -> dict[Path, str]:
    """What tells each service about the project."""
    address = _database(volumes)
    for pool in project.pools:
        for name in ("quarantine", "sessions"):
            secrets.kept(volumes / pool.name / name)
    ajp = {pool.name: secrets.kept(volumes / pool.name / "ajp") for pool in project.pools}
    proxies = settings.text("TRUSTED_PROXIES")
    return {
        **{volumes / pool.name / "db-url": database.for_jdbc(address) for pool in project.pools},
        volumes / "dashboard/database": database.for_libpq(address, project.dashboard),
        volumes / "apache/balancer.htpasswd": apache.password_file(project.balancer),
        volumes / "apache/pools.conf": apache.configuration(project.pools, ajp, proxies),
        volumes / "sidecar" / config.FILE_NAME: project.to_json(),
    }


def write(contents: dict[Path, str]) -> None:
    for path, text in contents.items():
        write_whole(path, text)
