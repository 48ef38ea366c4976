"""Bringing the database up to date, without loading the migrations unless it must."""

import pkgutil
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from evaluations.store import database_ownership


def bring_up_to_date() -> None:
    recorder = MigrationRecorder(connection)
    if not recorder.has_table():
        _create()
    elif _migrations() - recorder.applied_migrations().keys():
        call_command("migrate", verbosity=0)


def _create() -> None:
    """Straight from the models, in one transaction. No migration gives an empty database rows."""
    database_ownership.mark(connection.alias)
    record = MigrationRecorder.Migration
    with connection.schema_editor() as editor:
        editor.create_model(record)
        for model in apps.get_models():
            if not model._meta.proxy:
                editor.create_model(model)
        record.objects.bulk_create(
            record(app=app, name=name) for app, name in sorted(_migrations())
        )
        emit_post_migrate_signal(0, False, connection.alias)


def _migrations() -> set[tuple[str, str]]:
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path) / "migrations")])
    }
