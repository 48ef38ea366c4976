import pytest
from django.contrib.auth.models import User
from django.test import Client

from tests.support.rated_study import Cast


@pytest.fixture
def cast(db):
    return Cast()


@pytest.fixture
def visit(db):
    def client_of(name):
        client = Client()
        client.force_login(User.objects.get(username=name))
        return client

    return client_of
