"""The list's page, the API's list, and going through a list from the replay."""

import html
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks.planted import plant
from evaluations.accounts import tokens
from evaluations.models import Enrolment, Study
from tests.support.sessions.listed import saying, script, stored


@pytest.fixture
def client(visit, people):
    client = visit("researcher")
    secret = tokens.create_token(people["researcher"], "script")
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {secret}"
    return client


def place_of(client, replay):
    """What the replay at this address is told."""
    address = urlsplit(replay)
    path = address.path.replace("replay", "neighbours")
    return client.get(path, {"list": parse_qs(address.query)["list"]}).json()


def walk(client, replay, way):
    while replay:
        yield replay
        replay = place_of(client, replay)[way]


def test_a_hit_is_shown_as_text_and_opens_at_its_step(client):
    session = saying("first", "<b>Café</b> & tea", score=0)
    page = client.get("/sessions/", {"q": "cafe", "agent": ""}).text
    assert "&lt;b&gt;<mark>Café</mark>&lt;/b&gt; &amp; tea" in page
    link = f"/sessions/{session.id}/replay/?step=2&seq=9&list=%2Fsessions%2F%3Fq%3Dcafe"
    assert f'href="{html.escape(link)}">Reasoning, step 2<' in page
    assert f'src="/sessions/{session.id}/thumbnails/12/"' in page
    assert "The check scored 0" in page
    [row] = client.get("/api/v1/sessions", {"q": "cafe", "outcome": "failed"}).json()["items"]
    assert row["hit"] == {"seq": 9, "step": 2, "kind": "Reasoning", "snippet": "<b>Café</b> & tea"}


def test_a_bad_value_keeps_the_form_and_says_what_is_wrong(client):
    saying()
    asked = {"q": "kept\0", "outcome": "<pased>"}
    page, answer = client.get("/sessions/", asked), client.get("/api/v1/sessions", asked)
    assert (page.status_code, answer.status_code) == (400, 400)
    assert "There is no outcome “&lt;pased&gt;”" in page.text
    assert 'value="kept "' in page.text
    assert "outcome: There is no outcome “<pased>”" in str(answer.json())
    assert "No session matches" in client.get("/sessions/?q=absent").text


def test_a_row_tells_a_blind_viewer_nothing(visit, people):
    study = Study.objects.create(name="blind", state="running", blind=True)
    Enrolment.objects.create(study=study, rater=people["researcher"])
    events = script().claim("fail").end("fail", 0)
    for name in ("rater", "researcher"):
        session = stored(events, agent=f"Falcon-{name}", study=study, rater=people[name])
        session.findings.create(source="scanner", name="Sloppy")
    for name in ("rater", "researcher"):
        page = visit(name).get("/sessions/").text
        rows = page[page.index("<tbody") :]
        assert not re.search("gave up|Sloppy|check scored", rows, re.I)
        assert f"Falcon-{name}" not in page
        assert ('name="q"' in page) == (name == "researcher")
    assert visit("rater").get("/sessions/?sort=agent").status_code == 400


def test_next_and_previous_keep_the_filters_and_the_order_across_pages(client, monkeypatch):
    monkeypatch.setattr("frontend.views.session_list.PAGE_SIZE", 2)
    for steps in (3, 1, 2):
        saying(*["other"] * (steps - 1), "wanted")
    saying("other")
    address = "/sessions/?q=wanted&sort=-steps"
    listed = [r.replay for n in (1, 2) for r in client.get(f"{address}&page={n}").context["rows"]]
    assert [re.findall(r"\?step=(\d)", each) for each in listed] == [["3"], ["2"], ["1"]]
    assert list(walk(client, listed[0], "next")) == listed
    assert place_of(client, listed[2]) == {
        "position": 3,
        "count": 3,
        "list": f"{address}&page=2",
        "previous": listed[1],
        "next": None,
    }


def test_a_session_that_leaves_the_list_keeps_its_neighbours(client, people):
    sessions = [saying() for _ in range(3)]
    first, middle, last = (
        r.replay for r in client.get("/sessions/?rating=unrated").context["rows"]
    )
    sessions[1].ratings.create(rater=people["researcher"], answers={"success": "yes"})
    place = place_of(client, middle)
    assert [place[k] for k in ("position", "count", "previous", "next")] == [None, 2, first, last]


def test_only_a_list_of_ours_is_followed(client):
    address = f"/sessions/{saying().id}/neighbours/"
    bad = ["", "//example.test/sessions/", "/tokens/", "/sessions/?end=x", "/results/x/1/", "/\0"]
    assert [client.get(address, {"list": each}).status_code for each in bad] == [400] * len(bad)


def test_the_trials_behind_a_number_have_the_same_rows(client):
    for key in "abc":
        stored(script().claim("fail").end("fail", 0), key)
    behind = re.search(r'href="(/results/success/1/[^"]+)"', client.get("/results/").text)
    page = client.get(html.unescape(behind[1]))
    assert page.text.count('class="why" title="The agent gave up"') == 3
    listed = [row.replay for row in page.context["rows"]]
    assert list(walk(client, listed[-1], "previous")) == listed[::-1]


def test_the_moments_behind_a_bar_lead_to_each_other(client):
    for key, played in (("a", script()), ("b", script().click(1, 1))):
        stored(played.claim("fail").end("fail", 0), key)
    page = client.get("/findings/moments/?source=flag&name=gave_up")
    listed = [replay for _, replay in page.context["moments"]]
    assert [re.findall(r"\?step=(\d)", each) for each in listed] == [["2"], ["1"]]
    assert list(walk(client, listed[0], "next")) == listed


def test_the_number_of_queries_is_constant(client):
    addresses = [
        "/sessions/",
        "/sessions/?q=click+view&outcome=failed&flag=loop&agent=beta&sort=-rating",
        "/api/v1/sessions?q=click&rating=rated",
    ]

    def count(address):
        with CaptureQueriesContext(connection) as queries:
            assert client.get(address).status_code == 200
        return len(queries)

    plant(10, name="few", seed=3)
    assert client.get(addresses[1]).context["rows"]
    count(addresses[2])  # The token's first use is recorded.
    few = list(map(count, addresses))
    plant(16, name="many")
    assert list(map(count, addresses)) == few
