"""The record of a deploy that is under way. Whoever finds it abandoned can finish from it."""

import json
from dataclasses import asdict, dataclass
from typing import Self

from jetty_watchdog.common.files import write_whole
from jetty_watchdog.releases.links import Shelf

FILE_NAME = "rollout.json"


@dataclass(frozen=True)
class Rollout:
    old: list[str]  # Workers by name, which a replacement keeps.
    new: list[str]
    release: str
    previous: str
    previous_container: str
    network: str  # Its id, which tells whether there has been a `down` since.
    accepted: bool = False  # Every new worker has started. Until then they get no traffic.

    def save(self, shelf: Shelf) -> None:
        write_whole(shelf.folder / FILE_NAME, json.dumps(asdict(self)))

    @classmethod
    def of(cls, shelf: Shelf) -> Self | None:
        try:
            return cls(**json.loads((shelf.folder / FILE_NAME).read_text()))
        except FileNotFoundError:
            return None

    @staticmethod
    def forget(shelf: Shelf) -> None:
        (shelf.folder / FILE_NAME).unlink()
