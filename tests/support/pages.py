"""What the site's pages were asked, and what they show."""

import pytest
from django.test import Client

from evaluations.models import Session
from evaluations.store import traces


def started_plan(response):
    session = Session.objects.get()
    assert response.url == f"/sessions/{session.id}/"
    return traces.load_state(session.id).plan


def as_shown(client, url):
    form = client.get(url).context["adminform"].form
    values = {each.name: each.value() for each in form}
    return {name: value for name, value in values.items() if value is not None}


@pytest.fixture
def people(db, django_user_model):
    names = ("rater", "other", "researcher")
    create = django_user_model.objects.create_user
    return {name: create(name, password="a password", is_staff=name == names[2]) for name in names}


@pytest.fixture
def visit(people):
    def client_of(name):
        client = Client()
        if name != "anonymous":
            client.force_login(people[name])
        return client

    return client_of
