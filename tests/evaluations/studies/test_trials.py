"""What becomes of a planned trial, whatever happens to its sessions."""

from dataclasses import replace

import pytest

from deskcraft.launcher.services import close_sessions
from evaluations.analysis.success_rates import summarise
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.models import Session
from evaluations.sessions import control
from evaluations.store import traces
from evaluations.studies import lifecycle, scheduler
from evaluations.studies.progress import Progress
from evaluations.studies.queue import next_work, work_reports
from evaluations.studies.queue.eligibility import Matcher
from tests.support.studies import end_session, launched_study

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _four_slots(settings):
    settings.DESKCRAFT_SESSIONS = 4


def automatic_study(tasks, **design):
    return launched_study(tasks=tasks, agents=["noop"], user_kinds=["script"], **design)[0]


def fed():
    scheduler.feed()
    return list(Session.objects.exclude(stage="ended").order_by("created_at"))


def figures(*names):
    total = summarise("all", Results(Scope()).trials)
    return [total[name] for name in names or ("passed", "failed", "no_result")]


def test_a_stop_after_4_passes_of_40_leaves_4_of_4_and_36_unfinished():
    automatic_study(10, repeat_count=4)
    for session in fed():
        end_session(session)
    assert len(fed()) == 4
    close_sessions()
    assert figures("passed", "failed", "no_result", "success_rate") == [4, 0, 36, 1]
    assert figures("success_bounds") == [(0.1, 1)]


def test_stopping_deskcraft_never_wears_a_trial_out():
    study = automatic_study(2)
    for _ in range(5):
        assert len(fed()) == 2
        close_sessions()
    for session in fed():
        end_session(session)
    assert (fed(), lifecycle.retry_errors(study)) == ([], 0)
    assert figures("trials", "passed", "success_rate", "sessions") == [2, 2, 1, 12]


@pytest.mark.parametrize(
    ("outcome", "blame", "attempts", "counted"),
    [
        ("error", "infrastructure", 3, [0, 0, 1]),
        ("error", "provider", 3, [0, 0, 1]),
        ("error", "task", 1, [0, 0, 1]),
        ("error", "unknown", 1, [0, 1, 0]),
        ("failed", "agent", 1, [0, 1, 0]),
    ],
)
def test_only_faults_of_others_are_tried_again_and_twice_at_most(outcome, blame, attempts, counted):
    study = automatic_study(1)
    while live := fed():
        end_session(live[0], outcome, blame=blame)
    assert (Session.objects.count(), figures()) == (attempts, counted)
    (tally,) = Progress(study).tallies
    assert [tally.counts[name] for name in ("passed", "failed", "error")] == counted


def test_a_researchers_retry_gives_one_more_try():
    study = automatic_study(1)
    for expected in (3, 4):
        while live := fed():
            end_session(live[0], "error", blame="provider")
        assert (Session.objects.count(), Progress(study).retryable) == (expected, 1)
        assert (lifecycle.retry_errors(study), lifecycle.retry_errors(study)) == (1, 0)
    end_session(fed()[0])
    assert (fed(), figures(), Progress(study).error_count) == ([], [1, 0, 0], 0)


def test_a_trial_that_met_a_fault_waits_behind_the_others(settings):
    settings.DESKCRAFT_SESSIONS = 1
    automatic_study(3)
    first = end_session(fed()[0], "error", blame="provider")
    order = [end_session(fed()[0]).trial for _ in range(3)]
    assert order.index(first.trial) == 2


def test_six_faults_in_a_row_pause_the_study_before_they_wear_its_trials_out(settings):
    settings.DESKCRAFT_SESSIONS = 1
    study = automatic_study(10)
    while live := fed():
        end_session(live[0], "error", blame="provider")
    study.refresh_from_db()
    assert (study.pause_cause, Session.objects.count()) == (scheduler.ALL_FAIL, 6)
    lifecycle.resume(study)
    while live := fed():
        end_session(live[0])
    assert figures() == [10, 0, 0]


@pytest.mark.parametrize(
    ("ending", "counted"),
    [({"outcome": "passed"}, [1, 0, 1]), ({"outcome": "passed", "assisted": True}, [1, 1, 0])],
)
def test_a_trial_stays_in_its_row_when_a_rater_steps_in(ending, counted):
    automatic_study(2)
    alone, joined = fed()
    end_session(alone)
    state = replace(traces.load_state(joined.id), user_replaced=True)
    end_session(joined, **traces.summary(state) | {"stage": "ended"} | ending)
    for scope in (Scope(), Scope(users=["script"])):
        (row,) = Results(scope).by_agent.values()
        assert [summarise("", row)[name] for name in ("passed", "failed", "no_result")] == counted
    assert fed() == []


def test_the_brief_erases_no_miss_and_is_settled_when_the_study_ends():
    study, (ann, bo, _) = launched_study(agents=["noop"])
    stopped, checked = (next_work.claim_next(rater).attempts.get() for rater in (ann, bo))
    work_reports.flag_off_brief(stopped, ann, True)
    end_session(stopped, "cancelled", end_reason="agent_failing")
    end_session(checked, "failed")
    lifecycle.close(study)
    with pytest.raises(work_reports.WorkRefusedError, match="study has ended"):
        work_reports.flag_off_brief(Session.objects.get(pk=checked.pk), bo, True)
    assert figures() == [0, 2, 0]


def test_a_limit_that_cannot_be_kept_pauses_the_study():
    study = automatic_study(6)
    end_session(fed()[0], "error", blame="provider", end_reason="usage_unreported")
    assert len(fed()) == 3
    study.refresh_from_db()
    assert (study.state, "does not report its usage" in study.pause_cause) == ("paused", True)


@pytest.mark.parametrize("blame", ["rater", "provider", "infrastructure"])
def test_live_work_with_no_result_is_offered_to_two_more_raters(blame):
    study, raters = launched_study(tasks=1, agents=["noop"], raters=("ann", "bo", "cy", "di"))
    for rater in raters[:3]:
        claim = next_work.claim_next(rater)
        end_session(claim.attempts.get(rater=rater), "error", blame=blame)
        next_work.sweep()
        assert figures() == [0, 0, 1]
    assert isinstance(next_work.claim_next(raters[3]), next_work.NothingToDo)
    assert lifecycle.retry_errors(study) == 1
    next_work.sweep()
    end_session(next_work.claim_next(raters[3]).attempts.get(rater=raters[3]))
    assert figures("trials", "success_rate", "sessions") == [1, 1, 4]


@pytest.mark.parametrize(
    "ending",
    [
        {"outcome": "passed", "assisted": True},
        {"outcome": "cancelled", "assisted": True, "end_reason": "stopped"},
        {"outcome": "cancelled", "end_reason": "agent_failing"},
    ],
)
@pytest.mark.parametrize("skipped", [False, True])
def test_a_rescue_or_a_stop_for_failing_is_a_miss_that_nobody_runs_again(ending, skipped):
    study, (ann, bo, _) = launched_study(tasks=1, agents=["noop"])
    claim = next_work.claim_next(ann)
    if skipped:
        work_reports.skip(claim)
    end_session(claim.attempts.get(), **ending)
    assert Matcher(bo).best() is None
    next_work.sweep()
    lifecycle.close(study)
    (tally,) = Progress(study).tallies
    assert (figures(), tally.counts) == ([0, 1, 0], {"failed": 1})


def test_a_cancelled_study_keeps_its_lost_trials_in_sight():
    study = automatic_study(6)
    passed, stopped, *_ = fed()
    end_session(passed)
    control.stop_session(stopped.id)
    lifecycle.cancel(study)
    assert figures() == [1, 0, 5]
