"""The list of sessions."""

from typing import Any, NamedTuple
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import Case, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from evaluations.accounts.people import is_researcher
from evaluations.flags.kinds import FLAGS
from evaluations.listing.filters import FILTERS
from evaluations.listing.session_list import ListError, SessionList
from evaluations.listing.sorts import ORDERS
from evaluations.models import Session
from evaluations.text import storable
from frontend.views.lookup import person, signed_in_get
from frontend.views.session_rows import rows_of

PAGE_SIZE = 25
_ONLY_IF_ASKED = ("pack", "user")
"""Links from the results bring these."""


class Choice(NamedTuple):
    name: str
    label: str
    chosen: str
    options: dict[str, str]


@signed_in_get
def session_list(request: HttpRequest) -> HttpResponse:
    listed = list_of(request)
    context: dict[str, Any] = {"listed": listed, "query": storable(listed.query, " ")}
    try:
        ids = ids_in(listed)
    except ListError as error:
        context["error"] = error
    else:
        # To count the matches apart would run the search twice.
        paginator = Paginator(list(ids) if listed.query else ids, PAGE_SIZE)
        page = paginator.get_page(request.GET.get("page"))
        rows = rows_of(request, list(page), listed)
        context |= {"page": page, "rows": rows, "left_out": listed.left_out()}
        context["any_live"] = any(row.session.stage != "ended" for row in rows)
    if is_researcher(listed.user):
        context |= {"choices": _choices(listed), "orders": ORDERS}
    status = 400 if "error" in context else 200
    return render(request, "frontend/session_list.html", context, status=status)


def list_of(request: HttpRequest) -> SessionList:
    return SessionList(person(request), dict(request.GET.lists()))


def ids_in(listed: SessionList, keeping: UUID | None = None) -> QuerySet[Session, UUID]:
    # A session that waits for this person is on a clock, so it must not sink to a later page.
    own_live_first = Case(When(rater=listed.user, ended_at=None, then=0), default=1)
    sessions = listed.sessions(own_live_first, "-created_at", keeping=keeping)
    return sessions.values_list("id", flat=True)


def _choices(listed: SessionList) -> list[Choice]:
    """A filter that the address repeats gets a field for each value."""
    choices = []
    for name, kind in FILTERS.items():
        chosen = [storable(each) for each in listed.filters.get(name, ())]
        if chosen or name not in _ONLY_IF_ASKED:
            options = {each: _words(name, each) for each in (*listed.offered(name), *chosen[:10])}
            choices += [Choice(name, kind.label, each, options) for each in chosen[:10] or [""]]
    return choices


def _words(name: str, value: str) -> str:
    if name == "flag" and value in FLAGS:
        return FLAGS[value].title
    if name == "rating":
        key, _, answer = value.partition("=")
        return f"{key}: {answer}" if answer else value.capitalize()
    return value.replace("_", " ").capitalize() if name in ("outcome", "end", "user") else value
