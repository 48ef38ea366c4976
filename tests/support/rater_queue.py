"""Raters who work through a queue, with no desktops behind it."""

from datetime import timedelta

from django.test import Client
from django.utils import timezone

from evaluations.models import Assignment, Rating, Session
from evaluations.store import traces
from evaluations.studies import launch
from evaluations.studies.judging import comparisons
from evaluations.studies.queue import claims, next_work
from tests.support.studies import end_session, launched_study


def take(rater, kind=None):
    claim = next_work.claim_next(rater)
    assert isinstance(claim, Assignment), claim
    assert kind in (None, claim.kind)
    return claim


def why_nothing(rater):
    found = next_work.claim_next(rater)
    assert isinstance(found, next_work.NothingToDo), found
    return " ".join(found.reasons)


def finish(claim):
    if claim.kind == "comparison":
        return comparisons.compare(claim, claim.rater, "tie")
    session = claim.subject or end_session(claims.attempt_of(claim))
    Rating.objects.create(session=session, rater=claim.rater, answers={"success": "yes"})
    assert claims.complete(claim, claim.rater)
    return session


def work_through(rater):
    done = []
    while isinstance(claim := next_work.claim_next(rater), Assignment):
        finish(claim)
        done.append(claim)
    return done


def abandon(claim):
    Assignment.objects.filter(pk=claim.pk).update(expires_at=timezone.now() - timedelta(seconds=1))


def standing(assignment):
    return Assignment.objects.get(pk=assignment.pk).status


def play(session, events):
    """Add to its trace as a worker would, and keep real ones off it."""
    session.refresh_from_db()
    traces.insert(session.id, traces.stamp(events, after=session.last_seq))
    Session.objects.filter(pk=session.pk).update(
        lease_expires_at=timezone.now() + timedelta(days=1),
        **traces.summary(traces.load_state(session.id)),
    )
    session.refresh_from_db()
    return session


def recorded_study(name="pilot", events=None, **design):
    """One whose sessions the script has played already. `events` gives each agent's trace."""
    study, raters = launched_study(name, **{"tasks": 1, "user_kinds": ["script"]} | design)
    for assignment in study.assignments.filter(kind="automatic"):
        study.assignments.filter(pk=assignment.pk).update(status="done")
        session = launch.start_attempt(assignment, None)
        play(session, events(assignment.agent)) if events else end_session(session)
    next_work.sweep()
    return study, raters


def visit(user):
    client = Client()
    client.force_login(user)
    return client
