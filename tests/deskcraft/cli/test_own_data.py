"""Deskcraft writes only to its own database, and keeps its home to itself."""

import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.db.utils import ConnectionHandler

from deskcraft import paths
from tests.support.installation import Installation
from tests.support.postgres import Postgres

REFUSAL = "neither empty nor Deskcraft's"


def sqlite_with(path, *tables):
    with closing(sqlite3.connect(path)) as file:
        for table in tables:
            file.execute(f"CREATE TABLE {table} (id integer)")
    return path


@pytest.fixture
def connect(django_db_blocker):
    def connect(path):
        given = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": path}}
        return closing(ConnectionHandler(given)["default"])

    with django_db_blocker.unblock():
        yield connect


def test_neither_a_command_nor_manage_py_changes_a_byte_of_another_database(tmp_path, pytestconfig):
    theirs = sqlite_with(tmp_path / "shop.db", "auth_user", "django_migrations", "shop_order")
    before = theirs.read_bytes(), theirs.stat().st_mode
    site = Installation(tmp_path / "home", {"DATABASE_URL": f"sqlite:///{theirs}"})
    said = site.cli("link", status=2).stderr
    assert all(part in said for part in (REFUSAL, "shop_order", "DESKCRAFT_DATABASE_URL"))
    migrate = [sys.executable, pytestconfig.rootpath / "manage.py", "migrate"]
    assert REFUSAL in subprocess.run(migrate, env=site.env, capture_output=True, text=True).stderr
    assert (theirs.read_bytes(), theirs.stat().st_mode) == before


def test_a_refused_database_stays_refused(tmp_path, connect):
    with connect(sqlite_with(tmp_path / "new-project.db", "auth_user")) as theirs:
        for _ in range(2):
            with pytest.raises(ImproperlyConfigured, match=REFUSAL):
                theirs.cursor()


@pytest.mark.parametrize(
    "tables",
    [
        [],
        ["deskcraft_installation", "auth_user"],
        ["evaluations_pack", "evaluations_pseudonym", "evaluations_event"],
    ],
    ids=["empty", "cut short in its first migration", "of an earlier release"],
)
def test_an_empty_database_or_our_own_is_opened(tables, tmp_path, connect):
    with connect(sqlite_with(tmp_path / "ours.db", *tables)) as ours:
        assert ours.cursor().execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_a_new_database_outside_the_home_is_private(tmp_path, connect):
    with connect(tmp_path / "new.db") as new:
        new.cursor().execute("CREATE TABLE notes (id integer)")
        assert {stat.S_IMODE(each.stat().st_mode) for each in tmp_path.iterdir()} == {0o600}


def test_migrating_marks_the_database(db):
    assert "deskcraft_installation" in connection.introspection.table_names()


@pytest.mark.slow
def test_on_postgresql_any_schema_counts_and_an_extension_does_not(tmp_path):
    with Postgres() as server, psycopg.connect(url := server.create(), autocommit=True) as theirs:
        theirs.execute("CREATE EXTENSION pg_buffercache; CREATE SCHEMA shop")
        theirs.execute("CREATE TABLE shop.orders (id integer)")
        site = Installation(tmp_path, {"DATABASE_URL": url})
        assert "it holds shop.orders." in site.cli("report", status=2).stderr
        assert not theirs.execute("SELECT FROM pg_tables WHERE schemaname = 'public'").fetchall()
        theirs.execute("CREATE SCHEMA ours")
        beside = Installation(tmp_path, {"DATABASE_URL": f"{url}?options=-csearch_path%3Dours"})
        assert "/sign-in/" in beside.sign_in_link()
        theirs.execute("DROP SCHEMA shop, ours CASCADE")
        assert "/sign-in/" in site.sign_in_link()
        assert "/sign-in/" in site.sign_in_link()


def test_a_home_made_with_mkdir_becomes_private(tmp_path, monkeypatch):
    tmp_path.chmod(0o755)
    monkeypatch.setenv("DESKCRAFT_HOME", str(tmp_path))
    assert stat.S_IMODE(paths.home().stat().st_mode) == 0o700


def test_a_folder_that_everyone_shares_is_refused_and_left_alone(tmp_path, monkeypatch):
    tmp_path.chmod(0o1777)
    monkeypatch.setenv("DESKCRAFT_HOME", str(tmp_path))
    with pytest.raises(paths.HomeError, match="open to every account"):
        paths.home()
    assert (stat.S_IMODE(tmp_path.stat().st_mode), list(tmp_path.iterdir())) == (0o1777, [])
