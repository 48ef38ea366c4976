from concurrent.futures import ThreadPoolExecutor

import pytest

from deskcraft.launcher.remote_site import serving
from evaluations.catalog import library
from evaluations.models import Session
from tests.support.sessions.remote_table import Table
from tests.support.tasks import task, write_pack


@pytest.fixture(scope="module")
def address():
    with serving() as site:
        yield site


@pytest.fixture
def table(transactional_db, address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stored = library.import_pack(write_pack(tmp_path / "pack", only=task())).tasks.get()
    with ThreadPoolExecutor(30) as pool:
        table = Table(address, Session.objects.create(task=stored, stage="working"), pool)
        table.in_background = pool.submit
        yield table
        for cancel in table.cancels:
            cancel.set()
