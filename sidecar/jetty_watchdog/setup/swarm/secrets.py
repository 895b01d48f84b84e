"""A stack's secrets: one Swarm secret for each file that `init` would put into a volume.

Secrets cannot change, so each is named after its content. One more, the vault, holds all that was
generated, so that any manager can deploy again and no user is logged out.
"""

import hashlib
import json
import shutil
import tempfile
from pathlib import Path

import docker

from jetty_watchdog.common.config import Site
from jetty_watchdog.common.types import Json
from jetty_watchdog.orchestrators.swarm import node
from jetty_watchdog.setup import secrets, volumes
from jetty_watchdog.setup.swarm import jobs

LABEL = "jetty-watchdog.stack"  # Not the stack's own label, or `docker stack rm` would take them.


class StackSecrets:
    def __init__(self, api: docker.APIClient, stack: str, image: str) -> None:
        self._api = api
        self._stack = stack
        self._stored = {s["Spec"]["Name"]: s for s in api.secrets({"label": f"{LABEL}={stack}"})}
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            # These have content if the project has run here under Compose.
            shutil.copytree(volumes.FOLDER, folder, dirs_exist_ok=True)
            earlier = self._latest(image)
            volumes.write(
                {folder / at: v for at, v in earlier.items() if (folder / at).parent.is_dir()}
            )
            secrets.kept(folder / "sidecar" / node.SECRET)
            self.site: Site = volumes.plan(folder)
            volumes.write(volumes.files(self.site, folder))
            files = {str(file.relative_to(folder)): file.read_text() for file in folder.glob("*/*")}
        self._files = dict(sorted(files.items()))
        self._whole = json.dumps(earlier | files, sort_keys=True)  # A removed pool may return.

    def _latest(self, image: str) -> dict[str, str]:
        vaults = [s for name, s in self._stored.items() if name.startswith(f"{self._stack}_vault_")]
        latest = max(vaults, key=lambda secret: secret["Version"]["Index"], default=None)
        return dict(json.loads(jobs.read_secret(self._api, image, latest))) if latest else {}

    def store(self, services: list[Json]) -> dict[str, dict[str, str]]:
        """Returns the secrets' names by reader and file. It keeps those that `services` name."""
        names: dict[str, dict[str, str]] = {}
        wanted = {self._create("vault", self._whole)}
        for path, text in self._files.items():
            reader, file = path.split("/")
            name = names.setdefault(reader, {})[file] = self._create(file, text, reader)
            wanted.add(name)
        in_use = json.dumps(services)  # With the specifications that a rollback goes back to.
        for name in self._stored.keys() - wanted:
            if name not in in_use:
                self._api.remove_secret(name)
        return names

    def _create(self, file: str, text: str, reader: str = "") -> str:
        digest = hashlib.sha256(f"{reader}\0{text}".encode()).hexdigest()
        name = f"{self._stack}_{file[:12].rstrip('.-')}_{digest[:12]}"
        if name not in self._stored:
            self._api.create_secret(name, text.encode(), {LABEL: self._stack})
        return name
