import gc
import os

import pytest
from django.conf import settings

from tests.support.migrated import give_database

# With all the tests loaded, each search for garbage is slow.
gc.set_threshold(30_000)

pytest_plugins = [
    "tests.support.scheduling",
    # The helpers whose fixtures serve more than one package.
    "tests.support.file_site",
    "tests.support.pages",
    "tests.support.sessions.live",
    "tests.support.sessions.local_host",
]


@pytest.fixture(scope="session")
def django_db_modify_db_settings_xdist_suffix():
    """Each of xdist's workers has a home, and so a database, of its own already."""


@pytest.fixture(scope="session")
def django_db_keepdb():
    """On SQLite, the tests start from a copy of a migrated database."""
    if on_sqlite := not os.environ.get("TEST_POSTGRES_URL"):
        give_database(settings.DESKCRAFT_HOME)
    return on_sqlite


@pytest.fixture
def scan_lab(db, settings, tmp_path, monkeypatch):
    # The fakes import the providers' SDKs, which takes seconds.
    from tests.support.scanning import Lab, Reader

    settings.MEDIA_ROOT, settings.DESKCRAFT_SCAN_REQUESTS = tmp_path / "storage", 1
    with Reader() as fake:
        yield Lab(fake, monkeypatch)
    assert not fake.rejections
