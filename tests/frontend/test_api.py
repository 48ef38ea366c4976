import io
import re

import pytest
from django.contrib.auth.models import Permission
from django.test import Client

from evaluations.accounts import tokens
from evaluations.catalog import library
from evaluations.models import ApiToken, Export, Study, Upload
from frontend.api.root import api
from tests.support.sessions.recorded import failed_check, record, working
from tests.support.sessions.result_rows import ran

DESIGN = {"name": "pilot", "packs": ["starter"], "tasks": ["01-team-lunch"], "agents": ["noop"]}
BODIES = {
    "/studies": DESIGN,
    "/studies/{name}/copy": {"name": "again"},
    "/scanners": {"name": "stuck", "question": "Is it stuck?", "model": "reader"},
    "/tags/{tag_id}/merge": {"into": "slow"},
    **{path: {"name": "slow"} for path in ("/tags", "/sessions/{session_id}/tags")},
    **{path: {"model": "reader"} for path in ("/tag-proposals", "/tag-proposals/cost")},
}
"""For the routes that an empty object does not satisfy."""


class Caller:
    def __init__(self, user):
        self.token = tokens.create_token(user, "script")
        self._client = Client(headers={"Authorization": f"Bearer {self.token}"})

    def __call__(self, path, body=None, method="GET"):
        if body is None:
            return self._client.generic(method, f"/api/v1{path}")
        encoding = {} if "file" in body else {"content_type": "application/json"}
        send = self._client.patch if method == "patch" else self._client.post
        return send(f"/api/v1{path}", body, **encoding)


@pytest.fixture
def call(people, django_user_model):
    people["owner"] = django_user_model.objects.create_superuser("owner")
    return {name: Caller(user) for name, user in people.items()}


def routes(session):
    values = {"session_id": session.id, "name": "pilot", "command": "pause", "seq": 4}
    values |= {"a": session.id, "b": session.id}
    bodies = BODIES | {"/packs": {"file": io.BytesIO(b"{}")}}
    for path, methods in api.get_openapi_schema(path_prefix="/")["paths"].items():
        url = re.sub(r"{(\w+)}", lambda found: str(values.get(found[1], 1)), path)
        for method, about in methods.items():
            yield path, method, url, bodies.get(path, {}) if "requestBody" in about else None


def test_every_route_needs_a_token_and_a_rater_reaches_only_their_own_sessions(call, people, visit):
    session = record(people["rater"], working())
    signed_in = visit("researcher")
    for path, method, url, body in routes(session):
        assert getattr(signed_in, method)(f"/api/v1{url}").status_code == 401, path
        own, other = (call[name](url, body, method).status_code for name in ("rater", "other"))
        if re.match("/sessions/.*/(findings|tags|reviewed)", path):
            assert (own, other) == (403, 404), path
        elif path.startswith("/sessions"):
            assert (own, other) == (200, 404 if "{" in path else 200), path
        else:
            assert (own, other) == (403, 403), path
    assert call["other"]("/sessions").json() == {
        "items": [],
        "count": 0,
        "hidden": 0,
        "unindexed": 0,
    }


def test_a_revoked_token_or_a_closed_account_ends_access(call, people, visit):
    assert call["rater"].token not in str(ApiToken.objects.values())
    visit("other").post("/tokens/", {"revoke": "script"})
    assert (call["rater"]("/sessions").status_code, call["other"]("/sessions").status_code) == (
        200,
        401,
    )
    type(people["rater"]).objects.filter(username="rater").update(is_active=False)
    assert call["rater"]("/sessions").status_code == 401


def test_the_verdict_waits_for_the_rating_as_on_the_pages(call, people):
    session = record(people["rater"], [*working(), *failed_check()])
    for name, sees in (("rater", False), ("researcher", True)):
        assert (call[name](f"/sessions/{session.id}").json()["outcome"] == "failed") == sees
        assert (call[name](f"/sessions/{session.id}").json()["result"] == "failed") == sees
        assert ("the secret answer" in call[name](f"/sessions/{session.id}/events").text) == sees


