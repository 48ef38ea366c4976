"""The results page, its tables as text, and the trials behind each number."""

from typing import Any
from urllib.parse import urlencode

from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from evaluations.accounts.people import is_researcher
from evaluations.analysis.compare.matchup import MatchupRefusedError
from evaluations.analysis.dimensions import DIMENSIONS
from evaluations.analysis.rating_tables import TABLES as RATING_TABLES
from evaluations.analysis.rating_tables import said_of
from evaluations.analysis.report import SECTIONS, TABLES
from evaluations.analysis.table_text import FORMATS
from evaluations.analysis.tables import Cell, Table
from evaluations.analysis.trial_groups import POOLS, Results, Scope, choices
from frontend.views import what_people_said
from frontend.views.lookup import person, signed_in_get
from frontend.views.session_rows import list_address, rows_of

PAGE_SIZE = 50
MOST_ROWS_SHOWN = 100
FORMAT_NAMES = {"csv": "CSV", "markdown": "Markdown", "latex": "LaTeX"}
_OF_RATINGS = RATING_TABLES.keys() - {"preferences"}
FILTERS = {
    "studies": ("study", "Study", "All studies"),
    "packs": ("pack", "Pack", "All packs"),
    "agents": ("agent", "Agent", "All agents"),
    "users": ("user", "User", "Any user"),
}


@signed_in_get
def results(request: HttpRequest) -> HttpResponse:
    found, by = read_results(request)
    asked = request.GET.get("table", "")
    current = _section_of(asked) if asked else request.GET.get("section", "success")
    if current not in SECTIONS:
        raise Http404
    content: dict[str, Any]
    if current == "said" and not asked:
        content = what_people_said.section(said_of(found), query_of(request))
    else:
        content = _tables(found, by, [asked] if asked else list(SECTIONS[current].tables), asked)
    context = {
        "results": found,
        "sections": SECTIONS,
        "current": current,
        "asked": asked,
        "dimensions": DIMENSIONS,
        "by": by,
        "pools": POOLS,
        "filters": filter_fields(request),
        "query": query_of(request),
        "formats": FORMAT_NAMES,
    }
    return render(request, "frontend/results/results.html", context | content)


@signed_in_get
def table_text(request: HttpRequest, key: str, style: str) -> HttpResponse:
    table = _table(key, *read_results(request))
    if style not in FORMATS:
        raise Http404
    name = f"{key}.{ {'markdown': 'md', 'latex': 'tex'}.get(style, style) }"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return HttpResponse(FORMATS[style](table), "text/plain; charset=utf-8", headers=headers)


@signed_in_get
def behind(request: HttpRequest, key: str, column: int) -> HttpResponse:
    found, by = read_results(request)
    cell = _cell(request, table := _table(key, found, by), column)
    page = Paginator(cell.trials, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "table": table,
        "row": " / ".join(table.names_of(request.GET.get("row", ""))),
        "column": table.columns[column],
        "cell": cell,
        "page": page,
        "section": _section_of(key),
        "query": query_of(request),
    }
    if key in RATING_TABLES:
        rated = what_people_said.of_sessions(said_of(found), page, compared=key == "preferences")
        context |= {"rated": rated, "in_list": urlencode({"list": list_address(request)})}
        return render(request, "frontend/results/behind_ratings.html", context)
    started = {row.session.id: row for row in rows_of(request, [t.id for t in page if t.id])}
    rows = [started.get(trial.id, trial) if trial.id else trial for trial in page]
    return render(request, "frontend/results/behind.html", context | {"rows": rows})


def find_cell(request: HttpRequest, key: str, column: int) -> Cell:
    return _cell(request, _table(key, *read_results(request)), column)


def _cell(request: HttpRequest, table: Table, column: int) -> Cell:
    cells = table.rows.get(request.GET.get("row", ""), ())
    if not 0 < column <= len(cells):
        raise Http404
    return cells[column - 1]


def read_results(request: HttpRequest) -> tuple[Results, str]:
    if not is_researcher(person(request)):
        raise PermissionDenied
    if (by := request.GET.get("by") or "agent") not in DIMENSIONS:
        raise Http404
    wanted = {
        name: [value for value in request.GET.getlist(words[0]) if value]
        for name, words in FILTERS.items()
    }
    if not set(pools := request.GET.getlist("pool")) <= POOLS.keys():
        raise Http404
    a, b = (request.GET.get(side, "") for side in "ab")
    scope = Scope(**wanted, viewer=person(request), pools=pools, pilots=False, a=a, b=b)
    return Results(scope), by


def filter_fields(request: HttpRequest) -> list[tuple[str, str, str, str, list[str]]]:
    """Of each filter: its name, its label, its words for all, what is chosen and what can be."""
    known = choices(person(request))
    return [
        (*words, chosen := request.GET.get(words[0], ""), sorted({*known[name], chosen} - {""}))
        for name, words in FILTERS.items()
    ]


def _table(key: str, found: Results, by: str) -> Table:
    if key not in TABLES:
        raise Http404
    try:
        return TABLES[key](found, by)
    except MatchupRefusedError as refusal:
        raise Http404 from refusal


def _section_of(key: str) -> str:
    return next((name for name, section in SECTIONS.items() if key in section.tables), "")


def _tables(found: Results, by: str, keys: list[str], asked: str) -> dict[str, Any]:
    """A section with nothing to show keeps its empty tables, which say what they wait for."""
    tables = [_table(key, found, by) for key in keys]
    shown = [table for table in tables if table.is_worth_showing or asked]
    shown = shown or [table for table in tables if not table.rows]
    return {
        "tables": [(table, table.lines[:MOST_ROWS_SHOWN]) for table in shown],
        "left_out": [table for table in tables if table.rows and table not in shown],
        "kept_back": said_of(found).kept_back if _OF_RATINGS & set(keys) else 0,
    }


def query_of(request: HttpRequest) -> str:
    names = ("by", "pool", *(words[0] for words in FILTERS.values()))
    return urlencode([(name, each) for name in names for each in request.GET.getlist(name) if each])
