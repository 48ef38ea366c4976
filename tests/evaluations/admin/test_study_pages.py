import re

import pytest
from django.contrib.auth.models import Permission, User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from evaluations.catalog import library
from evaluations.models import Study
from evaluations.sessions.planning import limits_of
from evaluations.studies import enrolment, lifecycle, scheduler, withdrawal
from evaluations.studies.queue import next_work, work_reports
from tests.support.pages import as_shown
from tests.support.studies import draft_study, end_session, enrol, launched_study

pytestmark = pytest.mark.django_db
ACCOUNT = {"username": "new", "password1": "a long phrase", "password2": "a long phrase"}


@pytest.fixture(autouse=True)
def _quick_passwords(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


def page(study, name):
    return f"/admin/evaluations/study/{study.pk}/{name}/"


def invitation(study):
    enrolment.renew_invitation(study)
    return f"/join/{study.invitation}/"


def agreement(client, url):
    digest = re.search(r'name="agreed" value="(\w+)"', client.get(url).text)[1]
    return {"agreed": digest, "languages": ["en"]}


def test_a_study_is_designed_previewed_launched_once_and_then_frozen(admin_client):
    library.ensure_starter()
    add = "/admin/evaluations/study/add/"
    design = {"name": "s", "task_packs": ["starter"], "task_domains": ["editor"], "consent": "Hi"}
    form = as_shown(admin_client, add) | design | {"agents": ["noop"], "user_kinds": ["rater"]}
    refused = admin_client.post(add, form | {"task_keys": "nope"})
    assert "have no task nope" in refused.text
    shown = admin_client.post(add, form, follow=True)
    assert shown.redirect_chain, shown.context["errors"]
    assert "too few eligible raters" in shown.text
    study, click = Study.objects.get(), {"fingerprint": shown.context["plan"].fingerprint}
    for _ in range(2):
        admin_client.post(page(study, "do/launch"), click)
    assert study.assignments.count() == 4
    stale = form | {"seed": 9, "steps": 5, "agents": ["solution"], "budget_tokens": 77}
    assert "design is frozen" in admin_client.post(page(study, "change"), stale, follow=True).text
    study.refresh_from_db()
    assert (study.seed, study.limits["steps"], study.agents) == (1, 100, ["noop"])
    assert (study.budget_tokens, study.blind, enrolment.consent_text(study)) == (77, True, "Hi")
    frozen = strip_tags(admin_client.get(page(study, "change")).text)
    for words in ("starter (version 1)", "Steps: 100", "Risk: As each task says", "rm -, sudo"):
        assert words in frozen


def test_looking_and_acting_need_their_own_permissions(client):
    study, (ann, *_) = launched_study()
    draft, link = draft_study("draft"), invitation(study)
    withdraw = page(study, f"raters/{study.enrolments.first().pk}")
    client.force_login(ann)
    assert client.get(page(study, "overview")).status_code == 302
    User.objects.update(is_staff=True)
    assert client.get(page(study, "overview")).status_code == 403
    ann.user_permissions.add(Permission.objects.get(codename="view_study"))
    for each in (study, draft):
        for name in ("overview", "change", "raters"):
            shown = client.get(page(each, name))
            assert shown.status_code == 200
            assert link not in shown.text
    assert {client.post(url).status_code for url in (page(study, "do/pause"), withdraw)} == {403}


def test_only_a_post_acts(admin_client):
    study, _ = launched_study()
    for action, state in (("pause", "paused"), ("cancel", "cancelled"), ("close", "closed")):
        admin_client.get(page(study, f"do/{action}"))
        assert Study.objects.get().state != state
        admin_client.post(page(study, f"do/{action}"))
        assert Study.objects.get().state == state
    assert "The study is closed." in admin_client.post(page(study, "do/resume"), follow=True).text


def test_the_queries_of_a_page_do_not_grow_with_the_study(admin_client, settings):
    def queries(tasks):
        settings.DESKCRAFT_SESSIONS = 12 * tasks
        names = [f"{tasks}-{number}" for number in range(tasks + 1)]
        study, raters = launched_study(
            f"s{tasks}", tasks + 1, names, user_kinds=["rater", "script"]
        )
        scheduler.feed()
        for session in study.sessions.all()[:tasks]:
            end_session(session, "error", blame="task")
        scheduler.settle()
        for rater in raters[1:]:
            work_reports.report_broken(next_work.claim_next(rater), "Broken.")
        with CaptureQueriesContext(connection) as seen:
            now = admin_client.get(page(study, "overview")).context["now"]
            admin_client.get(page(study, "raters"))
        assert len(now.errors) == len(now.reports) == tasks
        assert now.desktops
        return len(seen)

    assert queries(1) == queries(3)


def test_a_link_makes_an_account_only_with_consent(client):
    study = draft_study()
    link = invitation(study)
    assert "sent to the provider" in client.get(link).text
    form = agreement(client, link) | ACCOUNT
    for fault in ({"agreed": ""}, {"languages": []}, {"languages": ["xx"]}, {"password2": "no"}):
        assert client.post(link, form | fault).status_code == 400
    assert not User.objects.exists()
    assert client.post(link, form, follow=True).redirect_chain == [("/inbox/", 302)]
    rater = User.objects.get(is_staff=False)
    assert enrolment.active(rater).get().languages == ["en"]


def test_a_link_takes_the_signed_in_account_until_it_is_revoked(client):
    study = draft_study()
    replaced, link = invitation(study), invitation(study)
    client.force_login(rater := User.objects.create_user("known"))
    form = agreement(client, link)
    assert client.post(replaced, form).status_code == 404
    client.post(link, form)
    enrolment.revoke_invitation(study)
    assert client.get(link).status_code == 404
    assert enrolment.active(rater).exists()


def test_a_new_consent_text_must_be_agreed_to_again(client):
    study, (ann, *_) = launched_study()
    client.force_login(ann)
    url = "/studies/pilot/consent/"
    old = agreement(client, url)
    for text in ("First try.", "We keep it\r\nten years.", "We keep it\nten years. "):
        enrolment.revise_consent(study, text)
    assert study.consent_version == 2
    assert isinstance(next_work.claim_next(ann), next_work.NothingToDo)
    assert url in client.get("/inbox/").text
    assert "has just changed" in client.post(url, old).text
    assert not enrolment.active(ann)
    client.post(url, agreement(client, url))
    assert next_work.claim_next(ann).kind == "live"


def test_a_rater_withdraws_only_themselves_and_even_after_the_close(client):
    study, (ann, *_) = launched_study()
    draft_study("foreign")
    lifecycle.close(study)
    client.force_login(ann)
    assert client.post("/studies/foreign/withdraw/").status_code == 404
    assert "are deleted" in client.post("/studies/pilot/withdraw/", {"purge": ""}, follow=True).text
    assert study.enrolments.exclude(withdrawn_at=None).get().rater == ann


def test_whoever_has_withdrawn_cannot_join_again(client):
    study = draft_study()
    link = invitation(study)
    form = agreement(client, link)
    client.force_login(ann := enrol(study, "ann"))
    withdrawal.withdraw(study.enrolments.get())
    assert "you cannot join this study again" in client.post(link, form, follow=True).text
    assert not enrolment.active(ann)


@pytest.mark.parametrize("end", ["withdrawn", "closed"])
def test_an_invited_account_never_gets_the_start_page_and_can_always_find_its_studies(client, end):
    study, (known, *_) = launched_study()
    link = invitation(study)
    client.post(link, agreement(client, link) | ACCOUNT)
    invited = User.objects.get(username=ACCOUNT["username"])
    if end == "closed":
        lifecycle.close(study)
    for place in study.enrolments.all() if end == "withdrawn" else ():
        withdrawal.withdraw(place)
    assert client.post("/start/").url == "/inbox/"
    home = client.get("/", follow=True).text
    assert 'href="/start/"' not in home
    invited.groups.clear()
    for rater in (invited, known):
        client.force_login(rater)
        assert 'href="/studies/"' in client.get("/start/").text


def test_the_raters_page_has_pseudonyms_at_once_and_says_when_its_link_is_local(
    admin_client, settings
):
    settings.ALLOWED_HOSTS = ["127.0.0.1", "lab.test"]
    invitation(study := draft_study())
    ann = enrol(study, "ann")
    for host, is_local in (("127.0.0.1:8000", True), ("lab.test", False)):
        shown = admin_client.get(page(study, "raters"), headers={"host": host}).text
        assert ("only on this computer" in shown) == is_local
        assert ann.pseudonym.name in shown


def test_task_keys_may_come_with_commas_and_a_question_is_told_that_it_needs_a_key(admin_client):
    one, two, three = library.ensure_starter().tasks.values_list("key", flat=True)[:3]
    add = "/admin/evaluations/study/add/"
    design = {"name": "s", "task_packs": ["starter"], "task_keys": f"{one}, {two},\r\n{three}"}
    form = as_shown(admin_client, add) | design
    keyless = '[{"key": "", "prompt": "Safe?", "kind": "yes_no"}]'
    assert "Question 1: it needs a key" in admin_client.post(add, form | {"rubric": keyless}).text
    admin_client.post(add, form)
    assert Study.objects.get().task_keys == [one, two, three]


@pytest.mark.parametrize(("key", "ticked"), [("02-sort-photos", ["en"]), ("06-meeting-notice", [])])
def test_no_language_but_the_pages_own_is_ticked_for_a_rater(client, key, ticked):
    shown = client.get(invitation(draft_study(task_keys=[key]))).text
    assert re.findall(r'name="languages" value="(\w+)" checked', shown) == ticked


@pytest.mark.parametrize(
    ("typed", "expected"),
    [({}, (None, 20)), ({"working_seconds": 3600, "check_wait_seconds": 0}, (3600, 0))],
)
def test_the_limits_that_are_left_empty_follow_the_rules(admin_client, typed, expected):
    add = "/admin/evaluations/study/add/"
    admin_client.post(
        add, as_shown(admin_client, add) | {"name": "s", "rule_set": "benchmark"} | typed
    )
    limits = limits_of(Study.objects.get())
    assert (limits.working_seconds, limits.check_wait_seconds) == expected
