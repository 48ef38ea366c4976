import html
import importlib
import io
import json
import re
import zipfile
from collections import Counter

import pytest
from click.testing import CliRunner
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from benchmarks.planted import plant
from deskcraft.cli import findings as command
from evaluations.accounts import tokens
from evaluations.findings import tags
from evaluations.models import Rating, Session, Tag
from tests.support.findings import looping
from tests.support.studies import launched_study


@pytest.fixture
def api(people):
    def call(method, path, body=None, who="researcher"):
        secret = tokens.create_token(people[who], f"script {people[who].api_tokens.count()}")
        client = Client(headers={"authorization": f"Bearer {secret}"})
        return client.generic(method, f"/api/v1/{path}", json.dumps(body), "application/json")

    return call


def counted(response):
    return {
        (cause.source, cause.name): {bar.agent: (len(bar.trials), bar.of) for bar in cause.bars}
        for cause, _ in response.context["causes"]
    }


def test_the_commonest_cause_is_first_and_its_bar_opens_each_planted_step(visit):
    planted, client = plant(40), visit("researcher")
    page = client.get("/findings/?pool=users")
    agents = dict(Session.objects.values_list("id", "agent"))
    loops = {pk: step for pk, (way, step) in planted.failures.items() if way == "loop"}
    times = Counter(agents[pk] for pk in loops)
    (first, bars), *_ = counted(page).items()
    assert first == ("flag", "loop")
    assert list(bars.values()) == [(times["alpha"], 20), (times["beta"], 20)]

    link = re.search(r'href="([^"]*name=loop&amp;row=beta[^"]*)"', page.text)[1]
    shown = client.get(html.unescape(link)).text
    steps = dict(re.findall(r"/sessions/([-\w]+)/replay/\?step=(\d+)&", shown))
    assert steps == {str(pk): str(step) for pk, step in loops.items() if agents[pk] == "beta"}
    session, seq = re.search(r"/sessions/([-\w]+)/thumbnails/(\d+)/", shown).groups()
    following = Session.objects.get(id=session).events.get(seq=int(seq) + 1)
    assert json.loads(following.body)["number"] == int(steps[session])


def test_only_the_session_that_decides_a_trial_counts_and_only_once(visit, people):
    first, retry, branch, unexplained = (looping() for _ in range(4))
    Session.objects.filter(id=retry.id).update(trial=first.trial)
    Session.objects.filter(id=branch.id).update(parent=first, branch_step=1)
    Session.objects.filter(id=unexplained.id).update(derived_version=Session.DERIVED_VERSION)
    tag = tags.create("<b>slow</b>")
    for session, step in ((first, 1), (first, 2), (retry, 1), (branch, 1)):
        tags.put(session, tag, people["researcher"], step)
    first.findings.create(source="scanner", name="stuck")
    page = visit("researcher").get("/findings/")
    assert {name: list(bars.values()) for (_, name), bars in counted(page).items()} == {
        name: [(1, 2)] for name in ("loop", "false_done", tag.name, "stuck", "")
    }
    assert ("<b>" in page.text, page.text.count("Scanner · model-labelled")) == (False, 1)
    moments = visit("researcher").get("/findings/moments/?source=none").context["moments"]
    assert [(each.trial.id, each.last_step) for each, _ in moments] == [(unexplained.id, 5)]


def test_the_queries_do_not_grow_with_the_sessions(visit, api):
    def queries():
        with CaptureQueriesContext(connection) as made:
            client.get("/findings/")
            client.get("/findings/moments/?source=flag&name=loop")
            assert api("GET", "findings").json()["counts"]
        return len(made)

    client = visit("researcher")
    plant(10, name="few")
    few = queries()
    plant(20, name="more")
    assert queries() == few


def test_a_researcher_who_rates_in_a_blind_study_sees_none_of_its_findings(visit, api, people):
    researcher, session = people["researcher"], looping(people["rater"])
    Rating.objects.create(session=session, rater=people["rater"], answers={})
    tags.put(session, tags.create("secret-tag"), researcher, 1)

    def sees(name):
        client, url = visit(name), f"/sessions/{session.id}"
        archive = zipfile.ZipFile(io.BytesIO(client.get(f"{url}/download/").getvalue()))
        return {
            'id="findings"' in client.get(f"{url}/replay/").text,
            "secret-tag" in client.get(f"{url}/findings/").text,
            "secret-tag" in client.get("/findings/").text,
            "Step 1" in client.get("/findings/moments/?source=tag&name=secret-tag").text,
            b"secret-tag" in archive.read("sessions.jsonl"),
            b"false_done" in archive.read("sessions.jsonl"),
            "false_done" in api("GET", "sessions", who=name).text,
            "secret-tag" in api("GET", "findings", who=name).text,
            api("PUT", f"{url[1:]}/reviewed", who=name).status_code == 200,
            api("DELETE", f"{url[1:]}/tags/0", who=name).status_code == 200,
        }

    assert (sees("researcher"), sees("rater")) == ({True}, {False})
    assert api("GET", f"sessions/{session.id}", who="rater").json()["flags"] == []
    assert "secret-tag" not in visit("researcher").get(f"/sessions/{session.id}/replay.html").text
    study, _ = launched_study(raters=[researcher])
    Session.objects.update(study=study)
    assert sees("researcher") == {False}


