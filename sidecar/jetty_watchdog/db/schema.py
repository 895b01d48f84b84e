"""Brings the database to what this release needs: its tables, and a role for each reader."""

from importlib.resources import files

import psycopg2
from psycopg2.extensions import connection as Connection
from psycopg2.extensions import cursor as Cursor
from psycopg2.sql import SQL, Identifier, Literal

from jetty_watchdog.common.config import Login, Site

# Workers run the application's code, which must not be able to crowd out the other pools.
MOST_CONNECTIONS = 400


def connect(dsn: str) -> Connection:
    return psycopg2.connect(
        dsn,
        connect_timeout=5,
        keepalives_idle=10,
        keepalives_interval=5,
        keepalives_count=3,
        tcp_user_timeout=25000,
    )


def migrate(connection: Connection) -> None:
    """Whole or not at all."""
    steps = sorted(
        (files("jetty_watchdog.db") / "migrations").iterdir(), key=lambda step: step.name
    )
    with connection, connection.cursor() as cursor:
        cursor.execute("create table if not exists schema_versions (version integer primary key)")
        cursor.execute("select count(*) from schema_versions")
        [(current,)] = cursor.fetchall()
        if current > len(steps):
            raise psycopg2.NotSupportedError(
                f"its schema is at version {current}, and this sidecar knows {len(steps)}. "
                "Run the newer release again."
            )
        for version, step in enumerate(steps[current:], start=current + 1):
            cursor.execute(step.read_text(encoding="utf-8"))
            cursor.execute("insert into schema_versions values (%s)", [version])


def admit(connection: Connection, site: Site) -> None:
    """Rights are granted here and not in migrations, so that a restored dump gets them too."""
    with connection, connection.cursor() as cursor:
        cursor.execute("revoke all on function flag_dead, record_death from public")
        cursor.execute("delete from pools")
        for pool in site.pools:
            cursor.execute("insert into pools values (%s, %s)", [pool.name, pool.login.role])
            rights = "select, insert, update, delete on sessions", "execute on function flag_dead"
            _let_in(cursor, pool.login, *rights)
        _let_in(cursor, site.dashboard, "select on incidents, causes, slow_places, status")


def _let_in(cursor: Cursor, login: Login, *rights: str) -> None:
    role = Identifier(login.role)
    cursor.execute("select from pg_roles where rolname = %s", [login.role])
    verb = SQL("alter" if cursor.rowcount else "create")
    cursor.execute(
        SQL("{} role {} login connection limit {} password {}").format(
            verb, role, Literal(MOST_CONNECTIONS), Literal(login.password)
        )
    )
    database = Identifier(cursor.connection.info.dbname)
    cursor.execute(SQL("grant connect on database {} to {}").format(database, role))
    for right in ("usage on schema public", *rights):
        cursor.execute(SQL("grant {} to {}").format(SQL(right), role))
