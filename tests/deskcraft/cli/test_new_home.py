"""A new home's database is made from the models, and must be what the migrations would make."""

import sqlite3
import subprocess
from contextlib import closing

from tests.support.installation import DESKCRAFT, clean_environment
from tests.support.migrated import FILE, give_database

_SHAPE = (
    'SELECT t.name, c.name, lower(c.type), c."notnull", c.dflt_value, c.pk '
    "FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'",
    'SELECT t.name, k."from", k."table" FROM sqlite_master t, pragma_foreign_key_list(t.name) k',
    'SELECT t.name, i."unique", i.partial, (SELECT group_concat(name) FROM '
    "pragma_index_info(i.name)) FROM sqlite_master t, pragma_index_list(t.name) i",
    "SELECT app, name FROM django_migrations",
    "SELECT codename FROM auth_permission",
)


def shape_of(home):
    with closing(sqlite3.connect(home / FILE)) as database:
        found = [sorted(database.execute(query), key=repr) for query in _SHAPE]
        tables = {row[0] for row in found[0]} - {"sqlite_sequence"}
        rows = {t: database.execute(f"SELECT count(*) FROM {t}").fetchone() for t in tables}
    return found, rows


def test_a_new_database_is_as_the_migrations_would_make_it(tmp_path):
    give_database(migrated := tmp_path / "migrated")
    subprocess.run([*DESKCRAFT, "report"], env=clean_environment(tmp_path / "new"), check=True)
    assert shape_of(tmp_path / "new") == shape_of(migrated)
