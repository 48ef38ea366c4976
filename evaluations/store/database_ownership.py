"""Keeping out of a database that is another project's, whichever program opens it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper

_MARK = "deskcraft_installation"
# A database that has not been migrated since 0.3 has no mark.
_FIRST_TABLES = {"evaluations_pack", "evaluations_pseudonym", "evaluations_event"}
_NAMED = 3

# Another schema's tables count too, unless the URL gives us a schema of our own.
_POSTGRES_TABLES = """
    SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
    AND n.nspname <> 'information_schema' AND n.nspname !~ '^pg_'
    AND (pg_table_is_visible(c.oid) OR current_schema() = 'public')
    AND NOT EXISTS (
        SELECT FROM pg_depend d
        WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e'
    )
"""

_known_as_ours: set[str] = set()


def admit(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """Receives each new connection. Raises `ImproperlyConfigured` before anything is written."""
    if connection.alias != DEFAULT_DB_ALIAS:
        return
    name = str(connection.settings_dict["NAME"])
    if name not in _known_as_ours:
        tables = _tables(connection)
        if _MARK in tables or tables >= _FIRST_TABLES:
            _known_as_ours.add(name)
        elif tables:
            # Or whoever catches the error could go on using it.
            connection.close()
            raise ImproperlyConfigured(_refusal(name, sorted(tables)))
        elif connection.vendor == "sqlite":
            # It may lie outside the home, or in memory.
            with suppress(FileNotFoundError, PermissionError):
                Path(name).chmod(0o600)
    if connection.vendor == "sqlite":
        # Not among the connection's options, since it changes the file.
        connection.connection.execute("PRAGMA journal_mode=WAL")
    elif connection.vendor == "postgresql":
        # It takes longer to compile a page's query than to run it.
        connection.connection.execute("SET jit = off")


def mark(using: str, **_: Any) -> None:
    """Runs before migrating. A first migration that is cut short leaves only Django's tables."""
    connection = connections[using]
    if _MARK not in connection.introspection.table_names():
        with connection.cursor() as cursor:
            cursor.execute(f"CREATE TABLE {_MARK} (id integer)")


def _tables(connection: BaseDatabaseWrapper) -> set[str]:
    if connection.vendor != "postgresql":
        return set(connection.introspection.table_names(include_views=True))
    with connection.cursor() as cursor:
        cursor.execute(_POSTGRES_TABLES)
        return {name for (name,) in cursor.fetchall()}


def _refusal(name: str, tables: list[str]) -> str:
    more = f" and {len(tables) - _NAMED} more" if len(tables) > _NAMED else ""
    return (
        f"The database {name} is neither empty nor Deskcraft's: it holds "
        f"{', '.join(tables[:_NAMED])}{more}. Nothing was written to it. "
        "If DATABASE_URL is another project's, set DESKCRAFT_DATABASE_URL: to a database for "
        "Deskcraft, or to nothing for the SQLite file in the home."
    )
