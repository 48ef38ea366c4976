import os

import pytest
from django.conf import settings

from tests.support.installation import Installation

LEASE_SECONDS = 4


@pytest.fixture(scope="package")
def site(django_db_setup):
    """Real Redis and Celery on the tests' own database."""
    env = {
        "DESKCRAFT_DATABASE_URL": os.environ["DESKCRAFT_DATABASE_URL"],
        "DESKCRAFT_LEASE_SECONDS": str(LEASE_SECONDS),
        "DESKCRAFT_SESSIONS": "2",
    }
    with Installation(settings.DESKCRAFT_HOME, env) as installation:
        yield installation
