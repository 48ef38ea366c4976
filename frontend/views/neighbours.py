"""Where a session stands in the list that its replay was opened from."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, JsonResponse, QueryDict
from django.urls import Resolver404, resolve

from evaluations.accounts.people import is_researcher
from evaluations.listing.session_list import ListError, SessionList
from frontend.views import findings, results, session_list
from frontend.views.lookup import find_session, person, signed_in_get
from frontend.views.session_rows import Replays, list_address, rows_of


class _Listed(NamedTuple):
    ids: Sequence[UUID | None]
    """None for a row that has no replay."""
    replays: Replays
    page_size: int
    has_left: bool = False
    """The session no longer matches, and is among `ids` only to mark its place."""


def _of_sessions(request: HttpRequest, session_id: UUID) -> _Listed:
    """Rating or tagging a session can take it out of the list that one is working through."""
    asked = session_list.list_of(request)
    ids = list(session_list.ids_in(asked))
    if has_left := session_id not in ids:
        ids = list(session_list.ids_in(asked, keeping=session_id))
    return _Listed(ids, partial(_of_rows, request, asked), session_list.PAGE_SIZE, has_left)


def _behind_a_number(request: HttpRequest, _: UUID, key: str, column: int) -> _Listed:
    cell = results.find_cell(request, key, column)
    ids = [trial.id for trial in cell.trials]
    return _Listed(ids, partial(_of_rows, request, None), results.PAGE_SIZE)


def _behind_a_bar(request: HttpRequest, _: UUID) -> _Listed:
    return _Listed(*findings.listed_moments(request), findings.MOMENTS_ON_A_PAGE)


def _of_rows(
    request: HttpRequest, asked: SessionList | None, ids: list[UUID]
) -> dict[UUID | None, str]:
    return {row.session.id: row.replay for row in rows_of(request, ids, asked)}


_LISTS: dict[str | None, Callable[..., _Listed]] = {
    "sessions": _of_sessions,
    "results-behind": _behind_a_number,
    "findings-moments": _behind_a_bar,
}


@signed_in_get
def neighbours(request: HttpRequest, session_id: UUID) -> JsonResponse:
    """`list` is the list's address. The replay asks for this apart, and so need not wait."""
    find_session(request, session_id)
    if not is_researcher(person(request)):
        raise PermissionDenied
    of_list = copy(request)
    of_list.path, _, query = request.GET.get("list", "").partition("?")
    of_list.GET = QueryDict(query)
    try:
        route = resolve(of_list.path)
        if route.url_name not in _LISTS:
            raise Http404
        listed = _LISTS[route.url_name](of_list, session_id, **route.kwargs)
    except ListError as error:
        return JsonResponse({"error": error.cause}, status=400)
    except (Resolver404, Http404):
        return JsonResponse({"error": "There is no such list."}, status=400)
    if session_id not in listed.ids:
        return JsonResponse({"error": "This session is not in the list."}, status=400)
    return JsonResponse(_place(of_list, listed, listed.ids.index(session_id)))


def _place(of_list: HttpRequest, listed: _Listed, index: int) -> dict[str, Any]:
    before = next(filter(None, reversed(listed.ids[:index])), None)
    after = next(filter(None, listed.ids[index + 1 :]), None)
    urls = listed.replays([each for each in (before, after) if each])
    address, page = list_address(of_list), index // listed.page_size + 1
    return {
        "position": None if listed.has_left else index + 1,
        "count": len(listed.ids) - listed.has_left,
        "previous": urls.get(before),
        "next": urls.get(after),
        "list": address + f"{'&' if '?' in address else '?'}page={page}" * (page > 1),
    }
