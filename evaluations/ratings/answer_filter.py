"""Choosing and ordering sessions by what raters answered."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Avg, Case, FloatField, OuterRef, Q, Subquery, TextField, When
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast

from evaluations.models import Study
from evaluations.ratings.counting import standing_ratings
from evaluations.ratings.rubric import DEFAULT, Question, Rubric, compared_question, rubric_of


def choices() -> list[str]:
    """The answers to the question on success, such as `yes`, and then every `KEY=ANSWER`."""
    on_success, on_others = [], []
    for rubric in _rubrics().values():
        for question in rubric:
            on_success += [str(each) for each in question.values if question.compared]
            on_others += [f"{question.key}={each}" for each in question.values]
    return list(dict.fromkeys([*on_success, *on_others]))


def rated(wanted: Iterable[str]) -> Q:
    """Any rater gave any of these answers."""
    asked: dict[tuple[str, str], list[int | None]] = defaultdict(list)
    answers = [each.lower() for each in wanted]
    for study, rubric in _rubrics().items():
        compared = compared_question(rubric)
        for given in answers:
            if compared and given in compared.values:
                asked[compared.key, given].append(study)
            elif "=" in given:
                key, _, answer = given.partition("=")
                asked[key, answer].append(study)
    found = Q(pk__in=[])
    for (key, answer), studies in asked.items():
        ratings = standing_ratings().alias(given=_as_text(key)).filter(given=answer)
        found |= _of(studies) & Q(id__in=ratings.values("session"))
    return found


def success_rating() -> Case:
    """A session's mean answer on success, from 0 for the last choice to 1 for the first."""
    studies: dict[Question, list[int | None]] = defaultdict(list)
    for study, rubric in _rubrics().items():
        if question := compared_question(rubric):
            studies[question].append(study)
    means = []
    for question, its_studies in studies.items():
        worst_first = list(enumerate(reversed(question.values)))
        worth = Case(*(When(given=v, then=n / (len(worst_first) - 1)) for n, v in worst_first))
        ratings = standing_ratings().filter(session=OuterRef("pk")).order_by().values("session")
        mean = ratings.alias(given=_as_text(question.key)).annotate(mean=Avg(worth)).values("mean")
        means.append(When(_of(its_studies), then=Subquery(mean)))
    return Case(*means, output_field=FloatField())


def _rubrics() -> dict[int | None, Rubric]:
    return {None: DEFAULT} | {each.pk: rubric_of(each) for each in Study.objects.only("rubric")}


def _as_text(key: str) -> Cast:
    return Cast(KeyTextTransform(key, "answers"), TextField())


def _of(studies: list[int | None]) -> Q:
    return Q(study__in=studies) | Q(study=None) if None in studies else Q(study__in=studies)
