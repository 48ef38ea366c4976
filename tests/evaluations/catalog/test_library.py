import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import DatabaseError, connection

from evaluations.catalog import library
from evaluations.models import Pack, Task
from evaluations.packs import PackError
from tests.support.pack_samples import uploading, write_folder, write_zip
from tests.support.tasks import task

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("stored_files")]

PACK = {"os/a.json": uploading("assets/x.txt", mine="kept"), "assets/x.txt": b"one"}


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "office", PACK)


def asset(pack):
    with library.open_assets(pack) as assets:
        return assets.read("assets/x.txt")


def test_a_stored_pack_no_longer_needs_its_source(folder):
    pack = library.import_pack(folder)
    shutil.rmtree(folder)
    stored = pack.tasks.get()
    assert (pack.name, stored.key, stored.status) == ("office", "a", "ready")
    assert stored.definition == PACK["os/a.json"]
    assert library.load_task(stored).assets == ["assets/x.txt"]
    assert asset(pack) == b"one"


def test_the_same_content_is_stored_once(folder, tmp_path, stored_files):
    pack = library.import_pack(folder)
    assert library.import_pack(write_zip(tmp_path / "office.zip", PACK)) == pack
    assert library.import_pack(folder, name="copy") != pack
    assert len(stored_files()) == 1


def test_changed_content_is_a_new_version_and_the_old_one_stays(folder):
    first = library.import_pack(folder)
    second = library.import_pack(write_folder(folder, {"assets/x.txt": b"two"}))
    third = library.import_pack(write_folder(folder, PACK))
    assert [(pack.version, asset(pack)) for pack in (first, second, third)] == [
        (1, b"one"),
        (2, b"two"),
        (3, b"one"),
    ]
    assert list(library.latest_packs()) == [third] == [library.resolve_pack("office")]


def test_a_failure_half_way_leaves_no_row_and_no_file(folder, monkeypatch, stored_files):
    def fail(*args):
        raise DatabaseError("disk full")

    monkeypatch.setattr(Task.objects, "bulk_create", fail)
    with pytest.raises(DatabaseError):
        library.import_pack(folder)
    assert not Pack.objects.exists()
    assert stored_files() == []


def test_a_pack_without_one_valid_task_is_refused(tmp_path, stored_files):
    with pytest.raises(PackError, match=r"none of its tasks is valid.\na.json: line 1"):
        library.import_pack(write_zip(tmp_path / "p.zip", {"a.json": b"{,"}))
    assert not Pack.objects.exists()
    assert stored_files() == []


def test_an_invalid_task_is_stored_with_its_cause_and_cannot_be_loaded(folder):
    pack = library.import_pack(write_folder(folder, {"os/b.json": b"{"}))
    with pytest.raises(PackError, match=r"os/b\.json: line 1"):
        library.load_task(pack.tasks.get(key="b"))


def test_importing_again_restores_a_lost_file(folder, stored_files):
    pack = library.import_pack(folder)
    stored_files()[0].unlink()
    with pytest.raises(PackError, match="import it again"):
        asset(pack)
    assert asset(library.import_pack(folder)) == b"one"


@pytest.mark.parametrize("name", ["", "a/b", "a\0b", "x" * 101, "starter"])
def test_an_unfit_name_is_refused(folder, name):
    with pytest.raises(PackError, match="pack's name"):
        library.import_pack(folder, name=name)


def test_a_pack_is_resolved_by_name_or_by_path(folder):
    assert library.resolve_pack("starter").tasks.count() >= 8
    assert library.resolve_pack(str(folder)).name == "office"
    with pytest.raises(PackError, match=r"'ofice' is neither.*office, starter, studio"):
        library.resolve_pack("ofice")


def test_an_upgraded_starter_pack_is_a_new_version(folder, monkeypatch):
    folder = folder.rename(folder.with_name("starter"))
    monkeypatch.setattr(library, "BUNDLED_FOLDER", folder.parent)
    assert [library.ensure_starter().version for _ in range(2)] == [1, 1]
    write_folder(folder, {"os/b.json": task()})
    assert library.ensure_starter().version == 2


@pytest.mark.django_db(transaction=True)
def test_racing_imports_store_one_pack_and_one_file(stored_files):
    start = Barrier(4)

    def race(_):
        start.wait()
        try:
            return library.ensure_starter()
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        packs = set(pool.map(race, range(4)))
    assert packs == {Pack.objects.get()}
    assert [f"packs/{path.name}" for path in stored_files()] == [packs.pop().archive]
