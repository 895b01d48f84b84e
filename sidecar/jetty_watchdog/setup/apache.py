"""The part of Apache's configuration that follows from the settings. Apache takes up a change."""

import base64
import hashlib
import ipaddress
from collections.abc import Iterator, Mapping, Sequence

from jetty_watchdog.clients import mod_jk
from jetty_watchdog.common import settings
from jetty_watchdog.common.config import Pool
from jetty_watchdog.common.errors import SetupError

SLOTS = 64
REQUESTS_AT_ONCE = 1024  # httpd.conf has some threads more, for the status worker and the 503s.
MOST_HELD = 256


def configuration(pools: Sequence[Pool], ajp_secrets: Mapping[str, str], proxies: str) -> str:
    share = REQUESTS_AT_ONCE // len(pools)
    lines = [line for pool in pools for line in _pool(pool, ajp_secrets[pool.name], share)]
    return "\n".join([*lines, *_trust(proxies), ""])


def _pool(pool: Pool, secret: str, share: int) -> Iterator[str]:
    name, file = mod_jk.name_of(pool), mod_jk.file_of(pool)
    yield f"JkWorkerProperty worker.list={name}"
    yield f"JkWorkerProperty worker.{name}.reference=worker.pool"
    yield f"JkWorkerProperty worker.{name}.secret={secret}"
    for number in range(1, SLOTS + 1):
        yield f"JkWorkerProperty worker.{name}.balance_workers=s{number}-{pool.name}"
        yield f"JkWorkerProperty worker.s{number}-{pool.name}.reference=worker.slot"
    yield f"IncludeOptional {file}"
    yield f'PoolRoute {name} "{pool.host}" "{pool.path}" {share} {min(share, MOST_HELD)} {file}'


def _trust(proxies: str) -> Iterator[str]:
    networks = list(map(_network, settings.items(proxies, r",;\s")))
    if networks:
        yield "RemoteIPHeader X-Forwarded-For"
    for network in networks:
        yield f"RemoteIPInternalProxy {network}"
        yield f"SetEnvIfExpr \"%{{CONN_REMOTE_ADDR}} -ipmatch '{network}'\" FROM_TRUSTED_PROXY"


def _network(text: str) -> str:
    try:
        network = ipaddress.ip_network(text, strict=False)
    except ValueError:
        network = None
    if not network or network.prefixlen == 0 or "%" in text:
        raise SetupError(
            f"In TRUSTED_PROXIES, {text} is not the address or network of a proxy. Write it like "
            "10.0.0.5 or 10.0.0.0/24."
        )
    return str(network)


def password_file(password: str) -> str:
    """Apache checks this on every call. With 256 random bits, a slow hash would add nothing."""
    digest = hashlib.sha1(password.encode()).digest()
    return f"sidecar:{{SHA}}{base64.b64encode(digest).decode()}\n"
