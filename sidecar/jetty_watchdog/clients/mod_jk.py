"""Talks to mod_jk, through its status worker and the file that Apache starts from."""

import threading
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

import requests

from jetty_watchdog.common.config import Pool
from jetty_watchdog.common.files import write_whole
from jetty_watchdog.pool.model import Container, Slot

STATUS_URL = "http://{}:8081/status"
PATIENCE = 1, 3  # To connect, and for the answer.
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
        self._password = password
        self._http = self._session()
        self._apaches: Collection[str] = ()
        self._hung: set[str] = set()

    def _session(self) -> requests.Session:
        session = requests.Session()
        session.auth = ("sidecar", self._password)
        session.trust_env = False  # Docker can put a proxy into every container's environment.
        return session

    def slots(self, pool: Pool, apaches: Collection[str]) -> tuple[Slot, ...]:
        """Those of each Apache that answers. Raises if none does."""
        self._apaches = apaches
        slots: list[Slot] = []
        failure = BalancerError("none is running")
        for apache in apaches:
            try:
                slots += parse_slots(self._call(apache, pool, "show"), apache)
            except BalancerError as error:
                failure = error
        if not slots:
            raise failure
        return tuple(slots)

    def activate(self, pool: Pool, slot: Slot, worker: Container) -> None:
        # Separate calls, because an update that fails in part still applies the rest.
        call = partial(self._call, slot.apache, pool, sw=slot.name)
        if slot.address != worker.address:  # Even an unchanged address drops the connections.
            call("update", vahst=worker.address, vaprt=pool.port)
        call("reset")
        call("update", vwn=worker.id, vwa=ACTIVE)

    def deactivate(self, pool: Pool, slot: Slot) -> None:
        self._call(slot.apache, pool, "update", sw=slot.name, vwa=STOPPED)

    def _call(
        self, apache: str, pool: Pool, command: str, **arguments: str | int | None
    ) -> dict[str, str]:
        if apache in self._hung:
            raise BalancerError("it has timed out")
        query = {"cmd": command, "w": name_of(pool), "mime": "prop", **arguments}
        try:
            response = self._http.get(STATUS_URL.format(apache), params=query, timeout=PATIENCE)
            response.raise_for_status()
        except requests.RequestException as error:
            if isinstance(error, requests.Timeout):
                self._hung.add(apache)
                threading.Thread(target=self._await_answer, args=[apache], daemon=True).start()
            raise BalancerError(error) from error
        reply = parse_properties(response.content.decode("latin-1"))
        if reply.get("worker.result.type") != "OK":  # Errors come with status 200.
            raise BalancerError(reply.get("worker.result.message", "no result in the reply"))
        return reply

    def _await_answer(self, apache: str) -> None:
        """Aside from the passes, so that one that hangs delays only the first of them."""
        with self._session() as http:
            while apache in self._apaches:
                with suppress(requests.RequestException):
                    http.get(STATUS_URL.format(apache), params={"cmd": "version"}, timeout=PATIENCE)
                    break
                time.sleep(0.25)
        self._hung.discard(apache)


def parse_properties(text: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in text.splitlines())


def parse_slots(reply: dict[str, str], apache: str) -> tuple[Slot, ...]:
    def slot(prefix: str) -> Slot:
        return Slot(
            name=prefix.removeprefix("worker."),
            route=reply[f"{prefix}.route"],
            address=reply[f"{prefix}.host"] if reply[f"{prefix}.port"] != "0" else None,
            active=reply[f"{prefix}.activation"] == "ACT",
            failed=reply[f"{prefix}.state"].startswith("ERR"),
            connections=int(reply[f"{prefix}.connected"]),
            apache=apache,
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
