"""The Next button, and the upkeep of the queue behind it."""

from dataclasses import dataclass
from functools import partial

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from evaluations.jobs.chores import run_chores
from evaluations.models import Assignment, Study
from evaluations.packs import PackError
from evaluations.sessions.planning import SessionRefusedError
from evaluations.sessions.pool_slots import NoSlotError
from evaluations.studies import launch
from evaluations.studies.queue import claims, known_answers, review_planning
from evaluations.studies.queue.claims import ON_A_DESKTOP, Kind, Status
from evaluations.studies.queue.eligibility import Matcher

MOST_REFUSED_STARTS = 5


@dataclass(frozen=True)
class NothingToDo:
    reasons: list[str]


def claim_next(rater: User, token: str = "") -> Assignment | NothingToDo:
    """Claim one piece of work, and start its desktop if it has one.

    `token` names the click: sent again, it gives the same claim for as long as that lasts.
    """
    claims.settle(claims.held(rater))
    studies = list(rater.enrolments.filter(withdrawn_at=None).values_list("study", flat=True))
    for study in review_planning.in_progress().filter(pk__in=studies):
        claims.finish_decided(study.assignments.all())
        _add_judging(study)
    # All of their studies at once, since work in one can rule out work in another.
    with claims.locked(*studies):
        if token and (again := claims.held(rater).filter(claim_token=token).first()):
            return again
        claim = _claim_best(rater, token)
    return claim or NothingToDo(Matcher(rater).why_nothing())


def sweep() -> None:
    run_chores(
        review_planning.cancel_withdrawn,
        partial(claims.settle, Assignment.objects.all()),
        partial(claims.finish_decided, Assignment.objects.all()),
        *(partial(_add_judging, study) for study in review_planning.in_progress()),
    )


def _add_judging(study: Study) -> None:
    review_planning.create_judging(study)
    known_answers.hand_out(study)


def _claim_best(rater: User, token: str) -> Assignment | None:
    unstartable: set[int] = set()
    while best := Matcher(rater, unstartable).best():
        if best.status == Status.CLAIMED:
            claims.keep_alive(best)
            return best
        try:
            with transaction.atomic():
                _take(best, rater, token)
        except (SessionRefusedError, PackError) as refusal:
            # For researchers only: it can name the agent.
            if best.kind == Kind.LIVE and not isinstance(refusal, NoSlotError):
                Assignment.objects.filter(pk=best.pk).update(refusal=str(refusal))
            unstartable.add(best.task_id)
            if len(unstartable) == MOST_REFUSED_STARTS:
                to_run = Assignment.objects.filter(kind=Kind.LIVE, status=Status.OPEN)
                unstartable.update(to_run.values_list("task", flat=True))
        else:
            return best
    return None


def _take(assignment: Assignment, rater: User, token: str) -> None:
    assignment.status, assignment.rater, assignment.claim_token = Status.CLAIMED, rater, token
    assignment.claimed_at, assignment.expires_at = timezone.now(), claims.expiry(assignment.study)
    assignment.refusal = ""
    assignment.save()
    if assignment.kind in ON_A_DESKTOP:
        launch.start_attempt(assignment, rater)
