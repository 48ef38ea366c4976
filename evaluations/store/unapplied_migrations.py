"""Whether the database needs migrating, without loading every migration to find out."""

import pkgutil
from pathlib import Path

from django.apps import apps
from django.db import connection

_RECORD = "django_migrations"


def any_unapplied() -> bool:
    if _RECORD not in connection.introspection.table_names():
        return True
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT app, name FROM {_RECORD}")
        applied = set(cursor.fetchall())
    return any(
        (app.label, module.name) not in applied
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path) / "migrations")])
    )
