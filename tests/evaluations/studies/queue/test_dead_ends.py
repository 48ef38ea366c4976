"""Where work cannot go on, someone is told why, and a researcher has a way out."""

import pytest
from django.urls import reverse

from evaluations.catalog import library
from evaluations.models import Study
from evaluations.studies import lifecycle, withdrawal
from evaluations.studies.queue import claims, inbox, work_reports
from evaluations.studies.queue.rater_shortage import shortages
from tests.support.rater_queue import finish, recorded_study, take, why_nothing
from tests.support.studies import end_session, enrol, launched_study

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(("action", "then"), [("reopen", "practice"), ("excuse", "live")])
def test_reported_practice_waits_for_a_researcher(action, then, admin_client):
    study, (ann, *_) = launched_study(practice_task=library.ensure_starter().tasks.first())
    work_reports.report_broken(take(ann, "practice"), "No file.")
    assert "reported its practice as broken" in why_nothing(ann)
    button = f"/admin/evaluations/study/{study.pk}/do/{action}/"
    assert button in admin_client.get(f"/admin/evaluations/study/{study.pk}/overview/").text
    assert "No report is open" in admin_client.post(button, follow=True).text
    take(ann, then)


def test_work_whose_report_is_gone_can_be_reopened():
    study, _ = launched_study(tasks=1)
    study.assignments.update(status="broken")
    assert lifecycle.reopen_broken(study) == 2


@pytest.mark.parametrize("end", [lifecycle.close, lifecycle.cancel])
def test_a_rating_is_still_owed_after_the_end(end, client):
    study, (ann, *_) = launched_study()
    checked, late = (claims.attempt_of(take(ann)) for _ in range(2))
    end_session(checked)
    end(study)
    end_session(late)
    assert [item.standing for item in inbox.items(ann)] == ["Rate it"] * 2
    client.force_login(ann)
    assert ">Inbox</a>" in client.get("/sessions/").text


def test_open_judging_says_that_the_study_closed(client):
    study, (ann, bo, _) = recorded_study(reviews_per_session=1, comparisons_per_pair=1)
    finish(take(bo))
    review, comparison = take(ann, "review"), take(bo, "comparison")
    lifecycle.close(study)
    client.force_login(ann)
    page = f"/sessions/{review.subject_id}/"
    refusal = client.post(f"{page}rate/", {"success": "yes", "collaboration": 3})
    why = "The study pilot was closed, so this review is no longer needed."
    assert refusal.json() == {"error": f"{why} Your rating was not submitted."}
    assert why in client.get(f"{page}replay/", follow=True).text
    client.force_login(bo)
    said = client.post(reverse("comparison", args=[comparison.pk]), {"choice": "tie"}, follow=True)
    assert "was closed, so this comparison is no longer needed. Your choice was not" in said.text


def test_progress_says_when_the_remaining_raters_cannot_run_the_work(admin_client):
    study, (ann, bo) = launched_study(tasks=1, raters=["ann", "bo"])
    finish(take(ann))
    assert shortages(study) == []
    withdrawal.withdraw(study.enrolments.get(rater=bo))
    enrol(study, "zoe", ["de"])
    assert shortages(study) == [("English", 1, 1)]
    page = f"/admin/evaluations/study/{study.pk}/overview/"
    assert "1 assignment in English needs at least 1 more rater" in admin_client.get(page).text
    Study.objects.update(state="closed")
    assert "cannot finish" not in admin_client.get(page).text


def test_a_skipped_review_can_leave_too_few_raters():
    study, (ann, bo) = recorded_study(raters=["ann", "bo"], reviews_per_session=2)
    finish(take(bo))
    assert shortages(study) == []
    work_reports.skip(take(ann))
    assert shortages(study) == [("English", 1, 1)]
