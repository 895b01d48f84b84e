"""Brings the database to what this release needs: its tables, and a role for each reader."""

from importlib.resources import files

import psycopg2
import psycopg2.errors
from loguru import logger
from psycopg2.extensions import connection as Connection
from psycopg2.extensions import cursor as Cursor
from psycopg2.sql import SQL, Identifier, Literal

from jetty_watchdog.common.config import Login, Site

# Workers run the application's code, which must not be able to crowd out the other pools.
MOST_CONNECTIONS = 400
POOL_RIGHTS = "select, insert, update, delete on sessions", "execute on function flag_dead"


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
        cursor.execute(
            "revoke all on function flag_dead, record_death, count_unknown_flag from public"
        )
        cursor.execute("delete from pools")
        for pool in site.pools:
            cursor.execute("insert into pools values (%s, %s)", [pool.name, pool.login.role])
            _let_in(cursor, pool.login, *POOL_RIGHTS)
        _let_in(cursor, site.dashboard, "select on incidents, causes, slow_places, status")
        removed = _roles_of_removed_pools(cursor)
    for role in removed:
        try:
            _shut_out(connection, role)
        except psycopg2.errors.InsufficientPrivilege:
            logger.warning(
                f"The database role {role} belongs to a removed pool, and the sidecar may not "
                f"change it. As a superuser, run: drop owned by {role}; drop role {role}"
            )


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


def _roles_of_removed_pools(cursor: Cursor) -> list[str]:
    """The right to connect shows which are ours: no dump or copy of a database brings it along."""
    cursor.execute(
        "select rolname from pg_roles r"
        " where rolname ~ '^watchdog_.+_[0-9a-f]{8}$' and rolname not in (select role from pools)"
        " and r.oid in (select (aclexplode(datacl)).grantee from pg_database"
        "  where datname = current_database())"
        " and r.oid in (select (aclexplode(proacl)).grantee from pg_proc"
        "  where oid = 'flag_dead'::regproc)"
    )
    return [role for (role,) in cursor]


def _shut_out(connection: Connection, name: str) -> None:
    """The role and its sessions stay, for a pool that returns."""
    role, database = Identifier(name), Identifier(connection.info.dbname)
    # Committed first, or a worker could connect again at once.
    with connection, connection.cursor() as cursor:
        cursor.execute(SQL("alter role {} nologin").format(role))
    with connection, connection.cursor() as cursor:
        # Without further privileges, only a role itself may end its connections.
        cursor.execute(SQL("grant {0} to current_user; set local role {0}").format(role))
        cursor.execute(
            "select pg_terminate_backend(pid) from pg_stat_activity where usename = %s", [name]
        )
        cursor.execute(SQL("reset role; revoke {} from current_user").format(role))
        cursor.execute(SQL("revoke connect on database {} from {}").format(database, role))
        for right in ("usage on schema public", *POOL_RIGHTS):
            cursor.execute(SQL("revoke {} from {}").format(SQL(right), role))
