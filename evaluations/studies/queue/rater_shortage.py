"""The open work that a study's raters cannot do between them, by the rules of `eligibility`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from django.db.models import Count, QuerySet

from evaluations.models import Assignment, Enrolment, Rating, Release, Study
from evaluations.studies import languages, seen_tasks
from evaluations.studies.queue.claims import Kind, Reason, Status
from evaluations.studies.queue.eligibility import JUDGING

_WAYS_TO_ITS_RATER = ("rater", "parent__rater")
_Need = tuple[int, str, int, set[int]]
"""A study, a language, how many assignments each take another rater, and who is ruled out."""


class Shortage(NamedTuple):
    language: str
    """Its name. Empty where any will do."""
    work: int
    raters: int
    """The fewest who must join."""


def shortages(study: Study) -> list[Shortage]:
    return shortages_of([study])[study.pk]


def shortages_of(studies: Collection[Study]) -> dict[int, list[Shortage]]:
    """By study, in a number of queries that does not grow with them."""
    places = Enrolment.objects.filter(study__in=studies, withdrawn_at=None, rater__is_active=True)
    readers: dict[tuple[int, str], set[int]] = defaultdict(set)
    for study, rater, spoken in places.values_list("study", "rater", "languages"):
        for language in ("", *spoken):
            readers[study, language].add(rater)
    waiting = Assignment.objects.filter(study__in=studies, status=Status.OPEN).order_by()
    needs = (*_live(waiting, set().union(*readers.values())), *_judging(studies, waiting))
    missing = defaultdict(list)
    for study, language, count, barred in needs:
        if (more := count - len(readers[study, language] - barred)) > 0:
            missing[study, language].append(more)
    found: dict[int, list[Shortage]] = {each.pk: [] for each in studies}
    for (study, language), lacks in sorted(missing.items()):
        found[study].append(Shortage(languages.name_of(language), sum(lacks), max(lacks)))
    return found


def _live(waiting: QuerySet[Assignment], raters: set[int]) -> Iterator[_Need]:
    knowing = seen_tasks.who_knows(raters)
    tasks = waiting.filter(kind=Kind.LIVE).values_list(
        "study", "language", "task__pack__name", "task__key", "task__content_hash"
    )
    for study, language, pack, key, content, count in tasks.annotate(count=Count("pk")):
        yield study, language, count, knowing[pack, key] | knowing[content]


def _judging(studies: Collection[Study], waiting: QuerySet[Assignment]) -> Iterator[_Need]:
    # Without a slot it is a known-answer review, of which there is one for each who can do it.
    rows = waiting.filter(kind__in=JUDGING).exclude(slot=None)
    owners = [f"{side}__{way}" for side in ("subject", "other") for way in _WAYS_TO_ITS_RATER]
    needs = Counter(rows.values_list("study", "language", "subject", "other", *owners))
    if not needs:
        return
    met: dict[tuple[Any, Any], set[int]] = defaultdict(set)
    taken = Assignment.objects.filter(study__in=studies, kind__in=JUDGING).exclude(rater=None)
    declined = Release.objects.filter(assignment__study__in=studies).exclude(reason=Reason.EXPIRED)
    for subject, other, rater in (
        *taken.values_list("subject", "other", "rater"),
        *declined.values_list("assignment__subject", "assignment__other", "rater"),
    ):
        met[subject, other].add(rater)
    ratings = Rating.objects.filter(session__study__in=studies)
    for subject, rater in ratings.values_list("session", "rater"):
        met[subject, None].add(rater)
    for (study, language, subject, other, *own), count in needs.items():
        yield study, language, count, met[subject, other] | set(own)
