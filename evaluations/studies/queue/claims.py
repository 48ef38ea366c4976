"""A rater's claim on an assignment: keeping it alive, completing it and giving it back."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from evaluations.models import Assignment, Release, Session, Study
from evaluations.sessions import control, trials
from evaluations.sessions.trials import Standing
from evaluations.visibility.access import VERDICTS

Kind, Status, Reason = Assignment.Kind, Assignment.Status, Release.Reason
ON_A_DESKTOP = (Kind.LIVE, Kind.PRACTICE)
NO_VERDICT = ("cancelled", "error")
UNMETERED = "A model does not report its usage, so a limit on tokens or cost cannot be kept."


def held(rater: User) -> QuerySet[Assignment]:
    return Assignment.objects.filter(rater=rater, status=Status.CLAIMED)


def held_by(rater: User, session: Session) -> Assignment | None:
    """Their live, practice or review claim on the session."""
    if session.rater_id != rater.pk:
        return held(rater).filter(kind=Kind.REVIEW, subject=session).first()
    claim = held(rater).filter(attempts=session).first()
    return claim if claim and attempt_of(claim) == session else None


def why_cancelled(rater: User, **which: object) -> str:
    """What became of the work that was taken out of their hands. Empty if none was."""
    cancelled = rater.assignments.filter(status=Status.CANCELLED, **which)
    if not (claim := cancelled.select_related("study").first()):
        return ""
    if claim.study.state in Study.ENDED:
        cause = f"The study {claim.study} was {claim.study.state}"
    else:
        cause = "Its session has left the study"
    return f"{cause}, so this {claim.kind} is no longer needed."


def attempt_of(claim: Assignment) -> Session | None:
    """The session that this claim started. Earlier claims may have left others."""
    return claim.attempts.filter(rater=claim.rater_id, parent=None).order_by("-created_at").first()


def expiry(study: Study) -> datetime:
    return timezone.now() + timedelta(minutes=study.claim_minutes)


def keep_alive(assignment: Assignment) -> bool:
    """False if the claim has ended meanwhile."""
    return bool(_still(assignment).update(expires_at=expiry(assignment.study)))


def complete(assignment: Assignment, rater: User) -> bool:
    """The rater has given their judgement. False if the claim is not theirs, or no longer.

    A session can be rated before its outcome is known, and the outcome decides what becomes of it.
    """
    with locked(assignment.study_id):
        claim = held(rater).filter(pk=assignment.pk).first()
        if claim and claim.kind in ON_A_DESKTOP and (attempt := attempt_of(claim)):
            _settle(claim, attempt, finished=True)
        elif claim:
            _finish(claim)
    return claim is not None


def release(claim: Assignment, reason: str, note: str = "") -> bool:
    """Give the work back, and stop its session. False if the claim had ended."""
    with locked(claim.study_id):
        status = Status.BROKEN if reason == Reason.BROKEN else _status_when_returned(claim)
        # Practice is one rater's own, so it never goes to another.
        rater = claim.rater_id if claim.kind == Kind.PRACTICE else None
        if not _still(claim).update(
            status=status, rater=rater, claim_token="", claimed_at=None, expires_at=None
        ):
            return False
        assert claim.rater_id
        Release.objects.create(assignment=claim, rater_id=claim.rater_id, reason=reason, note=note)
        if attempt := attempt_of(claim):
            control.stop_session(attempt.id)
    return True


def settle(claims: QuerySet[Assignment]) -> None:
    """End those of the claims whose session has ended, or that nobody attends."""
    now = timezone.now()
    ended = Q(attempts__stage="ended", attempts__rater=F("rater"))
    no_more_to_do = Q(attempts__ratings__rater=F("rater")) | Q(attempts__outcome__in=NO_VERDICT)
    over = (ended & no_more_to_do) | Q(expires_at__lt=now)
    due = claims.filter(over, status=Status.CLAIMED).exclude(rater=None)
    for pk, study in set(due.values_list("pk", "study")):
        with locked(study):
            if claim := due.filter(pk=pk).first():
                _settle_one(claim, expired=claim.expires_at is not None and claim.expires_at < now)


def finish_decided(work: QuerySet[Assignment]) -> int:
    """Mark as done the returned work whose trial has a result, so that it does not run twice."""
    returned = work.filter(kind=Kind.LIVE, status=Status.OPEN)
    if not returned.exists():  # Building the query for trials is a third of an idle sweep.
        return 0
    finished = 0
    for pk, trial in trials.planned_trials(returned).items():
        if trial.standing != Standing.RUNNING and not trial.is_tried_again:
            # Again under the lock, since a withdrawal or a researcher may have reopened it.
            with locked(*Assignment.objects.filter(pk=pk).values_list("study", flat=True)):
                if trials.planned_trials(due := returned.filter(pk=pk)).get(pk) == trial:
                    done = {"rater": trial.decider.rater, "done_at": timezone.now()}
                    finished += due.update(status=Status.DONE, **done)
    return finished


def free_to_run(work: QuerySet[Assignment]) -> QuerySet[Assignment]:
    """Open live work, but not while its last session could still decide its trial, or has."""
    own = trials.attempts(Session.objects.filter(assignment=OuterRef("pk")))
    deciding = trials.with_standing(own).exclude(standing__in=trials.RETRIED)
    return work.filter(~Exists(deciding), kind=Kind.LIVE, status=Status.OPEN)


def pause_for(study_id: int, cause: str) -> None:
    running = Study.objects.filter(pk=study_id, state=Study.State.RUNNING)
    running.update(state=Study.State.PAUSED, pause_cause=cause)


def pause_if_unmetered(study_id: int, attempt: Session | trials.Attempt) -> None:
    """Pause if the model reports no usage, since every other session would end the same way."""
    if attempt.end_reason == "usage_unreported":
        pause_for(study_id, UNMETERED)


@contextmanager
def locked(*study_ids: int) -> Iterator[None]:
    """A transaction in which nothing else changes these studies' queues."""
    with transaction.atomic():
        # A write, since SQLite ignores row locks. In order, so that two holders cannot deadlock.
        for pk in sorted(study_ids):
            Study.objects.filter(pk=pk).update(seed=F("seed"))
        yield


