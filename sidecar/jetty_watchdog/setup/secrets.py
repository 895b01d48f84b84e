"""Generates the secrets at first start, and gives each service only its own."""

import base64
import hashlib
import secrets
from pathlib import Path

from jetty_watchdog.errors import SetupError
from jetty_watchdog.files import write_whole

READERS = {
    "ajp": ("apache", "jetty"),
    "balancer": ("sidecar",),
    "db-sidecar": ("db", "sidecar"),
    "db-worker": ("db", "jetty"),
    "probe": ("jetty", "sidecar"),
    "quarantine": ("jetty",),
}
FOLDER = Path("/run/secrets")


def generate(volumes: Path) -> None:
    """`volumes` has one folder for each service. A secret that any of them still has is kept."""
    for name, readers in READERS.items():
        copies = [volumes / reader / name for reader in readers]
        kept = (copy.read_text() for copy in copies if copy.exists())
        secret = next(kept, None) or secrets.token_hex(32)
        for copy in copies:
            if not copy.exists():
                write_whole(copy, secret)

    # Apache checks this on every call. With 256 random bits, a slow hash would add nothing.
    digest = hashlib.sha1((volumes / "sidecar/balancer").read_bytes()).digest()
    entry = f"sidecar:{{SHA}}{base64.b64encode(digest).decode()}\n"
    write_whole(volumes / "apache/balancer.htpasswd", entry)


def read(name: str) -> str:
    path = FOLDER / name
    try:
        return path.read_text()
    except OSError as error:
        raise SetupError(
            f"Cannot read {path}: {error.strerror}. Mount the project's sidecar-secrets volume at "
            f"{path.parent}; `docker compose up` fills it."
        ) from error
