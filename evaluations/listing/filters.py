"""What a list of sessions can be narrowed by."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, get_args

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from evaluations.accounts.people import is_researcher
from evaluations.exports.selection import in_studies
from evaluations.flags.kinds import FLAGS
from evaluations.models import Finding, Scanner, Session, Study, Tag
from evaluations.protocol.end_reasons import END_REASONS
from evaluations.protocol.events import Outcome
from evaluations.ratings import answer_filter
from evaluations.ratings.counting import standing_ratings
from evaluations.sessions.exportable import exportable
from evaluations.visibility.access import reviews
from evaluations.visibility.unlisted import agent_hidden, opinions_hidden, verdict_hidden

Hidden = Callable[[User], Q]
_Sessions = Callable[[], QuerySet[Session]]
RUNNING, RATED, UNRATED = "running", "rated", "unrated"
REVIEW_DUE = "review_due"


class Filter(NamedTuple):
    label: str
    matching: Callable[[Sequence[str]], Q]
    """The sessions that have any of these values."""
    offered: Callable[[_Sessions, User], Iterable[str]]
    """The values to choose from, given the sessions that may be asked about."""
    hidden: Hidden | None = None
    """The sessions that may not be asked about. They never match."""
    also_known: Iterable[str] = ()


def _column(label: str, column: str, hidden: Hidden | None = None) -> Filter:
    def offered(sessions: _Sessions, _: User) -> list[str]:
        return sorted(filter(None, sessions().order_by().values_list(column, flat=True).distinct()))

    return Filter(label, lambda values: Q(**{f"{column}__in": values}), offered, hidden)


def _studies(sessions: _Sessions, user: User) -> list[str]:
    """A rater does not learn which other studies there are."""
    known = Study.objects.all()
    if not is_researcher(user):
        known = known.filter(Q(pk__in=sessions().values("study")) | Q(enrolments__rater=user))
    return sorted(set(known.values_list("name", flat=True)))


def _with_outcome(values: Sequence[str]) -> Q:
    outcomes = ["" if each == RUNNING else each for each in values]
    found = Q(recheck__outcome__in=outcomes) | Q(recheck=None, outcome__in=outcomes)
    if REVIEW_DUE in values:
        unreviewed = Q(needs_review=True) & ~Q(id__in=reviews().values("session"))
        found |= unreviewed & Q(stage="ended", withdrawn=False)
    return found


def _with_rating(values: Sequence[str]) -> Q:
    rated = Q(id__in=standing_ratings().values("session"))
    found = answer_filter.rated(values)
    for word, sessions in ((RATED, rated), (UNRATED, ~rated)):
        found |= sessions if word in values else Q()
    return found


def _with_finding(source: str, names: Sequence[str]) -> Q:
    found = exportable(Finding.objects.filter(source=source, name__in=names))
    return Q(id__in=found.values("session"))


def _scanners() -> list[str]:
    """An import brings a scanner's findings, and not the scanner."""
    found = Finding.objects.filter(source=Finding.Source.SCANNER).values_list("name", flat=True)
    return sorted(found.union(Scanner.objects.order_by().values_list("name", flat=True)))


def _by_finding(source: str, names: Callable[[], Iterable[str]]) -> Filter:
    matching = partial(_with_finding, source)
    return Filter(source.capitalize(), matching, lambda *_: names(), opinions_hidden)


FILTERS = {
    "study": Filter("Study", in_studies, _studies),
    "agent": _column("Agent", "agent", agent_hidden),
    "task": _column("Task", "task__key"),
    "outcome": Filter(
        "Outcome",
        _with_outcome,
        lambda *_: (*get_args(Outcome), RUNNING, REVIEW_DUE),
        verdict_hidden,
    ),
    "end": _column("End reason", "end_reason", verdict_hidden)._replace(also_known=END_REASONS),
    "rating": Filter(
        "Rating",
        _with_rating,
        lambda *_: (RATED, UNRATED, *answer_filter.choices()),
        opinions_hidden,
    ),
    "flag": _by_finding("flag", lambda: FLAGS),
    "tag": _by_finding("tag", lambda: Tag.objects.values_list("name", flat=True)),
    "scanner": _by_finding("scanner", _scanners),
    "pack": _column("Pack", "task__pack__name"),
    "user": _column("User", "user_kind"),
}