def _settle_one(claim: Assignment, *, expired: bool) -> None:
    attempt = attempt_of(claim)
    if attempt and attempt.stage in ("checking", "ended"):
        rated = attempt.ratings.filter(rater=claim.rater_id).exists()
        _settle(claim, attempt, finished=rated or expired)
    elif expired:
        release(claim, Reason.EXPIRED)


def _settle(claim: Assignment, attempt: Session, *, finished: bool) -> None:
    pause_if_unmetered(claim.study_id, attempt)
    if attempt.outcome in VERDICTS or attempt.end_reason == "corrected":
        # A result stands, even if it is never rated.
        if finished:
            _finish(claim)
    elif attempt.outcome and _is_offered_again(claim, attempt):
        error = Reason.UNANSWERED if attempt.blame == "rater" else Reason.FAULT
        release(claim, Reason.STOPPED if attempt.outcome == "cancelled" else error)
    elif attempt.outcome:
        _finish(claim)


def _is_offered_again(claim: Assignment, attempt: Session) -> bool:
    if claim.kind == Kind.PRACTICE:
        return attempt.outcome == "cancelled" or attempt.blame == "rater"
    trial = trials.planned_trials(Assignment.objects.filter(pk=claim.pk)).get(claim.pk)
    return trial is None or trial.is_tried_again


def _finish(claim: Assignment) -> None:
    _still(claim).update(status=Status.DONE, done_at=timezone.now(), expires_at=None)


def _still(claim: Assignment) -> QuerySet[Assignment]:
    return Assignment.objects.filter(pk=claim.pk, status=Status.CLAIMED, rater=claim.rater_id)


def _status_when_returned(claim: Assignment) -> str:
    if claim.kind == Kind.PRACTICE or Study.objects.filter(
        pk=claim.study_id, state__in=Study.ENDED
    ):
        return Status.CANCELLED
    reports = Release.objects.filter(reason=Reason.BROKEN, restored_at=None)
    reported = reports.filter(assignment__in=alike(claim)).exists()
    return Status.BROKEN if reported else Status.OPEN


def alike(assignment: Assignment) -> QuerySet[Assignment]:
    """The assignments that are broken if this one is: of its kind, task and sessions."""
    same = Assignment.objects.filter(
        study=assignment.study_id,
        kind=assignment.kind,
        task=assignment.task_id,
        subject=assignment.subject_id,
        other=assignment.other_id,
    )
    return same.filter(pk=assignment.pk) if assignment.kind == Kind.PRACTICE else same
