"""How far a study's raters agree, and how each of them works."""

from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median

from django.contrib.auth.models import User

from evaluations.models import KnownAnswer, Study
from evaluations.ratings import labels
from evaluations.ratings.alpha import Alpha, alpha
from evaluations.ratings.counting import Rated, answers_to, matches_check, with_ratings
from evaluations.ratings.rubric import Question, rubric_of


@dataclass(frozen=True)
class Reliability:
    name: str
    metric: str
    alpha: Alpha


@dataclass
class Share:
    hits: int = 0
    total: int = 0

    def count(self, hit: bool | None) -> None:
        if hit is not None:
            self.hits += hit
            self.total += 1


@dataclass
class RaterQuality:
    rater: User
    ratings: int = 0
    seconds: list[float] = field(default_factory=list)
    with_others: Share = field(default_factory=Share)
    """Pairs of their answer and another rater's that are the same."""
    with_check: Share = field(default_factory=Share)
    known: Share = field(default_factory=Share)

    @property
    def median_seconds(self) -> float | None:
        return median(self.seconds) if self.seconds else None

    @property
    def total_minutes(self) -> float:
        return sum(self.seconds) / 60


class Quality:
    def __init__(self, study: Study) -> None:
        rated = [each for each in with_ratings(study.sessions.all()) if each.ratings]
        questions = [question for question in rubric_of(study) if question.choices]
        self.questions = [_of_question(question, rated) for question in questions]
        self.labels = [_of_labels(target, rated) for target in labels.TARGETS]
        self.raters = _raters(study, questions, rated)
        self.sessions = len(rated)
        self.overlapping = sum(len(session.ratings) > 1 for session in rated)


def _of_question(question: Question, rated: list[Rated]) -> Reliability:
    sessions = ([answers_to(question, session.ratings)] for session in rated)
    metric = "ordinal" if question.order else "nominal"
    return Reliability(question.prompt, metric, alpha(sessions, question.order))


def _of_labels(target: labels.Target, rated: list[Rated]) -> Reliability:
    sessions = []
    for session in rated:
        units = defaultdict(list)
        for label in (each for rating in session.ratings for each in rating.labels):
            if label["on"] == target.name:
                units[label["seq"]].append(label["label"])
        sessions.append(units.values())
    return Reliability(target.title, "nominal", alpha(sessions))


def _raters(study: Study, questions: list[Question], rated: list[Rated]) -> list[RaterQuality]:
    known = dict(KnownAnswer.objects.filter(session__study=study).values_list("session", "answers"))
    people = User.objects.in_bulk({each.rater_id for session in rated for each in session.ratings})
    rows = {pk: RaterQuality(person) for pk, person in people.items()}
    for session in rated:
        for rating in session.ratings:
            row = rows[rating.rater_id]
            row.ratings += 1
            if rating.seconds is not None:
                row.seconds.append(rating.seconds)
            others = [other for other in session.ratings if other is not rating]
            # The session's own rater did not meet it as a review.
            right = known.get(session.id, {}) if rating.rater_id != session.rater_id else {}
            for question in questions:
                for answer in answers_to(question, [rating]):
                    for theirs in answers_to(question, others):
                        row.with_others.count(answer == theirs)
                    if question.compared:
                        row.with_check.count(matches_check(question, answer, session.verdict))
                    if question.key in right:
                        row.known.count(answer == right[question.key])
    return sorted(rows.values(), key=lambda row: row.rater.username)
