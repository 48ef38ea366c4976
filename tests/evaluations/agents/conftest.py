import os

import pytest
from django.conf import settings

from tests.support.agents.fake_models import KEYS
from tests.support.installation import Installation


@pytest.fixture(scope="module")
def site(django_db_setup):
    """Workers that hold the fake providers' keys."""
    env = {"DESKCRAFT_DATABASE_URL": os.environ["DESKCRAFT_DATABASE_URL"], "no_proxy": "127.0.0.1"}
    with Installation(settings.DESKCRAFT_HOME, env | KEYS) as installation:
        yield installation
