"""What a list of sessions can be ordered by."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Case, Count, F, OuterRef, Q, Subquery, Value, When
from django.db.models.functions import Coalesce, Collate, NullIf

from evaluations.listing.filters import Hidden
from evaluations.models import Finding
from evaluations.ratings.answer_filter import success_rating
from evaluations.sessions.exportable import exportable
from evaluations.visibility.unlisted import agent_hidden, opinions_hidden, verdict_hidden


class Sort(NamedTuple):
    rising: str
    falling: str
    key: Callable[[], Any]
    """Sessions for which it is null come last, in both directions."""
    hidden: Hidden | None = None
    """So do these."""


def _text(*columns: str) -> Collate:
    """The first that is not empty, by code points, which both databases order alike."""
    first = Coalesce(*(NullIf(column, Value("")) for column in columns), None)
    return Collate(first, "BINARY" if connection.vendor == "sqlite" else "C")


def _outcome() -> Case:
    worst_first = enumerate(("failed", "error", "cancelled", "passed"))
    return Case(
        *(
            When(Q(recheck__outcome=outcome) | Q(recheck=None, outcome=outcome), then=rank)
            for rank, outcome in worst_first
        )
    )


def _steps() -> Case:
    uncounted = Q(steps=0) & ~Q(imported_from="")
    return Case(When(~uncounted, then="steps"))


def _kinds_found(source: str) -> Coalesce:
    found = exportable(Finding.objects.filter(session=OuterRef("pk"), source=source))
    counted = found.values("session").annotate(n=Count("name", distinct=True))
    return Coalesce(Subquery(counted.values("n")), 0)


def _by_text(noun: str, *columns: str, hidden: Hidden | None = None) -> Sort:
    return Sort(f"{noun}, A to Z", f"{noun}, Z to A", partial(_text, *columns), hidden)


def _by_findings(source: str, noun: str) -> Sort:
    return Sort(f"Fewest {noun}", f"Most {noun}", partial(_kinds_found, source), opinions_hidden)


SORTS = {
    "started": Sort("Oldest first", "Newest first", lambda: F("created_at")),
    "agent": _by_text("Agent", "agent", hidden=agent_hidden),
    "task": _by_text("Task", "task__title", "task__key"),
    "study": _by_text("Study", "study__name"),
    "outcome": Sort("Failed first", "Passed first", _outcome, verdict_hidden),
    "end": _by_text("End reason", "end_reason", hidden=verdict_hidden),
    "rating": Sort("Worst rated first", "Best rated first", success_rating, opinions_hidden),
    "steps": Sort("Fewest steps", "Most steps", _steps),
    "flag": _by_findings("flag", "flags"),
    "tag": _by_findings("tag", "tags"),
    "scanner": _by_findings("scanner", "scanners’ findings"),
}
ORDERS = {
    sign + name: words
    for name, sort in SORTS.items()
    for sign, words in (("", sort.rising), ("-", sort.falling))
}
"""The values of `sort`, with their words."""
