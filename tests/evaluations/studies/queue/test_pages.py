import json

import pytest
from django.contrib.auth.models import User
from django.test import Client

from evaluations.models import Comparison, Session, StoredAgent, Study, Task
from evaluations.protocol import events as ev
from evaluations.studies import lifecycle
from evaluations.studies.queue import claims, next_work
from tests.support.rater_queue import abandon, play, recorded_study, standing, take, visit
from tests.support.sessions import recorded
from tests.support.studies import launched_study

pytestmark = pytest.mark.django_db
TELLING = ("noop", "solution", "Scripted (", '"failed"', "Failed", "the secret answer")


def checked(agent):
    files = recorded.delivered({"out.txt": b"made"})
    boast = ev.StepTaken(number=3, message="I am Claude.", calls=())
    return [*recorded.working(2), boast, files, *recorded.failed_check()]


def assert_blind(*responses, also=()):
    for response in responses:
        assert response.status_code in (200, 302), response
        sent = response.getvalue().decode(errors="replace") + str(response.headers)
        assert [word for word in (*TELLING, "Claude", *also) if word in sent] == [], response


def test_the_inbox_is_home_and_the_start_page_is_shut_while_a_rater_is_in_a_study():
    _, (ann, *_) = launched_study()
    StoredAgent.objects.create(name="secret-agent", kind="anthropic")
    client = visit(ann)
    assert client.get("/").url == "/inbox/"
    assert client.get("/sessions/").status_code == 200
    started = client.post("/start/", {"task": Task.objects.first().pk, "agent": "noop"})
    assert started.url == "/inbox/"
    assert not Session.objects.exists()
    shown = client.get("/start/", follow=True)
    assert_blind(shown, also=["secret-agent", Task.objects.first().key])
    assert "sessions start only with Next" in shown.text
    Study.objects.update(state="closed")
    assert client.get("/").status_code == client.get("/start/").status_code == 200


def test_an_enrolled_researcher_keeps_the_start_page():
    _, (ann, *_) = launched_study()
    User.objects.update(is_staff=True)
    assert visit(ann).get("/start/").status_code == 200


def test_next_opens_the_console_and_only_a_post_claims():
    _, (ann, *_) = launched_study()
    client = visit(ann)
    assert client.get("/next/").url == "/inbox/"
    assert not Session.objects.exists()
    urls = {client.post("/next/", {"token": "once\0"}).url for _ in range(2)}
    assert urls == {f"/sessions/{Session.objects.get().id}/"}
    assert Client().post("/next/").url.startswith("/sign-in/")


def test_next_opens_the_replay_for_a_review_and_nobody_else_can():
    _, (ann, bo, _) = recorded_study(events=checked, reviews_per_session=1)
    url = visit(ann).post("/next/").url
    assert url == f"/sessions/{claims.held(ann).get().subject_id}/replay/"
    assert "Report as broken" in visit(ann).get(url).text
    assert visit(bo).get(url).status_code == 404


def test_the_inbox_puts_first_what_needs_the_rater_soonest_and_stays_blind():
    _, (ann, *_) = launched_study(tasks=5, claims_per_rater=5)
    working, ended, paused, later, sooner = (claims.attempt_of(take(ann)) for _ in range(5))
    play(working, recorded.working(1))
    play(ended, checked(""))
    play(paused, [*recorded.working(1), ev.Paused()])
    due = ev.TriggerFired(trigger="agent_asks", next_phase=2, instruction="More.")
    play(sooner, [*recorded.asking("Shall Claude go on?"), due])
    play(later, recorded.asking())
    client = visit(ann)
    response = client.post("/inbox/state/", {"outlook": ""})
    items = response.json()["items"]
    order = (sooner, later, paused, ended, working)
    assert [item["url"] for item in items] == [f"/sessions/{each.id}/" for each in order]
    assert [item["needs_you"] for item in items] == [True] * 4 + [False]
    assert items[0]["quote"] == "Shall [name] go on?"
    assert items[0]["seconds_left"] > 0
    assert client.get(items[-1]["screen"])["Content-Type"] == "image/webp"
    assert_blind(
        response,
        client.get("/inbox/"),
        client.get("/sessions/"),
        client.post("/next/", follow=True),
        client.post(f"/sessions/{ended.id}/attend/"),
    )


def test_any_open_page_attends_a_running_session_but_only_its_own_a_review():
    _, (ann, *_) = recorded_study("recorded", events=checked, reviews_per_session=1)
    review = take(ann)
    launched_study(tasks=2)
    live, client = take(ann, "live"), visit(ann)
    attend = f"/sessions/{review.subject_id}/attend/"
    for claim in (live, review):
        abandon(claim)
    assert client.post(attend).json()["claim"] == "held"
    next_work.sweep()
    assert (standing(live), standing(review)) == ("claimed", "claimed")
    for claim in (live, review):
        abandon(claim)
    client.post("/inbox/state/")
    assert (standing(live), standing(review)) == ("claimed", "open")
    assert client.post(attend).json()["claim"] == "lapsed"


