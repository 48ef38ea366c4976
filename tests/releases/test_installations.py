"""Data as releases stored, backed up and exported it. Add to these files; never change one."""

import json
import sqlite3

import pytest

from tests.support.installation import Installation
from tests.support.postgres import Postgres
from tests.support.releases import FOLDER, holds, lines_in, unpacked


def check_nothing_is_lost(site, export, tmp_path, ignoring=()):
    """It exports all that its own release did."""
    site.cli("verify")
    site.cli("export", "--out", tmp_path / "now")
    now, then = lines_in(tmp_path / "now"), lines_in(unpacked(export, tmp_path / "then"))
    assert now.keys() == then.keys()
    for key, line in then.items():
        assert [n for n in line.keys() - set(ignoring) if not holds(now[key][n], line[n])] == []
    for image in (tmp_path / "then").glob("images/*"):
        assert (tmp_path / "now/images" / image.name).read_bytes() == image.read_bytes()


def test_a_releases_home_is_migrated(tmp_path):
    home = unpacked("0.3/backup.zip", tmp_path / "home")
    next(home.glob("database/*")).rename(home / "deskcraft.sqlite3")
    site = Installation(home, {"DESKCRAFT_DATABASE_URL": ""})
    check_nothing_is_lost(site, "0.3/export.zip", tmp_path)
    total = json.loads(site.cli("report", "--json").stdout)["total"]
    assert (total["passed"], total["failed"]) == (1, 1)
    found = json.loads(site.cli("findings", "--json").stdout)["sessions"]
    assert [each["flags"] for each in found] == [[], ["false_done"]]


@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def test_a_releases_backup_is_restored(database, tmp_path, request):
    url = ""
    if database == "postgres":
        url = (server := Postgres().__enter__()).create()
        request.addfinalizer(server.__exit__)
    site = Installation(tmp_path / "home", {"DESKCRAFT_DATABASE_URL": url})
    site.cli("restore", unpacked("0.3/backup.zip", tmp_path / "backup"))
    check_nothing_is_lost(site, "0.3/export.zip", tmp_path)
    site.add_user("a new row")
    if database == "postgres":
        site.shell(
            "from django.contrib.auth.models import User\n"
            "from evaluations.listing.session_list import SessionList\n"
            "from evaluations.models import Session\n"
            "from evaluations.store.stale_summaries import refresh_derived\n"
            "refresh_derived()\n"
            "session = Session.objects.filter(withdrawn=False).first()\n"
            "asking = User.objects.create(username='asks', is_staff=True)\n"
            "assert session in SessionList(asking, {'q': [session.task.key]}).sessions()"
        )


def test_a_releases_export_is_imported(tmp_path):
    site = Installation(tmp_path / "home")
    site.cli("results", "import", FOLDER / "0.3/export.zip")
    check_nothing_is_lost(site, "0.3/export.zip", tmp_path, ignoring=["imported_from"])


@pytest.mark.slow
def test_a_purge_reaches_a_backup_of_an_earlier_release(tmp_path):
    site, folder = Installation(tmp_path / "home"), unpacked("0.3/backup.zip", tmp_path / "backup")
    site.cli("restore", folder)
    site.shell(
        "from evaluations.models import Enrolment\n"
        "from evaluations.studies import purging\n"
        "assert purging.purge(Enrolment.objects.first())"
    )

    def ratings_by_state():
        query = "SELECT COUNT(*) FROM evaluations_rating"
        return [sqlite3.connect(p).execute(query).fetchone()[0] for p in folder.glob("database/*")]

    assert ratings_by_state() == [4]
    assert "Kept the earlier state" in site.cli("backup", folder).stderr
    assert ratings_by_state() == [2, 2]
    site.cli("verify", folder)


@pytest.mark.slow
def test_a_restore_repeats_a_purge_in_the_home_of_an_earlier_release(tmp_path):
    folder, old = (unpacked("0.3/backup.zip", tmp_path / name) for name in ("backup", "old"))
    path = next(old.glob("database/*")).rename(old / "deskcraft.sqlite3")
    with sqlite3.connect(path) as database:
        database.execute(
            "UPDATE evaluations_enrolment SET withdrawn_at = joined_at, purge_tried_at = joined_at "
            "WHERE id = (SELECT MIN(id) FROM evaluations_enrolment)"
        )
    site = Installation(tmp_path / "home")
    site.cli("restore", folder, "--replacing", old)
    site.shell("from evaluations.models import Rating\nassert Rating.objects.count() == 2")
