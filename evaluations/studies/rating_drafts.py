"""Ratings that are not submitted yet."""

from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User

from evaluations.models import Session
from evaluations.ratings.labels import by_seq
from evaluations.ratings.rubric import RatingRefusedError
from evaluations.studies import claims, submit_rating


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
    with submit_rating.judging(session):
        if session.ratings.filter(rater=rater).exists():
            return
        submit_rating.require_turn(session, rater)
        content = submit_rating.clean_content(session, answers, labels, first_mistake, whole=False)
        draft, new = session.rating_drafts.get_or_create(rater=rater)
        if new or int(number) > draft.revision:
            draft.content, draft.revision = content, int(number)
        draft.seconds = max(draft.seconds, submit_rating.clean_seconds(seconds) or 0)
        draft.save()
        if claim := claims.held_by(rater, session):
            claims.keep_alive(claim)


def draft_of(session: Session, rater: User) -> dict[str, Any] | None:
    """As pages hold it."""
    draft = session.rating_drafts.filter(rater=rater).first()
    if draft is None:
        return None
    labels = by_seq(draft.content["labels"])
    return {**draft.content, "labels": labels, "revision": draft.revision, "seconds": draft.seconds}
