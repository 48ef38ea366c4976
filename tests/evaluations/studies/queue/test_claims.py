from collections import Counter

import pytest
from django.db import transaction

from evaluations.catalog import library
from evaluations.models import Pack, Release, Session, Study, Task
from evaluations.store import traces
from evaluations.studies import enrolment, withdrawal
from evaluations.studies.queue import claims, next_work, work_reports
from evaluations.studies.queue.eligibility import Matcher
from tests.support.rater_queue import (
    abandon,
    finish,
    play,
    recorded_study,
    standing,
    take,
    why_nothing,
    work_through,
)
from tests.support.sessions.recorded import record, working
from tests.support.studies import end_session, enrol, launched_study

pytestmark = pytest.mark.django_db
ONE_AGENT = {"tasks": 1, "agents": ["noop"]}


def test_a_desktop_starts_only_with_a_claim_and_a_double_click_claims_once():
    _, (ann, *_) = launched_study()
    next_work.sweep()
    assert not Session.objects.exists()
    claim = next_work.claim_next(ann, "click")
    assert next_work.claim_next(ann, "click") == claim
    session = Session.objects.get()
    assert (session.rater, session.assignment, session.is_queued) == (ann, claim, True)
    assert claims.held_by(ann, session) == claim
    assert next_work.claim_next(ann, "another") != claim


def test_a_rater_holds_no_more_than_the_study_allows():
    _, (ann, *_) = launched_study(tasks=3, claims_per_rater=2)
    first, _ = take(ann), take(ann)
    assert "you hold 2" in why_nothing(ann)
    finish(first)
    take(ann, "live")


def test_an_abandoned_claim_returns_to_the_queue_and_its_session_stops():
    _, (ann, bo, _) = launched_study(**ONE_AGENT)
    claim = take(ann)
    assert "under way" in why_nothing(bo)
    abandon(claim)
    next_work.sweep()
    assert traces.load_state(Session.objects.get().id).end.outcome == "cancelled"
    assert not claims.keep_alive(claim)
    assert not claims.complete(claim, ann)
    assert "needs another rater" in why_nothing(ann)
    assert take(bo) == claim


def test_a_claim_that_is_kept_alive_stays():
    _, (ann, *_) = launched_study()
    abandon(claim := take(ann))
    assert claims.keep_alive(claim)
    next_work.sweep()
    assert (standing(claim), Session.objects.get().stage) == ("claimed", "preparing")


def test_a_review_that_lapsed_may_be_taken_again_and_one_that_was_skipped_never():
    _, (ann, bo, _) = recorded_study(agents=["noop"], reviews_per_session=2)
    abandon(claim := take(ann, "review"))
    next_work.sweep()
    assert standing(claim) == "open"
    work_reports.skip(again := take(ann))
    assert again == claim
    assert "seen or skipped" in why_nothing(ann)
    take(bo, "review")


@pytest.mark.parametrize(
    ("ending", "at_once", "when_expired"),
    [
        ({"outcome": "failed"}, "claimed", "done"),
        ({"outcome": "cancelled"}, "open", "open"),
        ({"outcome": "error", "blame": "rater"}, "open", "open"),
        ({"outcome": "error", "blame": "provider"}, "open", "open"),
        ({"outcome": "error", "blame": "unknown"}, "done", "done"),
    ],
)
def test_what_an_unrated_session_does_to_its_assignment(ending, at_once, when_expired):
    _, (ann, *_) = launched_study(**ONE_AGENT)
    end_session(claims.attempt_of(claim := take(ann)), **ending)
    next_work.sweep()
    assert standing(claim) == at_once
    abandon(claim)
    next_work.sweep()
    assert standing(claim) == when_expired


def test_a_rating_that_comes_before_the_verdict_waits_for_it():
    _, (ann, *_) = launched_study(**ONE_AGENT)
    session = end_session(claims.attempt_of(claim := take(ann)), "", stage="checking")
    session.ratings.create(rater=ann, answers={})
    claims.complete(claim, ann)
    assert standing(claim) == "claimed"
    end_session(session)
    next_work.sweep()
    assert standing(claim) == "done"


@pytest.mark.parametrize("work", [{"reviews_per_session": 1}, {"comparisons_per_pair": 1}])
@pytest.mark.parametrize("then", [finish, work_reports.skip])
def test_no_live_work_on_a_task_that_was_judged_in_another_study(work, then):
    _, (ann, bo, _) = recorded_study("earlier", **work)
    then(take(ann))
    Study.objects.update(state="closed")
    launched_study("later", tasks=1)
    assert "later: what is left needs another rater" in why_nothing(ann)
    take(bo, "live")


@pytest.mark.parametrize("differs", [{"content_hash": "edited"}, {"key": "renamed"}])
def test_no_live_work_on_a_task_that_was_run_in_another_version_of_its_pack(differs):
    study, (ann, bo, _) = launched_study(tasks=1)
    task = study.assignments.first().task
    session = end_session(record(ann, task=task))
    older = Pack.objects.create(name="starter", version=0)
    same = {"key": task.key, "content_hash": task.content_hash}
    session.task = Task.objects.create(pack=older, **same | differs)
    session.save()
    assert "needs another rater" in why_nothing(ann)
    take(bo, "live")


def test_practice_comes_first_and_rules_its_task_out():
    practice = library.ensure_starter().tasks.first()
    study, (ann, *_) = launched_study(tasks=2, reviews_per_session=1)
    Study.objects.update(practice_task=practice)
    claim = take(ann, "practice")
    assert "practice session first" in why_nothing(ann)
    with pytest.raises(work_reports.WorkRefusedError, match="cannot be skipped"):
        work_reports.skip(claim)
    end_session(claims.attempt_of(claim), "cancelled")
    session = finish(take(ann, "practice"))
    assert [(each.kind, each.task == practice) for each in work_through(ann)] == [("live", False)]
    assert not session.judgings.exists()
    assert study.assignments.filter(kind="practice").count() == 1


