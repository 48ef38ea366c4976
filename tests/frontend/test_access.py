"""What each kind of person gets of a session. `test_routes.py` has who is let in at all."""

import asyncio
import io
import json
import re
import zipfile

import pytest
from django.urls import reverse

from evaluations.models import Command, Pack, Rating, Recheck, Session
from evaluations.store import traces
from frontend import urls
from tests.support.sessions.recorded import delivered, failed_check, milestones, record, working
from tests.support.sockets import Socket, command

# The event, and the file within it, that each route is asked for.
PLACES = {
    "screen": [8],
    "thumbnail": [8],
    "motion": [8],
    "deliverable": [10, 0],
    "fetched": [12, 0],
}
FOR_RESEARCHERS = {"recheck", "save-solution", "neighbours", "session-findings"}
# These only take a POST, and their own tests cover who may send one.
WRITES = {"attend", "give-back", "off-brief", "seat-rater", "branch"}
ANSWERS = {"success": "yes", "collaboration": "4"}


@pytest.fixture
def ended(people):
    return record(
        people["rater"],
        [*working(), milestones("secret-goal"), delivered({"a.txt": b"a"}), *failed_check()],
    )


def address(name, session):
    return reverse(name, args=[session.id, *PLACES.get(name, [])])


@pytest.mark.parametrize(
    "route", sorted({route.name for route in urls.session_routes} - FOR_RESEARCHERS - WRITES)
)
def test_a_sessions_routes_answer_only_its_rater_and_researchers(route, ended, visit):
    def status(name):
        client, url = visit(name), address(route, ended)
        return (client.post(url, ANSWERS) if route == "rate" else client.get(url)).status_code

    assert status("anonymous") == 302
    assert status("other") == 404
    assert status("researcher") == (403 if route == "rate" else 200)
    assert not Rating.objects.exists()
    assert status("rater") == (404 if route == "fetched" else 200)


@pytest.mark.parametrize(
    ("route", "status", "words"),
    [("recheck", 400, "no check that kept"), ("save-solution", 200, "starter-solved")],
)
def test_only_a_researcher_who_may_see_the_verdict_acts_on_a_session(
    route, status, words, ended, people, visit
):
    url, own = address(route, ended), record(people["researcher"], working() + failed_check())
    visit("rater").post(address("rate", ended), ANSWERS)
    for name, refusal in (("anonymous", 302), ("other", 404), ("rater", 403)):
        assert visit(name).post(url).status_code == refusal
    assert visit("researcher").post(address(route, own)).status_code == 403
    assert visit("researcher").get(url).status_code == 405
    assert Pack.objects.count() == 1
    response = visit("researcher").post(url)
    assert response.status_code == status
    assert words in response.text


def test_an_audits_session_opens_but_is_not_listed(people, visit):
    session = record(None, working())
    assert str(session.id) in visit("researcher").get("/sessions/").text
    Session.objects.update(for_audit=True)
    for page in ("/", "/sessions/"):
        assert str(session.id) not in visit("researcher").get(page).text
    assert visit("researcher").get(address("replay", session)).status_code == 200


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("name", "replies"),
    [
        ("anonymous", None),
        ("other", None),
        ("rater", ["stored", "stored"]),
        ("researcher", ["refused", "stored"]),
    ],
)
def test_the_rater_drives_and_a_researcher_may_only_watch_and_stop(name, replies, people, visit):
    socket = Socket(visit(name), record(people["rater"], working()))

    async def talk():
        async with socket:
            if not socket.accepted:
                return None
            sent = [command("message", "a", text="Hello"), command("stop", "b")]
            return [(await socket.ask(each))["type"] for each in sent]

    assert asyncio.run(talk()) == replies
    assert Command.objects.count() == (replies or []).count("stored")
    assert bool(socket.messages) == bool(replies)


def test_the_verdict_is_on_no_route_until_the_rater_has_rated(ended, visit):
    client = visit("rater")
    again = traces.to_text(failed_check("a secret fix")[1])
    Recheck.objects.create(session=ended, task=ended.task, outcome="failed", body=again)

    def everything():
        pages = [reverse(name, args=[ended.id]) for name in ("console", "replay", "trace")]
        download = client.get(reverse("download", args=[ended.id])).getvalue()
        export = zipfile.ZipFile(io.BytesIO(download)).read("sessions.jsonl")
        return [client.get(url).content for url in ["/", *pages]], export

    (listing, *_, trace), export = before = everything()
    assert b"Rate to see the verdict" in listing
    # A policy's list of `secrets` is no part of the verdict.
    assert not any(re.search(rb"secret(?!s)|Failed", each) for each in [*before[0], export])
    assert "outcome" not in json.loads(trace)["status"]["end"]

    client.post(reverse("rate", args=[ended.id]), ANSWERS)
    (listing, *_, trace), export = everything()
    assert b"Failed" in listing
    assert b"secret answer" in trace
    assert b"secret answer" in export
    status = json.loads(trace)["status"]
    assert status["progress"]["completion_ratio"] == 0.5
    assert [each["step"] for each in status["progress"]["milestones"]] == [1, None]
    assert status["rechecks"][0]["check"]["items"][0]["expected"] == "a secret fix"
    assert client.get(address("fetched", ended)).getvalue() == b"abc"
    assert client.get(reverse("fetched", args=[ended.id, 12, 1])).status_code == 404


def test_an_unfinished_rating_names_the_open_question(ended, visit):
    response = visit("rater").post(reverse("rate", args=[ended.id]), {"success": "yes"})
    assert response.status_code == 400
    assert "How was it to work with?" in response.json()["error"]


def test_images_are_cached_by_the_browser_alone(ended, visit):
    response = visit("rater").get(reverse("screen", args=[ended.id, 4]))
    assert response["Content-Type"] == "image/webp"
    assert "private" in response["Cache-Control"]
    assert "Cookie" in response["Vary"]


@pytest.mark.parametrize(("name", "seq"), [("screen", 1), ("screen", 10**30), ("motion", 4)])
def test_an_event_with_no_such_picture_is_not_found(name, seq, ended, visit):
    response = visit("rater").get(reverse(name, args=[ended.id, seq]))
    assert response.status_code == 404
    assert b"There is nothing here" in response.content
