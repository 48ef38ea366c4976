from datetime import timedelta

import pytest
from django.template.loader import render_to_string
from django.test import Client
from django.urls import reverse

from evaluations.fleet import health
from frontend import sign_in_links
from frontend.sign_in_links import link_path


def follow(path, client=None):
    response = (client or Client()).get(path, follow=True)
    return response.context["user"].get_username(), response.text


def test_a_link_signs_its_owner_in_once(people):
    path = link_path(people["rater"])
    assert follow(path)[0] == "rater"
    name, page = follow(path)
    assert name == ""
    assert "has been used or has expired" in page
    assert "deskcraft link" in page


def test_a_new_link_works_after_the_last_was_used(people):
    assert [follow(link_path(people["rater"]))[0] for _ in range(2)] == ["rater", "rater"]


def test_someone_signed_in_just_goes_on_with_a_spent_link(people):
    client, path = Client(), link_path(people["rater"])
    follow(path, client)
    assert client.get(path).url == "/"


def test_a_link_expires(people, monkeypatch):
    monkeypatch.setattr(sign_in_links, "LIFETIME", timedelta(seconds=-1))
    assert follow(link_path(people["rater"]))[0] == ""


def test_a_link_of_a_deactivated_person_is_dead(people):
    path = link_path(people["rater"])
    people["rater"].is_active = False
    people["rater"].save()
    assert follow(path)[0] == ""


@pytest.mark.parametrize("token", ["x", "1-a.b.c", "é.é.é", "..."])
def test_a_mistyped_link_is_explained(token, db):
    assert "deskcraft link" in follow(f"/sign-in/{token}/")[1]


def test_a_password_signs_in_and_returns_to_the_page_that_was_wanted(people, client):
    form = {"username": "rater", "password": "wrong", "next": "/start/"}
    assert "correct username and password" in client.post(reverse("sign-in"), form).text
    assert client.post(reverse("sign-in"), form | {"password": "a password"}).url == "/start/"
    client.post(reverse("sign-out"))
    assert client.get("/").status_code == 302


def test_only_researchers_are_shown_the_admin(visit):
    assert 'href="/admin/' not in visit("rater").get("/").text
    assert 'href="/admin/' in visit("researcher").get("/").text
    assert 'aria-label="Site"' in visit("researcher").get("/admin/").text


def test_an_expired_form_is_explained(db):
    response = Client(enforce_csrf_checks=True).post(reverse("sign-in"))
    assert response.status_code == 403
    assert "That form has expired" in response.text


def test_the_server_error_page_needs_no_request():
    assert "Something went wrong" in render_to_string("500.html")


def test_health_is_reported_without_a_sign_in(db, client, private_redis):
    response = client.get("/healthz")
    assert response.status_code == 503
    assert "No sessions worker is running." in response.text
    health.note_worker("sessions")
    health.note_worker("sweep")
    assert client.get("/healthz").status_code == 200
