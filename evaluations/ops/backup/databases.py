"""A backup's database is always a SQLite file, which later releases migrate."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from evaluations.store.search import engines

_FILE = "backup"
_ROWS_AT_ONCE = 1000


class NewerReleaseError(Exception):
    pass


def save(path: Path) -> None:
    """As it stands at one moment, while others go on writing."""
    if connection.vendor == "sqlite":
        # Unlike a copy of its pages, this holds no trace of deleted rows.
        with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=30)) as live:
            live.execute("VACUUM INTO ?", [str(path)])
        engines.drop_deleted_words_from(path)
        return
    with _migrated(path), transaction.atomic():
        connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        _copy(DEFAULT_DB_ALIAS, _FILE)


@contextmanager
def standing_in(path: Path, then_save_to: Path) -> Iterator[None]:
    """Within this, the models in this thread are the file's. It is migrated in place."""
    ours = connections[DEFAULT_DB_ALIAS]
    with _migrated(path):
        file = connections[_FILE]
        connections[DEFAULT_DB_ALIAS] = type(file)(file.settings_dict, DEFAULT_DB_ALIAS)
    try:
        yield
        save(then_save_to)
    finally:
        connections[DEFAULT_DB_ALIAS].close()
        connections[DEFAULT_DB_ALIAS] = ours


def load(path: Path) -> None:
    """Replace every row with the file's, or else none. The file is migrated in place."""
    with _migrated(path):
        _copy(_FILE, DEFAULT_DB_ALIAS)


@contextmanager
def _migrated(path: Path) -> Iterator[None]:
    given = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(path)}
    complete = connections.configure_settings({DEFAULT_DB_ALIAS: given})[DEFAULT_DB_ALIAS]
    connections.settings[_FILE] = complete
    file = connections[_FILE]
    try:
        loader = MigrationLoader(file)
        if unknown := set(loader.applied_migrations) - set(loader.disk_migrations):
            raise NewerReleaseError(".".join(min(unknown)))
        call_command("migrate", database=_FILE, verbosity=0)
        yield
    finally:
        file.close()
        del connections[_FILE], connections.settings[_FILE]


def _copy(source: str, target: str) -> None:
    models, receiver = apps.get_models(include_auto_created=True), connections[target]
    with transaction.atomic(target), receiver.cursor() as cursor:
        for statement in receiver.ops.sql_flush(no_style(), [m._meta.db_table for m in models]):
            cursor.execute(statement)
        for model in models:
            _copy_table(model, source, target)
        for statement in receiver.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _copy_table(model: type[Model], source: str, target: str) -> None:
    """In SQL, since saving a model would give it a new time of creation."""
    receiver, fields = connections[target], model._meta.concrete_fields
    quote = receiver.ops.quote_name
    columns = ", ".join(quote(str(each.column)) for each in fields)
    blanks = ", ".join(["%s"] * len(fields))
    insert = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({blanks})"
    table = model._base_manager.using(source).order_by()
    rows = table.values_list(*(each.attname for each in fields)).iterator(_ROWS_AT_ONCE)

    def prepared(row: tuple[Any, ...]) -> list[Any]:
        return [f.get_db_prep_save(value, receiver) for f, value in zip(fields, row, strict=True)]

    with receiver.cursor() as cursor:
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            cursor.executemany(insert, [prepared(row) for row in batch])
