import pytest

import deskcraft.celery  # noqa: F401 (the app that sessions are sent to)

# The helpers whose fixtures serve more than one package.
pytest_plugins = [
    "tests.support.agents.fake_models",
    "tests.support.sessions.live",
    "tests.support.sessions.local_host",
    "tests.support.pages",
]


@pytest.fixture(scope="session")
def django_db_modify_db_settings_xdist_suffix():
    """Each of xdist's workers has a home, and so a database, of its own already."""
