"""The open work that a study's raters cannot do between them, by the rules of `eligibility`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import Count, QuerySet

from evaluations.models import Assignment, Rating, Release, Study
from evaluations.studies import languages
from evaluations.studies.queue import seen_tasks
from evaluations.studies.queue.claims import Kind, Reason, Status
from evaluations.studies.queue.eligibility import JUDGING

_WAYS_TO_ITS_RATER = ("rater", "parent__rater")
_Need = tuple[str, int, set[int]]
"""A language, a number of assignments that each take another rater, and who is ruled out."""


class Shortage(NamedTuple):
    language: str
    """Its name. Empty where any will do."""
    work: int
    raters: int
    """The fewest who must join."""


def shortages(study: Study) -> list[Shortage]:
    places = study.enrolments.filter(withdrawn_at=None, rater__is_active=True)
    readers: dict[str, set[int]] = defaultdict(set)
    for rater, spoken in places.values_list("rater", "languages"):
        for language in ("", *spoken):
            readers[language].add(rater)
    waiting = study.assignments.filter(status=Status.OPEN).order_by()
    missing = defaultdict(list)
    for language, count, barred in (*_live(waiting, readers[""]), *_judging(study, waiting)):
        if (more := count - len(readers[language] - barred)) > 0:
            missing[language].append(more)
    return [
        Shortage(languages.name_of(language), sum(more), max(more))
        for language, more in sorted(missing.items())
    ]


def _live(waiting: QuerySet[Assignment], raters: set[int]) -> Iterator[_Need]:
    knowing = seen_tasks.who_knows(raters)
    tasks = waiting.filter(kind=Kind.LIVE).values_list(
        "language", "task__pack__name", "task__key", "task__content_hash"
    )
    for language, pack, key, content, count in tasks.annotate(count=Count("pk")):
        yield language, count, knowing[pack, key] | knowing[content]


def _judging(study: Study, waiting: QuerySet[Assignment]) -> Iterator[_Need]:
    # Without a slot it is a known-answer review, of which there is one for each who can do it.
    rows = waiting.filter(kind__in=JUDGING).exclude(slot=None)
    owners = [f"{side}__{way}" for side in ("subject", "other") for way in _WAYS_TO_ITS_RATER]
    needs = Counter(rows.values_list("language", "subject", "other", *owners))
    if not needs:
        return
    met: dict[tuple[Any, Any], set[int]] = defaultdict(set)
    taken = study.assignments.filter(kind__in=JUDGING).exclude(rater=None)
    declined = Release.objects.filter(assignment__study=study).exclude(reason=Reason.EXPIRED)
    for subject, other, rater in (
        *taken.values_list("subject", "other", "rater"),
        *declined.values_list("assignment__subject", "assignment__other", "rater"),
    ):
        met[subject, other].add(rater)
    for subject, rater in Rating.objects.filter(session__study=study).values_list(
        "session", "rater"
    ):
        met[subject, None].add(rater)
    for (language, subject, other, *own), count in needs.items():
        yield language, count, met[subject, other] | set(own)
