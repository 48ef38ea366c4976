"""Which raters have seen which tasks. They know the later phases, so cannot play the user."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from evaluations.models import Assignment, Rating, Release, Session, Task


def known_tasks(rater: User) -> set[int]:
    """The tasks that the rater has run, rated, held or given back, in any study or none."""
    seen = Q()
    for rows, task in _tables_of_raters():
        seen |= Q(pk__in=rows.filter(rater=rater).values(task))
    return with_versions(Task.objects.filter(seen))


def raters_who_know(task_id: int) -> set[int]:
    versions = with_versions(Task.objects.filter(pk=task_id))
    return {
        rater
        for rows, task in _tables_of_raters()
        for rater in rows.filter(**{f"{task}__in": versions}).values_list("rater", flat=True)
    }


def who_knows(raters: Collection[int]) -> dict[str | tuple[str, str], set[int]]:
    """For many tasks at once: by a task's pack and key, and also by its content's hash."""
    found: dict[str | tuple[str, str], set[int]] = defaultdict(set)
    for rows, task in _tables_of_raters():
        names = (f"{task}__{name}" for name in ("pack__name", "key", "content_hash"))
        seen = rows.filter(rater__in=raters).order_by().values_list("rater", *names)
        for rater, pack, key, content in seen.distinct():
            found[pack, key].add(rater)
            if content:
                found[content].add(rater)
    return found


def with_versions(tasks: QuerySet[Task]) -> set[int]:
    """A task stays the same one in its pack's other versions, and as a copy in another pack."""
    given = list(tasks.values_list("pack__name", "key", "content_hash"))
    names, hashes = {(pack, key) for pack, key, _ in given}, {each for _, _, each in given if each}
    similar = Task.objects.filter(
        Q(key__in=tasks.values("key")) | Q(content_hash__in=tasks.values("content_hash"))
    )
    return {
        pk
        for pk, pack, key, content in similar.values_list("pk", "pack__name", "key", "content_hash")
        if (pack, key) in names or content in hashes
    }


def _tables_of_raters() -> Iterator[tuple[QuerySet[Any], str]]:
    """Each table that has a `rater`, with the way from it to the task."""
    yield Session.objects.all(), "task"
    yield Rating.objects.all(), "session__task"
    yield Assignment.objects.all(), "task"
    yield Release.objects.all(), "assignment__task"