def test_the_chart_tells_no_verdict_of_a_session_that_waits_for_ones_review(visit, api, people):
    session, other = looping(), looping()
    study, _ = launched_study(raters=[people["rater"]])
    claimed = {"rater": people["researcher"], "status": "claimed"}
    study.assignments.create(kind="review", subject=session, task=session.task, **claimed)
    moments = visit("researcher").get("/findings/moments/?source=flag&name=false_done")
    assert [each.trial.id for each, _ in moments.context["moments"]] == [other.id]
    assert "1 session is left out" in moments.text
    said = api("GET", "findings").json()
    assert [each["session"] for each in said["sessions"]] == [str(other.id)]
    assert (said["trials"], said["count"], said["hidden"]) == (1, 1, 1)


def test_tags_through_the_api(api):
    url = f"sessions/{looping().id}"
    assert "no tag 'slow'" in api("POST", f"{url}/tags", {"name": "slow"}).json()["detail"]
    slow, _ = (api("POST", "tags", {"name": name}).json()["id"] for name in ("slow", "late"))
    for method in ("PATCH", "DELETE"):
        assert api(method, f"tags/{slow}", {}, who="rater").status_code == 403
    api("POST", f"{url}/tags", {"name": "late"})
    said = api("POST", f"{url}/tags", {"name": "Slow", "step": 1, "note": "Here."}).json()
    assert (said["flags"], said["tags"]) == (["false_done", "loop"], ["late", "slow"])
    assert api("DELETE", f"{url}/tags/{said['findings'][1]['id']}").json() == said
    assert api("DELETE", f"{url}/tags/{said['findings'][-1]['id']}").json()["tags"] == ["slow"]
    assert api("PATCH", f"tags/{slow}", {"name": "idle"}).json()["uses"] == 1
    assert api("DELETE", f"tags/{slow}").status_code == 409
    late = api("POST", f"tags/{slow}/merge", {"into": "late"}).json()
    assert api("PUT", f"{url}/reviewed").json()["reviewed"]
    [listed] = api("GET", "findings").json()["sessions"]
    assert (listed["tags"], listed["reviewed"]) == (["late"], True)
    assert api("DELETE", f"tags/{late['id']}?with_uses=1").status_code == 204
    assert api("GET", "findings?study=nowhere").status_code == 400


def test_a_refused_tag_from_the_replay_leaves_nothing_behind(visit):
    client, url = visit("researcher"), f"/sessions/{looping().id}/findings/"
    for step in ("9", "-1", "²"):
        assert client.post(url, {"do": "put", "name": "new", "step": step}).status_code == 400
    assert not Tag.objects.exists()
    panel = client.post(url, {"do": "put", "name": "new", "step": "1"}).json()
    assert [each["title"] for each in panel["findings"]] == ["new", "Loop", "False done"]
    stale = client.post("/findings/tags/", {"do": "delete", "tag": Tag.objects.get().pk, "uses": 0})
    assert (stale.status_code, "has 1 use" in stale.text) == (400, True)


def test_the_command_takes_the_reports_filters(db, monkeypatch):
    monkeypatch.setattr(importlib.import_module(command.callback.__module__), "open_home", dict)
    planted = plant(10)
    looping()
    printed = json.loads(CliRunner().invoke(command, ["--json", "--study", "planted"]).stdout)
    assert [each["session"] for each in printed["sessions"]] == [*map(str, planted.sessions)]
    for each, pk in zip(printed["sessions"], planted.sessions, strict=True):
        assert each.keys() >= {"session", "task", "agent", "flags", "tags"}
        assert set(planted.failures.get(pk, ())[:1]) <= set(each["flags"])
    assert re.search(
        r"loop \(flag\) +100% \(1/1\)", CliRunner().invoke(command, ["--pack", "starter"]).stdout
    )
    assert CliRunner().invoke(command, ["--agent", "nobody"]).exit_code == 2
