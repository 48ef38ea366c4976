"""A study or a run whose image is built again."""

import pytest

from evaluations.catalog import library
from evaluations.fleet import backends
from evaluations.fleet.offers import Offer
from evaluations.models import Assignment, Event, Study
from evaluations.sessions.planning import default_desktop
from evaluations.studies import launch, lifecycle, pinned_builds, runs, scheduler
from evaluations.studies.design import Frozen, StudyRefusedError
from tests.support.fleet import add_host
from tests.support.images import hollow_image
from tests.support.runs import design_of, started
from tests.support.studies import end_session

pytestmark = pytest.mark.django_db


@pytest.fixture
def rebuild(settings, tmp_path):
    settings.DESKCRAFT_VM_IMAGES, settings.DESKCRAFT_SESSIONS = tmp_path, 1
    return lambda: hollow_image(backends.image_store()).build


@pytest.fixture
def run(rebuild):
    """One of its three sessions has run."""
    rebuild()
    tasks = list(library.ensure_starter().tasks.all()[:3])
    return advanced(started(design_of(tasks=tasks, desktop=default_desktop("sandbox", "lab"))))


def advanced(run):
    scheduler.feed_run(run)
    for session in run.own_sessions.exclude(stage="ended"):
        end_session(session, "passed")
    run.refresh_from_db()
    return run


def test_a_study_pauses_at_a_new_build_and_goes_on_only_once_that_was_said(run, rebuild):
    (first,) = run.frozen["builds"]["lab"]
    lifecycle.pause(run)
    second = rebuild()
    lifecycle.resume(run)
    assert (advanced(run).state, run.own_sessions.count()) == ("paused", 1)
    assert f"a new build, {second}. Its sessions so far had {first}." in run.pause_cause
    assert not run.assignments.filter(status=Assignment.Status.BROKEN).exists()
    lifecycle.resume(run)
    assert (advanced(run).state, run.own_sessions.count()) == ("running", 2)
    assert Frozen.model_validate(run.frozen).desktop_in_words == [
        "Sandbox: lab",
        f"Build of lab: {first} or {second}",
    ]


def test_a_run_is_resumed_on_a_new_build_only_when_told_to(run, rebuild):
    runs.require_same_builds(run, mix=False)
    rebuild()
    with pytest.raises(StudyRefusedError, match=r"has a new build.*--mix-builds"):
        runs.require_same_builds(run, mix=False)
    runs.require_same_builds(run, mix=True)
    assert advanced(run).own_sessions.count() == 2


def test_a_host_that_joins_with_another_build_pauses_raters_work_too(run):
    run.assignments.filter(status="open").update(kind=Assignment.Kind.LIVE)
    add_host("twin", Offer(image="lab", build=run.frozen["builds"]["lab"][0]))
    scheduler.feed()
    assert Study.objects.get().state == "running"
    add_host("other", Offer(image="lab", build="its-own"))
    scheduler.feed()
    assert "a new build, its-own" in Study.objects.get().pause_cause


def test_of_two_builds_that_hosts_have_at_the_start_the_first_desktops_is_kept(rebuild):
    ours = rebuild()
    add_host("other", Offer(image="lab", build="its-own"))
    run = started(design_of(repeats=2, desktop=default_desktop("sandbox", "lab")))
    first, second = (launch.start_attempt(each, None).id for each in run.assignments.all())
    assert pinned_builds.refusal(first, {"image": "lab", "build": "its-own"}) == ""
    assert "so far had its-own" in pinned_builds.refusal(second, {"image": "lab", "build": ours})
    assert Study.objects.get().state == "paused"


def test_two_hosts_that_pin_at_once_pin_one_build(rebuild):
    desktop, first = default_desktop("sandbox", "lab"), rebuild()
    here, there = started(design_of(desktop=desktop)), Study.objects.get()
    pinned_builds.pin(here, desktop)
    rebuild()
    pinned_builds.pin(there, desktop)
    assert Study.objects.get().frozen["builds"] == {"lab": [first]}


def test_a_study_of_0_3_keeps_to_the_build_in_its_traces(run):
    del run.frozen["builds"]
    run.save()
    body = '{"desktop": {"image": "lab", "build": "old"}}'
    Event.objects.create(session=run.own_sessions.get(), seq=999, kind="desktop_ready", body=body)
    assert "so far had old" in advanced(run).pause_cause
