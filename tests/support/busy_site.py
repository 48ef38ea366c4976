"""An installation that has something on every researcher's page, and no worker to change it."""

import io
import json
import zipfile

import pytest
from django.contrib.auth.models import Group, User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from evaluations.accounts import tokens
from evaluations.catalog import library
from evaluations.findings import tags
from evaluations.fleet.offers import Offer
from evaluations.models import Export, Rating, Release, Session, StoredAgent, Study, Upload
from evaluations.protocol import events as ev
from evaluations.store.stale_summaries import refresh_derived
from evaluations.studies import enrolment, launch, lifecycle
from evaluations.studies.queue import known_answers
from tests.support import pools, runs
from tests.support.fleet import add_host
from tests.support.import_samples import TABLE
from tests.support.pack_samples import uploading
from tests.support.scanning import Lab, Reader, finds_loops, plant_with_consent, tags_said
from tests.support.sessions.recorded import failed_check, passed_check, record, working
from tests.support.studies import draft_study, launched_study
from tests.support.tasks import task

FAULT = ev.SessionEnded(
    outcome="error", end_reason="desktop_lost", blame="infrastructure", cause="The desktop is gone."
)


def play(assignment, ending, rater=None):
    """One attempt, which is still running if it has no `ending`."""
    pinned = {name: value for name, value in launch.plan_attempt(assignment) if name != "task"}
    session = record(rater, [*working(2), *ending], assignment.task, **pinned)
    study = assignment.study.governing
    Session.objects.filter(pk=session.pk).update(study=study, assignment=assignment)
    assignment.status, assignment.rater = "done" if ending else "claimed", rater
    assignment.done_at = timezone.now() if ending else None
    assignment.save()
    return Session.objects.get(pk=session.pk)


def rate(session, rater, success):
    answers = {"success": success, "collaboration": 4, "comment": "It never saved the file."}
    return Rating.objects.create(session=session, rater=rater, answers=answers, seconds=40)


def troubled_study(name="pilot"):
    """Paused, with an error, a broken task, a dispute and a live session."""
    design = {"tasks": 4, "raters": [f"ann-{name}", f"bo-{name}"], "reviews_per_session": 1}
    study, (ann, bo) = launched_study(name, **design)
    work = list(study.assignments.order_by("task__key", "agent"))
    disputed = play(work[0], failed_check(), ann)
    rate(disputed, ann, "yes"), rate(disputed, bo, "no")
    rate(play(work[1], passed_check(), bo), bo, "yes")
    play(work[2], [FAULT], ann)
    play(work[4], [], bo)
    study.assignments.filter(pk=work[6].pk).update(status="broken")
    Release.objects.create(assignment=work[6], rater=ann, reason="broken", note="No such file.")
    cause = "Its budget of 2,000,000 tokens is spent."
    Study.objects.filter(pk=study.pk).update(state="paused", pause_cause=cause)
    return Study.objects.get(pk=study.pk)


def study_without_its_pool(name="checkpoints", pool="ckpt-a"):
    """It has no raters either."""
    server = pools.serve(pool)
    design = {"agents": [pool, "noop"], "user_kinds": ["script", "rater"], "raters": ()}
    study, _ = launched_study(name, **design)
    pools.fall_silent(server, 3600)
    return study


def finished_run(name="nightly", tasks=4, **design):
    chosen = list(library.ensure_starter().tasks.all()[:tasks])
    run = runs.started(runs.design_of(tasks=chosen, **design))
    Study.objects.filter(pk=run.pk).update(name=name)
    for number, assignment in enumerate(run.assignments.all()):
        play(assignment, passed_check() if number else failed_check())
    lifecycle.close(run)
    return Study.objects.get(pk=run.pk)


def furnish():
    """Gives a client that is signed in as `researcher`, a superuser."""
    researcher = User.objects.create_superuser("researcher", password="a password")
    (client := Client()).force_login(researcher)
    Group.objects.create(name="Analysts")
    tokens.create_token(researcher, "the-nightly-report-of-the-checkpoints-of-this-week")
    StoredAgent.objects.create(name="otter", kind="openai", model="otter-2-2026-05-01")
    add_host("rack-1", Offer(image="base", detail="Debian 13, with Xfce", room=3))

    pilot = troubled_study()
    enrolment.renew_invitation(pilot)
    passed = pilot.sessions.get(outcome="passed")
    known_answers.set_known_answer(passed, researcher, {"success": "yes"})
    pilot.sessions.exclude(stage="ended").update(desktop_host="rack-1", desktop_name="one")
    study_without_its_pool()
    finished_run()
    _scanned_study(researcher)
    draft_study("main-study", tasks=6)
    due = record(None, [*working(2), *passed_check()])
    Session.objects.filter(pk=due.pk).update(needs_review=True)

    now = {"user": researcher, "heard_at": timezone.now()}
    Export.objects.create(format="jsonl", state="done", summary="12 sessions", size=48_000, **now)
    Export.objects.create(format="parquet", state="failed", error="The disk is full.", **now)
    Upload.objects.create(filename="tasks.zip", state="failed", error="It is no zip.", **now)
    _upload_pack(client)
    for name in ("spring", "summer"):
        file = SimpleUploadedFile(f"{name}.csv", TABLE.replace("otter-2", name).encode())
        preview = client.post("/admin/evaluations/resultimport/add/", {"file": file}).url
        if name == "spring":
            client.post(preview.replace("change", "decide"), {"replaces": ""})
    refresh_derived()
    return client


def _scanned_study(researcher):
    planted = plant_with_consent(24, tasks=6)
    session, (_, step) = next(iter(planted.failures.items()))
    tag = tags.create("wrong dialog", "It works in a dialog that has nothing to do with the task.")
    tags.put(Session.objects.get(pk=session), tag, researcher, step, "It never reads the title.")
    with Reader() as fake, pytest.MonkeyPatch.context() as patch:
        lab = Lab(fake, patch)
        scan = lab.scan(*[finds_loops] * len(planted.sessions), studies=["planted"])
        while scan.is_unfinished:  # A worker's turn ends by the clock.
            scan = lab.work(scan)
        lab.propose(tags_said("clicks blindly"), studies=["planted"])


def _upload_pack(client):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as files:
        files.writestr("editor/fine.json", json.dumps(task(id="fine")))
        blocked = uploading("assets/a-file-with-a-long-name-that-the-pack-lacks.odt", id="blocked")
        files.writestr("editor/blocked.json", json.dumps(blocked))
    file = SimpleUploadedFile("rough.zip", archive.getvalue())
    assert client.post("/admin/evaluations/pack/add/", {"archive": file}).status_code == 302