def test_work_goes_only_to_raters_of_its_language():
    study, (ann, *_) = launched_study(**ONE_AGENT, reviews_per_session=1)
    study.assignments.update(language="zh")
    assert "languages that you did not list" in why_nothing(ann)
    finish(take(enrol(study, "mei", ["zh"]), "live"))
    assert "languages that you did not list" in why_nothing(ann)
    take(enrol(study, "li", ["en", "zh"]), "review")


def test_reviews_do_not_use_up_the_raters_whom_live_work_needs():
    _, (ann, bo, cy) = launched_study(tasks=1, reviews_per_session=1)
    finish(take(ann, "live"))
    running = take(bo, "live")
    assert "must wait" in why_nothing(bo), "a review would show bo the later phases"
    assert "must wait" in why_nothing(cy), "cy alone could take over from bo"
    work_reports.skip(running)
    finish(take(cy, "live"))
    take(cy, "review")


def test_a_review_need_not_wait_when_another_rater_could_step_in():
    _, (ann, bo, cy, di) = launched_study(
        tasks=1, raters=("ann", "bo", "cy", "di"), reviews_per_session=2
    )
    finish(take(ann))
    take(bo, "live")
    take(cy, "review")
    assert "must wait" in why_nothing(di)


def allocation(seed):
    """The agents that each of four raters meets, taking turns."""
    with transaction.atomic():
        study, raters = launched_study(tasks=6, raters="abcd", repeat_count=2, seed=seed)
        study.assignments.update(language="")
        met = {rater.username: [] for rater in raters}
        for _ in range(4):
            for rater in raters:
                finish(claim := take(rater, "live"))
                met[rater.username].append((claim.task.key, claim.agent))
        transaction.set_rollback(True)
    return met


def test_agents_are_spread_evenly_over_raters_and_the_seed_decides_how():
    library.ensure_starter()
    first, again, other = allocation(1), allocation(1), allocation(2)
    assert first == again
    agents = [[[agent for _, agent in met] for met in each.values()] for each in (first, other)]
    assert agents[0] != agents[1]
    for met in agents[0] + agents[1]:
        assert Counter(met) == {"solution": 2, "noop": 2}


def test_one_rater_alone_meets_the_agents_in_balanced_blocks():
    study, (ann, *_) = launched_study(tasks=6)
    study.assignments.update(language="")
    met = [claim.agent for claim in work_through(ann)]
    assert [set(met[at : at + 2]) for at in (0, 2, 4)] == [{"solution", "noop"}] * 3


def test_a_broken_task_leaves_the_queue_until_a_researcher_puts_it_back():
    study, (ann, bo, cy) = launched_study(tasks=1, repeat_count=2)
    mine, theirs = take(ann), take(bo)
    with pytest.raises(work_reports.WorkRefusedError, match="Say what is wrong"):
        work_reports.report_broken(mine, " ")
    work_reports.report_broken(mine, "No such\0 file.")
    assert Session.objects.get(rater=ann).outcome == "cancelled"
    assert standing(theirs) == "claimed"
    work_reports.skip(theirs)
    assert set(study.assignments.values_list("status", flat=True)) == {"broken"}
    assert "reported as broken" in why_nothing(cy)
    assert Release.objects.get(reason="broken").note == "No such file."
    assert work_reports.restore(Release.objects.all()) == 4
    take(cy, "live")


def test_a_session_with_a_verdict_cannot_be_skipped():
    _, (ann, *_) = launched_study()
    end_session(claims.attempt_of(claim := take(ann)))
    with pytest.raises(work_reports.WorkRefusedError, match="rate it instead"):
        work_reports.skip(claim)


def test_work_that_cannot_start_is_passed_over_and_only_researchers_learn_why():
    study, (ann, *_) = launched_study(tasks=2)
    first = study.assignments.get(position=0).task
    Task.objects.filter(pk=first.pk).update(status="blocked", problems=[{"message": "Secret."}])
    assert take(ann).task != first
    assert "cannot start just now" in (said := why_nothing(ann))
    assert "Secret" not in said
    assert "Secret" in study.assignments.exclude(refusal="").first().refusal
    assert Session.objects.count() == claims.held(ann).count() == 1


def test_it_says_why_there_is_nothing(django_user_model):
    study, (ann, *_) = launched_study(**ONE_AGENT)
    assert "in no study" in why_nothing(django_user_model.objects.create_user("outsider"))
    Study.objects.update(state="paused")
    assert "paused" in why_nothing(ann)
    Study.objects.update(state="running")
    enrolment.revise_consent(study, "New words.")
    assert "consent text has changed" in why_nothing(ann)
    work_through(enrol(study, ann))
    assert why_nothing(ann) == "pilot: all of its work is done. Thank you."


@pytest.mark.parametrize("way", ["skipped", "expired", "broken"])
@pytest.mark.parametrize(("outcome", "status"), [("passed", "done"), ("cancelled", "open")])
def test_work_that_is_given_back_as_it_is_accepted_does_not_run_twice(way, outcome, status):
    study, (ann, bo, _) = launched_study(**ONE_AGENT)
    session = play(claims.attempt_of(claim := take(ann)), working(1))
    claims.release(claim, way)
    work_reports.restore(Release.objects.all())
    assert "cannot start just now" in why_nothing(bo)
    end_session(session, outcome)
    assert (Matcher(bo).best() is None) == (status == "done")
    next_work.sweep()
    assert standing(claim) == status
    withdrawal.withdraw(study.enrolments.get(rater=ann))
    assert take(bo) == claim