def test_lists_come_in_pages(call, people):
    ids = [str(record(people["rater"], working()).id) for _ in range(3)]
    page = call["owner"]("/sessions?limit=2&offset=1").json()
    assert ([each["session"] for each in page["items"]], page["count"]) == (ids[1:], 3)
    events = call["owner"](f"/sessions/{ids[0]}/events?offset=2&limit=2").json()["events"]
    assert [each["seq"] for each in events] == [3, 4]
    tasks = call["owner"](f"/packs/{library.ensure_starter().pk}/tasks?limit=4").json()
    assert (len(tasks["items"]), tasks["count"]) == (4, 10)
    assert call["owner"]("/sessions?limit=100000").status_code == 422


def test_a_study_needs_the_admins_permissions(call, people, private_redis):
    library.ensure_starter()
    assert [call[name]("/studies", DESIGN).status_code for name in ("rater", "researcher")] == [
        403,
        403,
    ]
    people["researcher"].user_permissions.set(Permission.objects.filter(codename="add_study"))
    design = DESIGN | {"policy": {"risk": "high"}, "limits": {"steps": 7}, "consent": "We keep it."}
    assert call["researcher"]("/studies", design).status_code == 201
    study = Study.objects.get()
    assert (study.policy["risk"], study.limits, study.user_kinds, study.blind) == (
        "high",
        {"steps": 7},
        ["script"],
        True,
    )
    assert call["researcher"]("/studies/pilot/launch", {}).status_code == 403
    assert call["owner"]("/studies/pilot/pause", {}).json() == {
        "detail": "The study is not launched."
    }
    assert call["owner"]("/studies/pilot/preview").json()["sessions"] == 1


def test_a_launch_starts_its_work_without_waiting_for_the_sweep(call, private_redis):
    library.ensure_starter()
    call["owner"]("/studies", DESIGN)
    call["owner"]("/studies/pilot/launch", {})
    assert call["owner"]("/studies/pilot").json()["running"] == 1


def test_a_design_can_turn_off_what_raters_may_do(call):
    library.ensure_starter()
    assert call["owner"]("/studies", DESIGN | {"allows_stop": False}).status_code == 201
    allowed = Study.objects.values_list("allows_take_over", "allows_stop", "allows_rewind")
    assert allowed.get() == (True, False, True)


def test_a_studys_design_is_what_the_api_takes_and_is_copied_and_piloted_once(call, people):
    library.ensure_starter()
    assert [call["owner"]("/studies", DESIGN).status_code for _ in range(2)] == [201, 200]
    design = call["owner"]("/studies/pilot/design").json()
    assert call["owner"]("/studies", design | {"name": "second"}).status_code == 201
    assert "differs in seed" in call["owner"]("/studies", design | {"seed": 2}).json()["detail"]
    people["researcher"].user_permissions.set(Permission.objects.filter(codename="add_study"))
    for path, body in (("/studies/second/copy", {"name": "third"}), ("/studies/third/pilot", {})):
        assert [call["owner"](path, body).status_code for _ in range(2)] == [201, 200]
        assert call["researcher"](path, body).status_code == 403
    told = call["owner"]("/studies/third-pilot/preview").json()
    assert (told["sessions"], told["agent_hours"]["value"], told["cost"]["value"]) == (1, None, 0)
    Study.objects.filter(name="second").update(state="closed")
    assert call["owner"]("/studies", design | {"name": "second"}).status_code == 400


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"agents": ["script:/etc/passwd"]}, "agents: "),
        ({"tasks": ["nope"]}, "tasks: The chosen packs have no task nope"),
        ({"repeats": 0}, "repeats: "),
        ({"name": "a b"}, "name: "),
        ({"practice_task": "starter/nope"}, "no task starter/nope"),
        ({"rubric": [{"key": "x"}]}, "rubric: "),
        ({"policy": {"rules": {"keys": ["ctrl+nope"]}}}, "unknown key"),
        ({"agent": "noop"}, "Extra inputs"),
    ],
)
def test_a_bad_design_names_its_fault(call, change, cause):
    library.ensure_starter()
    response = call["owner"]("/studies", DESIGN | change)
    assert response.status_code in (400, 422)
    assert cause in response.text
    assert not Study.objects.exists()


def test_the_documentation_loads_nothing_from_elsewhere(db, client):
    page = client.get("/api/v1/docs").text
    assert "swagger-ui-bundle.js" in page
    assert not re.search(r"(src|href)=.https?:", page)


