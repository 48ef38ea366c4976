"""The sessions that a person asks for, in order."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial, reduce
from operator import or_
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Case, Q, QuerySet, When

from evaluations.accounts.people import is_researcher
from evaluations.listing.filters import FILTERS, Hidden
from evaluations.listing.sorts import ORDERS, SORTS
from evaluations.models import Session
from evaluations.store.search.engines import holding
from evaluations.store.search.words import QueryError, Term, terms_of
from evaluations.store.stale_summaries import refresh_derived
from evaluations.text import storable
from evaluations.visibility.access import visible_sessions
from evaluations.visibility.unlisted import agent_hidden

PARAMETERS = ("q", *FILTERS, "sort")
_FOR_RATERS = {"study"}
_DERIVED = {"flag", "user"}
_CATCHING_UP_SECONDS = 0.5
_MOST_VALUES = 100
_MOST_LISTED = 20


class ListError(ValueError):
    def __init__(self, parameter: str, cause: str) -> None:
        super().__init__(f"{parameter}: {cause}")
        self.parameter, self.cause = parameter, cause


class SessionList:
    """A session must hold every term of `q`, and match one value of each filter."""

    def __init__(self, user: User, asked: Mapping[str, Sequence[str]]) -> None:
        """Empty values, and names that are not in `PARAMETERS`, count for nothing."""
        self.user = user
        given = {name: [v for v in asked.get(name, ()) if v.strip()] for name in PARAMETERS}
        self.asked = {name: list(dict.fromkeys(values)) for name, values in given.items() if values}
        self.query = " ".join(self.asked.get("q", ()))
        self.sort = self.asked.get("sort", [""])[-1]
        self.filters = {name: values for name, values in self.asked.items() if name in FILTERS}
        self._all = visible_sessions(user).filter(for_audit=False)
        self._offered: dict[str, list[str]] = {}
        self._hiding: Callable[[Hidden], Q] = cache(lambda hidden: hidden(user))
        self.unindexed = 0
        """After an upgrade or a large import: how many sessions still lack words and flags."""

    @property
    def terms(self) -> list[Term]:
        try:
            return terms_of(self.query) if self.query else []
        except QueryError as error:
            raise ListError("q", str(error)) from None

    def offered(self, name: str) -> list[str]:
        if name not in self._offered:
            offered = FILTERS[name].offered(partial(self._open_to, name), self.user)
            self._offered[name] = list(offered)
        return self._offered[name]

    def sessions(self, *unsorted: Any, keeping: UUID | None = None) -> QuerySet[Session]:
        """In the order `unsorted` unless another was asked for. Raises `ListError`.

        `keeping` stands where it would if it matched.
        """
        self._check()
        if self.query or {*self.filters, self.sort.removeprefix("-")} & _DERIVED:
            self.unindexed = refresh_derived(seconds=_CATCHING_UP_SECONDS)
        wanted = Q(*(FILTERS[name].matching(values) for name, values in self.filters.items()))
        if terms := self.terms:
            wanted &= holding(terms) & Q(withdrawn=False)
        if hidden := self._hidden():
            wanted &= ~hidden
        found = self._all.filter(wanted | Q(id=keeping) if wanted and keeping else wanted)
        return found.order_by(*(self._order() if self.sort else unsorted), "id")

    def left_out(self) -> int:
        """How many were not asked about. Were it how many of those match, it would tell."""
        if not (hidden := self._hidden()):
            return 0
        plain = (FILTERS[n].matching(v) for n, v in self.filters.items() if not FILTERS[n].hidden)
        return self._all.filter(hidden, *plain).count()

    def _open_to(self, name: str) -> QuerySet[Session]:
        hidden = FILTERS[name].hidden
        return self._all.exclude(self._hiding(hidden)) if hidden else self._all

    def _hidden(self) -> Q:
        kinds = [FILTERS[name].hidden for name in self.filters] + [agent_hidden] * bool(self.query)
        return reduce(or_, (self._hiding(each) for each in dict.fromkeys(kinds) if each), Q())

    def _order(self) -> tuple[Any, ...]:
        sort = SORTS[self.sort.removeprefix("-")]
        key = sort.key()
        if sort.hidden:
            key = Case(When(~self._hiding(sort.hidden), then=key))
        direction = key.desc if self.sort.startswith("-") else key.asc
        return direction(nulls_last=True), "-created_at"

    def _check(self) -> None:
        if not is_researcher(self.user) and (barred := sorted(self.asked.keys() - _FOR_RATERS)):
            raise ListError(barred[0], "Only researchers can search, filter and sort sessions.")
        if self.sort and self.sort not in ORDERS:
            advice = f"Sort by {', '.join(SORTS)}. A minus sign in front reverses the order."
            raise ListError("sort", f"There is no order {_quoted(self.sort)}. {advice}")
        for name, values in self.filters.items():
            if len(values) > _MOST_VALUES:
                raise ListError(name, f"A filter takes at most {_MOST_VALUES} values.")
            offered = self.offered(name)
            known = {*offered, *FILTERS[name].also_known}
            if unknown := [value for value in values if value not in known]:
                cause = f"There is no {FILTERS[name].label.lower()} {_quoted(unknown[0])}."
                if 0 < len(offered) <= _MOST_LISTED:
                    cause += f" Choose from {', '.join(offered)}."
                raise ListError(name, cause)


def _quoted(value: str) -> str:
    return f"“{storable(value[:100])}{'…' * (len(value) > 100)}”"
