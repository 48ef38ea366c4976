"""What a replay that is saved as one file holds."""

import base64
import json
import re

import pytest
from django.urls import reverse

from evaluations.models import Session
from frontend import saved_replay
from tests.support.sessions.recorded import delivered, failed_check, record, working


def carried(response):
    """Each path that the file answers, with its content."""
    saved = json.loads(re.search(r'id="saved"[^>]*>(.*?)</script>', response.text)[1])
    contents = [base64.b64decode(each.rpartition(",")[2]) for each in saved["addresses"]]
    return {path: contents[place] for path, place in saved["paths"].items()}


@pytest.fixture
def session(people):
    files = delivered({"small.txt": b"small", "large.txt": b"x" * 5000})
    return record(people["rater"], [*working(4), files, *failed_check()])


@pytest.fixture
def save(session, visit):
    return lambda name: visit(name).get(reverse("saved-replay", args=[session.id]))


def test_it_keeps_the_verdict_from_whoever_may_not_see_it(save):
    assert b"secret answer" in carried(save("researcher"))["trace/"]
    assert b"abc" in carried(save("researcher")).values()
    assert not any(re.search(rb"secret answer|^abc$", c) for c in carried(save("rater")).values())


def test_a_screen_that_recurs_is_there_once_and_nothing_points_at_the_server(save):
    page = save("researcher").text
    assert page.count("data:image/webp") == 3
    assert not re.search(r'(href|src|action)="(?!data:|#)', page)


def test_a_file_that_does_not_fit_is_called_not_kept(save, monkeypatch):
    monkeypatch.setattr(saved_replay, "MOST_OTHER_BYTES", 1000)
    found = carried(save("researcher"))
    events = json.loads(found["trace/"])["events"]
    (files,) = (event["files"] for event in events if event["kind"] == "files_collected")
    assert [bool(file["stored"]) for file in files] == [True, False]
    assert b"small" in found.values()
    assert b"x" * 5000 not in found.values()


def test_too_many_screens_are_refused(save, monkeypatch):
    monkeypatch.setattr(saved_replay, "MOST_SCREEN_BYTES", 10)
    response = save("researcher")
    assert response.status_code == 409
    assert "as a zip instead" in response.text


def test_a_session_with_secrets_has_no_screens_or_files(session, save):
    started = session.events.get(seq=1)
    assert '"secrets":[]' in started.body
    session.events.filter(seq=1).update(
        body=started.body.replace('"secrets":[]', '"secrets":["pin"]')
    )
    response = save("researcher")
    assert list(carried(response)) == ["trace/"]
    assert "Screens and files are left out" in response.text


def test_a_withdrawn_session_cannot_be_saved(save):
    Session.objects.update(withdrawn=True)
    assert save("researcher").status_code == 410