@pytest.mark.parametrize("path", ["/packs", "/agents", "/studies", "/exports", "/sessions"])
def test_an_offset_beyond_any_list_is_bad_input(call, path):
    assert call["owner"](f"{path}?offset={10**20}").status_code == 422


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_mistyped_route_answers_in_json(call, method):
    response = call["owner"]("/studies/", method=method)
    assert response.status_code == 404
    assert "no such route" in response.json()["detail"]


def test_a_wrong_method_is_told_the_right_one_in_json(call):
    response = call["owner"]("/report", method="POST")
    assert (response.status_code, response["Allow"]) == (405, "GET")
    assert response.json() == {"detail": "This route takes GET."}


def test_every_route_refuses_a_parameter_that_it_does_not_know(call, people):
    session = record(people["rater"], working())
    for path, method, url, body in routes(session):
        response = call["owner"](f"{url}?agnet=noop", body, method)
        assert response.status_code == 400, path
        assert response.json()["detail"].startswith("agnet: there is no such parameter."), path
    assert call["owner"]("/packs?limt=1").json()["detail"].endswith("limit, offset in its address.")
    misnamed = call["owner"]("/packs", {"file": io.BytesIO(b"{}"), "nmae": "ours"})
    assert (misnamed.status_code, misnamed.json()["detail"][:5]) == (400, "nmae:")
    assert not any(model.objects.exists() for model in (Study, Upload, Export))


@pytest.mark.parametrize(
    ("path", "body", "misspelt"),
    [
        ("/exports", {"agents": ["nop"]}, "nop"),
        ("/exports", {"agent": ["noop"]}, "agent"),
        ("/exports", {"style": "native", "assisted": False}, "Only sft and dpo"),
        ("/exports", {"format": "sft", "bases": ["good"]}, "bases"),
        ("/studies", DESIGN | {"agents": ["nop"]}, "nop"),
        ("/studies", DESIGN | {"packs": ["startre"]}, "startre"),
        ("/studies", DESIGN | {"limits": {"stpes": 1}}, "stpes"),
        ("/studies", DESIGN | {"policy": {"rsik": "low"}}, "rsik"),
        ("/sessions?study=pilto", None, "pilto"),
    ],
)
def test_a_misspelt_name_is_refused_and_named(call, path, body, misspelt):
    library.ensure_starter()
    response = call["owner"](path, body)
    assert response.status_code in (400, 422)
    assert misspelt in response.text


def test_sessions_are_found_by_their_studies_and_say_how_they_count(call):
    one, other, _ = (Study.objects.create(name=name) for name in ("one", "other", "empty"))
    for study in (one, other, None):
        ran("a", True, study=study)
    rows = call["researcher"]("/sessions?study=one&study=other").json()["items"]
    assert [(row["study"], row["standing"], row["result"]) for row in rows] == [
        ("one", "passed", "passed"),
        ("other", "passed", "passed"),
    ]
    assert call["researcher"]("/sessions?study=empty").json()["count"] == 0
    assert call["rater"]("/sessions?study=empty").status_code == 400


def test_a_report_refuses_a_misspelt_filter_and_counts_what_it_hides(call, people):
    study = Study.objects.create(name="pilot", state="running")
    assert call["researcher"]("/report?study=pilot").json()["total"]["sessions"] == 0
    for query, cause in (
        ("studies=pilot", "studies: there is no such parameter. This route takes study, agent"),
        *((f"{name}=pilto", f"no {name} 'pilto'") for name in ("study", "agent", "pack", "user")),
        ("pool=all", "pool: use any of versions"),
    ):
        response = call["researcher"](f"/report?{query}")
        assert response.status_code == 400
        assert cause in response.json()["detail"]
    ran("a", True, study=study)
    ran("a", True, study=study, rater=people["researcher"])
    report = call["researcher"]("/report?study=pilot").json()
    assert (report["total"]["sessions"], report["hidden"]) == (1, 1)
    due = ran("b", True, study=study, rater=people["rater"], needs_review=True)
    due.ratings.create(rater=people["rater"], answers={"collaboration": 1})
    report = call["researcher"]("/report?study=pilot").json()
    assert (report["questions"], report["hidden_ratings"]) == ([], 1)
