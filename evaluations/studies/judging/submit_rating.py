"""Who may rate a session, and storing their draft and their rating."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from evaluations.accounts.people import is_researcher
from evaluations.models import Assignment, Rating, Release, Session, Study
from evaluations.ratings.labels import by_seq, clean_labels
from evaluations.ratings.rubric import RatingRefusedError as RatingRefusedError
from evaluations.ratings.rubric import clean_answers, rubric_of
from evaluations.store import pubsub, traces
from evaluations.studies import enrolment
from evaluations.studies.queue import claims

MAX_SECONDS = 24 * 3600


class NotTheirsError(RatingRefusedError):
    pass


class ClaimLostError(RatingRefusedError):
    pass


def rate_session(
    session: Session,
    rater: User,
    answers: Mapping[str, object],
    *,
    labels: object = None,
    first_mistake: object = None,
    seconds: object = None,
) -> Rating:
    """Store the rater's verdict. The first stands, since they have seen the check's after it."""
    with _locked(session):
        rating = session.ratings.filter(rater=rater).first()
        if rating is None:
            _require_turn(session, rater)
            if session.stage not in ("checking", "ended"):
                raise RatingRefusedError(
                    "The session can be rated once the agent's work has ended."
                )
            content = _clean_content(session, answers, labels, first_mistake, whole=True)
            rating = session.ratings.create(rater=rater, seconds=_clean_seconds(seconds), **content)
        session.rating_drafts.filter(rater=rater).delete()
        if claim := claims.held_by(rater, session):
            claims.complete(claim, rater)
    pubsub.publish(pubsub.changes_channel(session.id))
    return rating


def save_draft(
    session: Session,
    rater: User,
    answers: Mapping[str, object],
    *,
    revision: object,
    labels: object = None,
    first_mistake: object = None,
    seconds: object = None,
) -> None:
    """The highest revision wins, so a late or repeated request undoes nothing."""
    number = str(revision)
    if not (number.isdecimal() and len(number) <= 15):
        raise RatingRefusedError("A draft’s revision is a whole number of at most 15 digits.")
    with _locked(session):
        if session.ratings.filter(rater=rater).exists():
            return
        _require_turn(session, rater)
        content = _clean_content(session, answers, labels, first_mistake, whole=False)
        draft, new = session.rating_drafts.get_or_create(rater=rater)
        if new or int(number) > draft.revision:
            draft.content, draft.revision = content, int(number)
        draft.seconds = max(draft.seconds, _clean_seconds(seconds) or 0)
        draft.save()
        if claim := claims.held_by(rater, session):
            claims.keep_alive(claim)


def draft_of(session: Session, rater: User) -> dict[str, Any] | None:
    """In the shape that the rating form reads."""
    draft = session.rating_drafts.filter(rater=rater).first()
    if draft is None:
        return None
    labels = by_seq(draft.content["labels"])
    return {**draft.content, "labels": labels, "revision": draft.revision, "seconds": draft.seconds}


@contextmanager
def _locked(session: Session) -> Iterator[None]:
    """A transaction in which neither its claims nor its ratings change."""
    with claims.locked(session.study_id) if session.study_id else transaction.atomic():
        if not session.study_id:
            Session.objects.filter(pk=session.pk).update(agent=F("agent"))
        yield


def _require_turn(session: Session, rater: User) -> None:
    """Inside `_locked`. A review whose claim ran out is theirs again, if nobody has taken it."""
    if session.rater_id == rater.pk or claims.held_by(rater, session):
        return
    if session.open_to_researchers and is_researcher(rater):
        return
    if cause := claims.why_cancelled(rater, kind=Assignment.Kind.REVIEW, subject=session):
        raise ClaimLostError(f"{cause} Your rating was not submitted.")
    last = _releases(rater).filter(assignment__subject=session).order_by("id").last()
    if last is None or last.reason != Release.Reason.EXPIRED:
        raise NotTheirsError("Only this session's rater, or whoever is to review it, can rate it.")
    study = last.assignment.study
    takes_part = enrolment.active(rater).filter(study=study).exists()
    going_on = study.state in Study.UNDER_WAY
    if session.withdrawn or not (takes_part and going_on):
        raise ClaimLostError("Your claim on this review ran out, and it is no longer on offer.")
    reviews = session.judgings.filter(kind=Assignment.Kind.REVIEW)
    slot = reviews.filter(status=Assignment.Status.OPEN).first()
    if slot is None:
        raise ClaimLostError(
            "Your claim on this review ran out while you were away, and another rater has taken "
            "it. Your rating was not submitted."
        )
    reviews.filter(pk=slot.pk).update(
        status=Assignment.Status.CLAIMED,
        rater=rater,
        claimed_at=timezone.now(),
        expires_at=claims.expiry(study),
    )


def lapsed_reviews(rater: User) -> QuerySet[Session]:
    """Sessions that they can no longer see, but may still have open in a tab."""
    expired = _releases(rater).filter(reason=Release.Reason.EXPIRED)
    cancelled = rater.assignments.filter(
        kind=Assignment.Kind.REVIEW, status=Assignment.Status.CANCELLED
    )
    return Session.objects.filter(
        Q(id__in=expired.values("assignment__subject")) | Q(id__in=cancelled.values("subject"))
    )


def _releases(rater: User) -> QuerySet[Release]:
    return Release.objects.filter(rater=rater, assignment__kind=Assignment.Kind.REVIEW)


def _clean_content(
    session: Session,
    answers: Mapping[str, object],
    labels: object,
    first_mistake: object,
    *,
    whole: bool,
) -> dict[str, Any]:
    """What a rating and a draft both hold, with the task's secrets taken out."""
    rubric = rubric_of(session.study)
    cleaned = clean_answers(rubric, answers, whole=whole)
    vault = traces.vault_of(session)
    for question in rubric:
        if question.kind == "text":
            cleaned[question.key] = vault.redact(cleaned[question.key])
    kept, mistake = clean_labels(session, {} if labels is None else labels, first_mistake)
    return {"answers": cleaned, "labels": kept, "first_mistake": mistake}


def _clean_seconds(given: object) -> float | None:
    """A clock that went wrong is no reason to lose a rating."""
    try:
        seconds = float(str(given))
    except ValueError:
        return None
    return min(seconds, MAX_SECONDS) if math.isfinite(seconds) and seconds >= 0 else None
