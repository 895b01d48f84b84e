"""Which requests go to which pool."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations

from jetty_watchdog.common.config import MAIN_POOL
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.common.settings import unquoted

MOST_POOLS = 8
PREFIX = "ROUTE_"
NAME = re.compile(r"[a-z][a-z0-9_-]{0,30}")
ROUTE = re.compile(
    r"(?:https?://)?(?P<host>localhost|[a-z0-9-]+(?:\.[a-z0-9-]+)+)?(?P<path>(?:/[\w~-][\w.~-]*)*)(?:/\*?)?",
    re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True)
class Route:
    host: str
    path: str

    def __str__(self) -> str:
        return self.host + self.path or "/"

    def contains(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self.path}/")


def of_pools(names: Iterable[str], environment: Mapping[str, str]) -> dict[str, Route]:
    """The most specific route first. A pool NAME has /NAME unless ROUTE_NAME says otherwise."""
    typed = {
        _setting(key[len(PREFIX) :]): unquoted(value)
        for key, value in environment.items()
        if key.upper().startswith(PREFIX)
    }
    routes = {}
    for name in names:
        if not NAME.fullmatch(name):
            raise SetupError(
                f"/secrets/{name} names no pool. Call the service and that folder the same, in at "
                "most 31 small letters, digits, - and _."
            )
        preset = "/" if name == MAIN_POOL else f"/{name}"
        routes[name] = _parse(_setting(name), typed.pop(_setting(name), "") or preset)
    for setting in typed:
        name = setting.removeprefix(PREFIX).lower()
        raise SetupError(
            f"{setting} is set, but there is no such pool. Add {name}-secrets:/secrets/{name} to "
            "the volumes of the init service."
        )
    if len(routes) > MOST_POOLS:
        raise SetupError(f"There are {len(routes)} pools. One project serves at most {MOST_POOLS}.")
    _refuse_overlaps(routes)
    return dict(sorted(routes.items(), key=lambda item: (not item[1].host, -len(item[1].path))))


def _setting(pool: str) -> str:
    return PREFIX + pool.upper().replace("-", "_")


def _parse(setting: str, text: str) -> Route:
    match = ROUTE.fullmatch(text)
    if not match:
        raise SetupError(
            f"{setting}={text} is not a route. Write one path like /blog, a host name like "
            "blog.example.com, or both like example.com/blog."
        )
    return Route((match["host"] or "").lower(), match["path"])


def _refuse_overlaps(routes: Mapping[str, Route]) -> None:
    """A route without a path takes what the others leave, so it overlaps only with its equal."""
    for (one, a), (other, b) in combinations(routes.items(), 2):
        nested = a.path and b.path and (a.contains(b.path) or b.contains(a.path))
        if a.host == b.host and (a.path == b.path or nested):
            raise SetupError(
                f"The routes of the pools {one} ({a}) and {other} ({b}) overlap. Change "
                f"{_setting(one)} or {_setting(other)}."
            )
