"""What `init` tells the sidecar about the project: its pools, its database and their secrets."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec

from jetty_watchdog.common.errors import SetupError

SECRETS = Path("/run/secrets")
FILE_NAME = "site.json"
MAIN_POOL = "jetty"


@dataclass(frozen=True)
class Login:
    role: str
    password: str


class Pool(msgspec.Struct, frozen=True):
    name: str  # That of its Compose service.
    host: str  # Empty for any.
    path: str  # Empty for the root, and else without a closing slash.
    port: int  # Its own, so that no request reaches another pool's worker on a reused address.
    folder: str = msgspec.field(name="shelf")  # Among the releases, which cannot be listed.
    probe: str
    login: Login
    size_at_up: int | None = None

    @property
    def route(self) -> str:
        return self.host + self.path or "/"

    def has_the_workers_of(self, other: Self) -> bool:
        return (self.port, self.folder, self.probe) == (other.port, other.folder, other.probe)


@dataclass(frozen=True)
class Site:
    pools: tuple[Pool, ...]
    database: str  # A connection string for libpq.
    balancer: str
    dashboard: Login

    def pool(self, name: str) -> Pool:
        for pool in self.pools:
            if pool.name == name.lower():
                return pool
        known = ", ".join(pool.name for pool in self.pools)
        raise SetupError(f"There is no pool {name}. The pools are: {known}.")

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()

    @classmethod
    def read(cls, folder: Path = SECRETS) -> Self:
        try:
            return msgspec.json.decode((folder / FILE_NAME).read_bytes(), type=cls)
        except OSError as error:
            raise SetupError(
                f"Cannot read {folder / FILE_NAME}: {error.strerror}. Mount the project's "
                f"sidecar-secrets volume at {folder}; `docker compose up` fills it."
            ) from error
