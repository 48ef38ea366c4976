"""A researcher's home page, the navigation and a study's tabs."""

import re
from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.auth.models import Permission, User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from evaluations.agents.registry import parse_spec
from evaluations.models import Export, Session, Study
from evaluations.models.jobs import Job
from evaluations.protocol import events as ev
from evaluations.store.stale_summaries import refresh_derived
from evaluations.studies.progress import Progress
from frontend.home import jobs
from tests.support.busy_site import finished_run, study_without_its_pool, troubled_study
from tests.support.fleet import add_host
from tests.support.sessions.recorded import passed_check, record
from tests.support.studies import draft_study, enrol


def attention(client):
    return {item.what: item for item in client.get("/").context["attention"]}


def links(page, label):
    nav = re.search(f'(?s)<nav class="tabs" aria-label="{label}">.*?</nav>', page.text)[0]
    found = re.findall(r'<a href="[^"]+"( aria-current="page")?>(.+?)</a>', nav)
    return [f"[{name}]" if current else name for current, name in found]


def test_an_empty_installation_says_what_comes_next(admin_client):
    assert admin_client.get("/admin/").context["next_step"].title == "Try a session"
    record(None, [ev.DesktopReady(), *passed_check()])
    page = admin_client.get("/")
    assert page.context["next_step"].title == "Add your agent"
    assert [card.study for card in page.context["cards"]] == [None]
    draft_study()
    assert admin_client.get("/").context["steps"] == []


def test_the_home_page_lists_what_waits_in_no_more_queries_for_more_studies(admin_client):
    def queries():
        refresh_derived()
        with CaptureQueriesContext(connection) as made:
            admin_client.get("/")
        return len(made)

    pilot, waiting = troubled_study(), study_without_its_pool()
    Session.objects.filter(outcome="error").update(needs_review=True)
    for days in (0, 8):
        then = timezone.now() - timedelta(days=days)
        failed = Export.objects.create(format="csv", state="failed", error="Full.", heard_at=then)
    refresh_derived()
    for outcome, flag in (("passed", "invalid_action"), ("failed", "no_effect")):
        pilot.sessions.get(outcome=outcome).findings.create(source="flag", name=flag, step=1)
    page = admin_client.get("/")
    found = {item.what: item for item in page.context["attention"]}
    assert list(found) == [
        "No worker is running",
        "checkpoints waits for an agent",
        "checkpoints has too few raters",
        "pilot is paused",
        "1 trial of pilot ended in an error",
        "1 assignment of pilot cannot be done",
        f"The csv export {failed.pk - 1} failed",
        "1 disagreement in pilot",
        "1 review due",
    ]
    assert found["pilot is paused"].why == pilot.pause_cause
    assert len(admin_client.get(found["1 review due"].url).context["rows"]) == 1

    _, card = page.context["cards"]
    now = Progress(pilot)
    assert card.brief == (now.total, now.done, now.broken, now.error_count) == (8, 3, 1, 1)
    table, _ = admin_client.get(card.links[0].url).context["tables"][0]
    assert [(agent, cell.estimate) for agent, cell in card.rates] == [
        (agent, next(cell.estimate for cell in table.rows[agent] if cell.estimate))
        for agent in ("Scripted (noop)", "Scripted (solution)")
    ]
    cause = admin_client.get(card.commonest.url).context["cause"]
    assert (cause.name, card.commonest.title, card.commonest.trials) == (
        "no_effect",
        cause.title,
        1,
    )

    before = queries()
    troubled_study("second"), study_without_its_pool("third", "ckpt-b")
    assert queries() == before
    add_host("rack-1")
    Study.objects.filter(pk__in=[pilot.pk, waiting.pk]).update(state="closed")
    assert [what for what in attention(admin_client) if "second" not in what][:3] == [
        "third waits for an agent",
        "third has too few raters",
        "1 trial of pilot ended in an error",
    ]


def test_a_researcher_sees_only_what_they_may_open_and_stays_blind(client, db):
    study = troubled_study()
    client.force_login(staff := User.objects.create(username="staff", is_staff=True))
    page = client.get("/")
    assert not re.search('href="/admin/(?!evaluations/host|password)', page.text)
    assert page.context["cards"][0].rates

    staff.user_permissions.add(Permission.objects.get(codename="view_study"))
    enrol(study, staff)
    page = client.get("/")
    assert "pilot is paused" in page.text
    assert "its results are kept from you" in page.text
    assert not re.search("Scripted|Passed|Failed", page.text)


def test_a_run_is_compared_with_the_last_of_another_agent(admin_client):
    for name, agent in (("old", "solution"), ("again", "noop"), ("new", "noop")):
        finished_run(name, tasks=1, agent=parse_spec(agent))
    link = admin_client.get("/").context["cards"][0].links[2]
    assert (link.label, link.url) == ("Compare with old", "/compare/?study=old&study=new")


@pytest.mark.parametrize(
    ("state", "run_key", "tabs"),
    [
        ("draft", "", "Design [Raters] Preview"),
        ("running", "", "Design Raters Progress [Results] Findings Quality Export"),
        ("running", "", "Design Raters Progress Results Findings [Quality] Export"),
        ("closed", "key", "Design Progress Results [Findings] Export"),
        ("closed", "key", "Design Progress Results Findings [Export]"),
    ],
)
def test_a_study_is_one_page_with_the_tabs_that_mean_something(admin_client, state, run_key, tabs):
    study = Study.objects.create(name="pilot", state=state, run_key=run_key)
    address = {
        "Raters": f"/admin/evaluations/study/{study.pk}/raters/",
        "Results": "/results/?study=pilot",
        "Findings": "/findings/?study=pilot",
        "Quality": f"/admin/evaluations/study/{study.pk}/adjudication/",
        "Export": "/admin/evaluations/export/add/?study=pilot",
    }
    page = admin_client.get(address[re.search(r"\[(.+)\]", tabs)[1]])
    assert links(page, "The study’s pages") == tabs.split()
    assert [name for name in links(page, "Site") if "[" in name] == ["[Studies]"]


def test_the_home_page_knows_every_kind_of_job():
    assert set(jobs.KINDS) == {model for model in apps.get_models() if issubclass(model, Job)}
