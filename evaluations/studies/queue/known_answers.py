"""Recorded sessions whose right answers are known, which raters meet as ordinary reviews."""

from collections.abc import Mapping

from django.contrib.auth.models import User
from django.db.models import QuerySet

from evaluations.accounts.people import is_researcher
from evaluations.models import Assignment, KnownAnswer, Release, Session, Study
from evaluations.ratings.counting import EVER_CHECKED, counted_sessions
from evaluations.ratings.rubric import RatingRefusedError, clean_answers, rubric_of
from evaluations.studies import enrolment
from evaluations.studies.design import NOTHING_TO_SEE
from evaluations.studies.queue import claims, review_planning
from evaluations.studies.queue.claims import Kind, Reason, Status
from evaluations.studies.seeded import draw


def candidates(study: Study) -> QuerySet[Session]:
    return counted_sessions(study.sessions.filter(EVER_CHECKED).exclude(NOTHING_TO_SEE))


def set_known_answer(
    session: Session, researcher: User, answers: Mapping[str, object]
) -> KnownAnswer:
    """A question that is left unanswered has no right answer."""
    study = session.study
    if not is_researcher(researcher):
        raise RatingRefusedError("Only a researcher can set the right answers.")
    if study is None or not candidates(study).filter(pk=session.pk).exists():
        raise RatingRefusedError(
            "A known-answer item is one of the study’s sessions that was checked, and not practice."
        )
    closed = tuple(question for question in rubric_of(study) if question.choices)
    cleaned = clean_answers(closed, answers, whole=False)
    if not cleaned:
        raise RatingRefusedError("Give the right answer to at least one question.")
    with claims.locked(study.pk):
        known, _ = KnownAnswer.objects.update_or_create(
            session=session, defaults={"researcher": researcher, "answers": cleaned}
        )
        hand_out(study)
    return known


def remove_known_answer(session: Session) -> None:
    """Its ratings stay, and so do the reviews that the study asks of any session."""
    assert session.study_id is not None
    with claims.locked(session.study_id):
        KnownAnswer.objects.filter(session=session).delete()
        _reviews(session).filter(status=Status.OPEN, slot=None).update(status=Status.CANCELLED)


def hand_out(study: Study) -> None:
    """Keep one review of each item open for each rater who has yet to meet it."""
    items = study.sessions.filter(withdrawn=False).exclude(known_answer=None)
    if not items.exists():
        return
    with claims.locked(study.pk):
        for session in items.filter(study__state__in=Study.UNDER_WAY).select_related(
            "task", "parent"
        ):
            _offer(study, session)


def _offer(study: Study, session: Session) -> None:
    reviews = _reviews(session)
    if reviews.filter(status=Status.BROKEN).exists():
        return
    language = review_planning.languages_by_task(study).get(session.task_id, "")
    waiting = reviews.filter(status=Status.OPEN)
    missing = _yet_to_meet(study, session, language) - waiting.count()
    if missing < 0:
        spare = list(waiting.filter(slot=None).values_list("pk", flat=True)[:-missing])
        reviews.filter(pk__in=spare).update(status=Status.CANCELLED)
    # Where an ordinary review of it would stand in the queue.
    position = draw(study.seed, str(session.pk), str(None)) % 2**31
    alike = {"task": session.task, "language": language, "position": position}
    Assignment.objects.bulk_create(
        Assignment(study=study, kind=Kind.REVIEW, subject=session, **alike) for _ in range(missing)
    )


def _yet_to_meet(study: Study, session: Session, language: str) -> int:
    reviews = _reviews(session)
    declined = Release.objects.filter(assignment__in=reviews).exclude(reason=Reason.EXPIRED)
    met = {session.rater_id, session.parent.rater_id if session.parent else None}
    for rows in (reviews, declined, session.ratings.all()):
        met.update(rows.values_list("rater", flat=True))
    places = enrolment.consenting().filter(study=study)
    return sum(each.rater_id not in met and language in ("", *each.languages) for each in places)


def _reviews(session: Session) -> QuerySet[Assignment]:
    return session.judgings.filter(kind=Kind.REVIEW)
