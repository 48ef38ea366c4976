"""The results page, its tables as text, and the trials behind each number."""

from urllib.parse import urlencode

from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from evaluations.accounts.people import is_researcher
from evaluations.analysis.compare.matchup import MatchupRefusedError
from evaluations.analysis.dimensions import DIMENSIONS
from evaluations.analysis.report import SECTIONS, TABLES
from evaluations.analysis.table_text import FORMATS
from evaluations.analysis.tables import Cell, Table
from evaluations.analysis.trial_groups import POOLS, Results, Scope, choices
from frontend.session_rows import rows_of
from frontend.views.lookup import person, signed_in_get

PAGE_SIZE = 50
MOST_ROWS_SHOWN = 100
FORMAT_NAMES = {"csv": "CSV", "markdown": "Markdown", "latex": "LaTeX"}
FILTERS = {
    "studies": ("study", "Study", "All studies"),
    "packs": ("pack", "Pack", "All packs"),
    "agents": ("agent", "Agent", "All agents"),
    "users": ("user", "User", "Any user"),
}


@signed_in_get
def results(request: HttpRequest) -> HttpResponse:
    found, by = read_results(request)
    if (current := request.GET.get("section", "success")) not in SECTIONS:
        raise Http404
    tables = [build(found, by) for build in SECTIONS[current].tables.values()]
    context = {
        "results": found,
        "sections": SECTIONS,
        "current": current,
        "tables": [(table, table.lines[:MOST_ROWS_SHOWN]) for table in tables],
        "dimensions": DIMENSIONS,
        "by": by,
        "pools": POOLS,
        "filters": filter_fields(request),
        "query": query_of(request),
        "formats": FORMAT_NAMES,
    }
    return render(request, "frontend/results/results.html", context)


@signed_in_get
def table_text(request: HttpRequest, key: str, style: str) -> HttpResponse:
    table = _table(request, key)
    if style not in FORMATS:
        raise Http404
    name = f"{key}.{ {'markdown': 'md', 'latex': 'tex'}.get(style, style) }"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return HttpResponse(FORMATS[style](table), "text/plain; charset=utf-8", headers=headers)


@signed_in_get
def behind(request: HttpRequest, key: str, column: int) -> HttpResponse:
    table, cell = find_cell(request, key, column)
    page = Paginator(cell.trials, PAGE_SIZE).get_page(request.GET.get("page"))
    started = {row.session.id: row for row in rows_of(request, [t.id for t in page if t.id])}
    context = {
        "table": table,
        "row": request.GET.get("row", ""),
        "column": table.columns[column],
        "cell": cell,
        "page": page,
        "rows": [started.get(trial.id, trial) if trial.id else trial for trial in page],
        "section": next((name for name, each in SECTIONS.items() if key in each.tables), None),
        "query": query_of(request),
    }
    return render(request, "frontend/results/behind.html", context)


def find_cell(request: HttpRequest, key: str, column: int) -> tuple[Table, Cell]:
    table, row = _table(request, key), request.GET.get("row", "")
    if row not in table.rows or not 0 < column <= len(table.rows[row]):
        raise Http404
    return table, table.rows[row][column - 1]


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
    return Results(Scope(**wanted, viewer=person(request), pools=pools, a=a, b=b)), by


def filter_fields(request: HttpRequest) -> list[tuple[str, str, str, str, list[str]]]:
    """Of each filter: its name, its label, its words for all, what is chosen and what can be."""
    known = choices(person(request))
    return [
        (*words, chosen := request.GET.get(words[0], ""), sorted({*known[name], chosen} - {""}))
        for name, words in FILTERS.items()
    ]


def _table(request: HttpRequest, key: str) -> Table:
    found, by = read_results(request)
    if key not in TABLES:
        raise Http404
    try:
        return TABLES[key](found, by)
    except MatchupRefusedError as refusal:
        raise Http404 from refusal


def query_of(request: HttpRequest) -> str:
    names = ("by", "pool", *(words[0] for words in FILTERS.values()))
    return urlencode([(name, each) for name in names for each in request.GET.getlist(name) if each])
