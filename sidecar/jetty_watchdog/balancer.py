"""Talks to mod_jk, through its status worker and the file that Apache starts from."""

import time
from collections.abc import Iterable
from pathlib import Path

import requests

from jetty_watchdog.files import write_whole
from jetty_watchdog.model import Container, Slot
from jetty_watchdog.site import Pool

STATUS_URL = "http://balancer:8081/status"
FOLDER = Path("/run/balancer")
ACTIVE, STOPPED = 0, 2


class BalancerError(Exception):
    pass


def name_of(pool: Pool) -> str:
    return f"pool-{pool.name}"


def file_of(pool: Pool) -> Path:
    return FOLDER / f"{name_of(pool)}.conf"


class Balancer:
    def __init__(self, password: str) -> None:
        self._hung_until = 0.0
        self._http = requests.Session()
        self._http.auth = ("sidecar", password)
        self._http.trust_env = False  # Docker can put a proxy into every container's environment.

    def slots(self, pool: Pool) -> tuple[Slot, ...]:
        return parse_slots(self._call(pool, "show"))

    def activate(self, pool: Pool, slot: Slot, worker: Container) -> None:
        # Separate calls, because an update that fails in part still applies the rest.
        if slot.address != worker.address:  # Even an unchanged address drops the connections.
            self._call(pool, "update", sw=slot.name, vahst=worker.address, vaprt=pool.port)
        self._call(pool, "reset", sw=slot.name)
        self._call(pool, "update", sw=slot.name, vwn=worker.id, vwa=ACTIVE)

    def deactivate(self, pool: Pool, slot: Slot) -> None:
        self._call(pool, "update", sw=slot.name, vwa=STOPPED)

    def _call(self, pool: Pool, command: str, **arguments: str | int | None) -> dict[str, str]:
        query = {"cmd": command, "w": name_of(pool), "mime": "prop", **arguments}
        if time.monotonic() < self._hung_until:  # One timeout in a pass, not one for each pool.
            raise BalancerError("it has just timed out")
        try:
            response = self._http.get(STATUS_URL, params=query, timeout=3)
            response.raise_for_status()
        except requests.RequestException as error:
            if isinstance(error, requests.Timeout):
                self._hung_until = time.monotonic() + 0.2
            raise BalancerError(error) from error
        reply = parse_properties(response.content.decode("latin-1"))
        if reply.get("worker.result.type") != "OK":  # Errors come with status 200.
            raise BalancerError(reply.get("worker.result.message", "no result in the reply"))
        return reply


def parse_properties(text: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in text.splitlines())


def parse_slots(reply: dict[str, str]) -> tuple[Slot, ...]:
    def slot(prefix: str) -> Slot:
        return Slot(
            name=prefix.removeprefix("worker."),
            route=reply[f"{prefix}.route"],
            address=reply[f"{prefix}.host"] if reply[f"{prefix}.port"] != "0" else None,
            active=reply[f"{prefix}.activation"] == "ACT",
            failed=reply[f"{prefix}.state"].startswith("ERR"),
            connections=int(reply[f"{prefix}.connected"]),
        )

    return tuple(
        slot(key.removesuffix(".activation")) for key in reply if key.endswith(".activation")
    )


def save(pool: Pool, slots: Iterable[Slot]) -> None:
    """The file is empty while no slot is active, which is how Apache knows to cap held requests."""
    text = "".join(
        f"JkWorkerProperty worker.{slot.name}.{key}={value}\n"
        for slot in slots
        if slot.active
        for key, value in (
            ("host", slot.address),
            ("port", pool.port),
            ("route", slot.route),
            ("activation", "A"),
        )
    )
    write_whole(file_of(pool), text)
