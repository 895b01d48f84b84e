"""Where the database is: the `db` service, or the operator's own at DATABASE_URL."""

from urllib.parse import quote, urlencode

import psycopg2
from psycopg2.extensions import make_dsn, parse_dsn

from jetty_watchdog.common.config import Login
from jetty_watchdog.common.errors import SetupError

Address = dict[str, str]  # In libpq's keywords.

SHARED_WITH_JDBC = ("sslmode", "sslrootcert")
CA_STORE = "/etc/ssl/certs/ca-certificates.crt"  # In the images of the sidecar and the workers.


def address(url: str, own_password: str) -> Address:
    if not url:
        login = {"user": "sidecar", "password": own_password}
        return {"host": "db", "dbname": "watchdog", "sslmode": "disable", **login}
    # The message leaves the text out, since that holds a password.
    refusal = SetupError(
        "DATABASE_URL is not understood. Write it like postgresql://USER:PASSWORD@HOST:5432/NAME, "
        "with one host, and with signs such as @ and / in the password percent-encoded."
    )
    try:
        parts: Address = parse_dsn(url.removeprefix("jdbc:"))
    except psycopg2.ProgrammingError:
        raise refusal from None
    host, port = parts.get("host", "/"), parts.get("port", "5432")
    if set(host) & set("/,@") or not port.isdigit() or not parts.keys() >= {"user", "dbname"}:
        raise refusal
    return _with_ca_store(parts) if parts.get("sslrootcert") == "system" else parts


def _with_ca_store(address: Address) -> Address:
    """pgjdbc takes `system` for a file's name, and psycopg2's own OpenSSL looks elsewhere."""
    if address.get("sslmode", "verify-full") != "verify-full":
        raise SetupError(
            "In DATABASE_URL, sslrootcert=system trusts anyone's public certificate unless the "
            "host name is checked. Set sslmode=verify-full."
        )
    return address | {"sslmode": "verify-full", "sslrootcert": CA_STORE}


def for_libpq(address: Address, login: Login | None = None) -> str:
    other = {"user": login.role, "password": login.password} if login else {}
    return str(make_dsn(**address | other))


def for_jdbc(address: Address) -> str:
    """Without a login."""
    host = f"[{address['host']}]" if ":" in address["host"] else address["host"]
    options = urlencode({key: address[key] for key in SHARED_WITH_JDBC if key in address})
    name = quote(address["dbname"], safe="")
    return f"jdbc:postgresql://{host}:{address.get('port', 5432)}/{name}?{options}"