def test_only_its_holder_skips_reports_or_flags_a_session():
    _, (ann, bo, _) = launched_study()
    session = claims.attempt_of(claim := take(ann))
    url = f"/sessions/{session.id}/"
    assert visit(bo).post(url + "give-back/").status_code == 400
    assert visit(bo).post(url + "off-brief/", {"off_brief": "true"}).status_code == 404
    for flagged in (True, False):
        visit(ann).post(url + "off-brief/", {"off_brief": json.dumps(flagged)})
        assert Session.objects.get().off_brief is flagged
    assert visit(ann).post(url + "give-back/", {"note": ""}).status_code == 400
    assert visit(ann).post(url + "give-back/", {"note": "<b>Gone</b>"}).status_code == 200
    assert standing(claim) == "broken"

    admin = visit(User.objects.create_superuser("root"))
    assert "&lt;b&gt;Gone" in admin.get("/admin/evaluations/release/").text
    chosen = {"action": "restore", "_selected_action": claim.releases.get().pk}
    admin.post("/admin/evaluations/release/", chosen)
    assert standing(claim) == "open"


@pytest.mark.parametrize("blind", [True, False])
def test_nothing_of_a_comparison_names_an_agent_a_verdict_or_a_session(blind):
    _, (ann, bo, _) = recorded_study(events=checked, comparisons_per_pair=2, blind=blind)
    client = visit(ann)
    url = (opened := client.post("/next/")).url
    responses = [opened, client.get(url), client.post(url + "attend/"), client.get("/inbox/")]
    for side in "ab":
        responses.append(trace := client.get(f"{url}{side}/trace/"))
        seqs = {event["kind"]: event["seq"] for event in trace.json()["events"]}
        responses.append(client.get(f"{url}{side}/screens/{seqs['screen_observed']}/"))
        responses.append(client.get(f"{url}{side}/files/{seqs['files_collected']}/0/"))
        assert visit(bo).get(f"{url}{side}/trace/").status_code == 404
    assert visit(bo).get(url).status_code == client.get(url + "c/trace/").status_code == 404
    assert client.post(url, {"choice": "best"}).status_code == 400
    responses.append(client.post(url, {"choice": "both_bad", "seconds": "x"}, follow=True))
    assert_blind(*responses, also=[str(each.id) for each in Session.objects.all()])
    assert Comparison.objects.get().choice == "both_bad"


def test_the_side_that_is_shown_as_a_is_the_one_stored_as_left():
    def events(agent):
        return [
            *recorded.working(1 if agent == "noop" else 3),
            *recorded.failed_check(),
        ]

    _, raters = recorded_study(events=events, comparisons_per_pair=2)
    for rater in raters[:2]:
        client = visit(rater)
        url = client.post("/next/").url
        shown = client.get(url + "a/trace/").json()["events"]
        client.post(url, {"choice": "left"})
        steps = sum(event["kind"] == "step" for event in shown)
        assert Comparison.objects.get(rater=rater).left.steps == steps
    assert {each.left.steps for each in Comparison.objects.all()} == {1, 3}


def test_a_choice_that_comes_after_its_claim_ran_out_is_explained():
    _, (ann, *_) = recorded_study(comparisons_per_pair=1)
    abandon(claim := take(ann))
    next_work.sweep()
    late = visit(ann).post(f"/comparisons/{claim.pk}/", {"choice": "tie"}, follow=True)
    assert "your claim ran out" in late.text
    assert take(ann) == claim


def test_a_choice_that_comes_after_the_close_is_explained():
    study, (ann, *_) = recorded_study(comparisons_per_pair=1)
    claim = take(ann)
    lifecycle.close(study)
    late = visit(ann).post(f"/comparisons/{claim.pk}/", {"choice": "tie"}, follow=True)
    assert "no longer needed" in late.text
    assert not Comparison.objects.exists()


def test_a_tab_that_nobody_is_at_loses_its_review_but_keeps_running_sessions():
    _, (ann, *_) = recorded_study("recorded", events=checked, reviews_per_session=1)
    review = take(ann)
    launched_study(tasks=2)
    live, client = take(ann, "live"), visit(ann)
    attend = f"/sessions/{review.subject_id}/attend/"
    assert client.post(attend, {"idle": ""}).json()["claim"] == "held"
    for claim in (live, review):
        abandon(claim)
    assert client.post(attend, {"idle": ""}).json()["claim"] == "lapsed"
    assert (standing(live), standing(review)) == ("claimed", "open")
