import pytest

from evaluations.agents.registry import parse_spec
from evaluations.catalog import library
from evaluations.models import Session, Study, Task
from evaluations.sessions import control, queueing
from evaluations.studies import lifecycle, scheduler
from evaluations.studies.design import StudyRefusedError
from evaluations.studies.progress import Progress
from evaluations.studies.queue import next_work, work_reports
from tests.support.studies import end_session, launched_study

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _four_slots(settings):
    settings.DESKCRAFT_SESSIONS = 4


def automatic_study(name="pilot", **design):
    return launched_study(name, 3, **{"user_kinds": ["script"]} | design)[0]


def live():
    return list(Session.objects.exclude(stage="ended"))


def statuses(study):
    return sorted(study.assignments.values_list("status", flat=True))


def test_automatic_work_fills_the_slots_and_a_pause_holds_it():
    study = automatic_study()
    scheduler.feed()
    scheduler.feed()
    assert len(live()) == 4
    lifecycle.pause(study)
    end_session(live()[0])
    scheduler.feed()
    assert statuses(study) == ["claimed"] * 3 + ["done"] + ["open"] * 2
    lifecycle.resume(study)
    scheduler.feed()
    assert len(live()) == 4


def test_studies_share_the_slots():
    studies = automatic_study("a"), automatic_study("b")
    scheduler.feed()
    assert [each.sessions.count() for each in studies] == [2, 2]


def test_the_workers_of_one_command_take_no_study_work(settings):
    settings.DESKCRAFT_FEEDS_STUDIES = False
    automatic_study()
    scheduler.feed()
    assert live() == []


def test_raters_keep_slots_and_go_first_in_the_queue():
    _, (ann, *_) = launched_study(tasks=3, user_kinds=["rater", "script"])
    scheduler.feed()
    assert len(live()) == 2
    claim = next_work.claim_next(ann)
    assert queueing.waiting().first() == claim.attempts.get()


def test_a_spent_budget_pauses_the_study_and_loses_nothing():
    study, (ann, *_) = launched_study(user_kinds=["rater", "script"], budget_tokens=10)
    scheduler.feed()
    next_work.claim_next(ann)
    for session in live():
        end_session(session, "cancelled", end_reason="study_budget", tokens=10)
    next_work.sweep()
    scheduler.feed()
    study.refresh_from_db()
    assert (study.state, statuses(study)) == ("paused", ["open"] * 8)
    assert "10 tokens" in study.pause_cause
    with pytest.raises(StudyRefusedError, match="Raise it"):
        lifecycle.resume(study)
    Study.objects.update(budget_tokens=1000)
    lifecycle.resume(study)
    scheduler.feed()
    assert len(live()) == 2


def test_what_cannot_start_or_was_reported_waits_to_be_reopened():
    study, (ann, *_) = launched_study(tasks=1, user_kinds=["rater", "script"])
    work_reports.report_broken(next_work.claim_next(ann), "The editor never opens.")
    Task.objects.update(needs=["sudo"])
    scheduler.feed()
    now = Progress(study)
    assert (now.broken, now.reports[0].note) == (4, "The editor never opens.")
    assert "needs sudo" in now.refusals[0][-1]
    assert lifecycle.reopen_broken(study, task_id=0) == 0
    assert lifecycle.reopen_broken(study) == 4
    now = Progress(study)
    assert (statuses(study), now.reports, now.refusals) == (["open"] * 4, [], [])


@pytest.mark.parametrize("end", [lifecycle.cancel, lifecycle.close])
def test_ending_a_study_stops_its_own_work_and_keeps_the_verdicts(end):
    study, (ann, bo, _) = launched_study(tasks=1, user_kinds=["rater", "script"])
    scheduler.feed()
    end_session(live()[0])
    end_session(next_work.claim_next(ann).attempts.get())
    next_work.claim_next(bo)
    task = library.ensure_starter().tasks.first()
    plan = control.plan_session(task, parse_spec("noop"), with_rater=False)
    unrelated = control.start_session(task, plan)
    end(study)
    scheduler.feed()
    assert (live(), statuses(study)) == ([unrelated], ["cancelled"] * 2 + ["done"] * 2)
    with pytest.raises(StudyRefusedError, match=study.state):
        lifecycle.resume(study)
    with pytest.raises(control.SessionRefusedError, match=study.state):
        control.plan_session(task, parse_spec("noop"), with_rater=False, study=study)
