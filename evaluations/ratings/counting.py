"""The ratings that count towards agreement and verdicts."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Case, F, Q, QuerySet, Value, When

from evaluations.models import Assignment, Rating, Session
from evaluations.ratings.rubric import Answer, Answers, Question
from evaluations.sessions.exportable import exportable
from evaluations.sessions.trials import CHECKED, Standing, with_standing

EVER_CHECKED = Q(outcome__in=CHECKED) | Q(recheck__outcome__in=CHECKED)
"""Worth a rater's judgement, which a later check that breaks does not take away."""


class Given(NamedTuple):
    """A rating as a light row: a large study has tens of thousands."""

    rater_id: int
    answers: Answers
    labels: list[dict[str, Any]]
    seconds: float | None


class Rated(NamedTuple):
    """A session as a light row."""

    id: UUID
    study_id: int | None
    rater_id: int | None
    verdict: str
    ratings: list[Given]


def counted_sessions(sessions: QuerySet[Session]) -> QuerySet[Session]:
    """Without audits, withdrawn sessions, practice and the branches of practice."""
    kept = sessions.filter(withdrawn=False, for_audit=False)
    practice = Session.objects.filter(assignment__kind=Assignment.Kind.PRACTICE)
    ids = set(practice.order_by().values_list("id", flat=True))
    generation = ids
    while generation:
        generation = set(Session.objects.filter(parent__in=generation).values_list("id", flat=True))
        ids |= generation
    return kept.exclude(id__in=ids)


def with_verdict(sessions: QuerySet[Session]) -> QuerySet[Any]:
    """Each gains `verdict`: the latest check's, if it judged an agent's own work on the brief."""
    own_work = Q(standing__in=CHECKED) & ~Q(user_kind="human")
    verdict = Case(When(own_work, then=F("standing")), default=Value(""))
    judged: QuerySet[Any] = with_standing(sessions).annotate(verdict=verdict)
    return judged


def standing_ratings() -> QuerySet[Rating]:
    """All but those of raters who have withdrawn from the session's study."""
    return exportable(Rating.objects.select_related("rater").order_by("id"))


def with_ratings(sessions: QuerySet[Session]) -> list[Rated]:
    """The counted sessions, rated or not, oldest first."""
    counted = counted_sessions(sessions)
    found = defaultdict(list)
    ratings = standing_ratings().filter(session__in=counted)
    for session, *rating in ratings.values_list("session", *Given._fields):
        found[session].append(Given(*rating))
    rows = with_verdict(counted).order_by("created_at").values_list(*Rated._fields[:-1])
    return [Rated._make((*row, found[row[0]])) for row in rows]


def answers_to(question: Question, ratings: Iterable[Rating | Given]) -> list[Answer]:
    """Only the question's own choices, so none for a text."""
    key, values = question.key, question.values
    return [rating.answers[key] for rating in ratings if rating.answers.get(key) in values]


def matches_check(question: Question, answer: Answer, verdict: str) -> bool | None:
    """`verdict` is from `with_verdict`. None if there is none to compare the answer with."""
    return (answer == question.values[0]) == (verdict == Standing.PASSED) if verdict else None
