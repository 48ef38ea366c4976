"""Two agents, task by task: where one passed and the other failed, and the grid of all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any
from urllib.parse import parse_qsl, urlencode

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from evaluations.analysis.compare import task_tables
from evaluations.analysis.compare.matchup import (
    Matchup,
    MatchupRefusedError,
    TaskPair,
    matchup_of,
    under_other_conditions,
)
from evaluations.analysis.compare.task_tables import LISTS, passes_cell, task_key
from evaluations.analysis.head_to_head import pass_share
from evaluations.analysis.success_rates import with_result
from evaluations.analysis.tables import Cell
from evaluations.analysis.trial_groups import POOLS, Results
from evaluations.analysis.trial_rows import TrialRow
from frontend.views.lookup import signed_in_get
from frontend.views.results import FORMAT_NAMES, filter_fields, query_of, read_results

LIST_PAGE = 25
GRID_PAGE = 50

_Row = Mapping[str, Sequence[TrialRow]]


def _shares(row: _Row) -> set[float]:
    return {pass_share(decided) for trials in row.values() if (decided := with_result(trials))}


SHOWN: dict[str, tuple[str, Callable[[_Row], bool]]] = {
    "": ("All tasks", lambda row: True),
    "split": ("Where the agents differ", lambda row: len(_shares(row)) > 1),
    "unsolved": ("That every agent failed", lambda row: _shares(row) == {0}),
    "open": (
        "With a trial that has no result",
        lambda row: any(not trial.result for trials in row.values() for trial in trials),
    ),
}


@dataclass(frozen=True)
class Mark:
    """A cell as the page draws it."""

    cell: Cell
    url: str

    @property
    def kind(self) -> str:
        if not self.cell.estimate:
            return "open" if self.cell.trials else "unplanned"
        return {1.0: "passed", 0.0: "failed"}.get(self.cell.estimate.value, "mixed")


@signed_in_get
def compare(request: HttpRequest) -> HttpResponse:
    results, _ = read_results(request)
    try:
        matchup, refusal = matchup_of(results), ""
    except MatchupRefusedError as error:
        matchup, refusal = None, str(error)
    lists = {key: task_tables.listed(matchup, key) for key in LISTS} if matchup else {}
    if (view := request.GET.get("view") or "a-passed") not in (*LISTS, "grid"):
        raise Http404
    if not (matchup and matchup.pairs):
        view, lists = "grid", {}
    chosen = {"a": matchup.a, "b": matchup.b} if matchup else {}
    query = _query(request, **chosen)
    links = _Links(results, query)
    context = {
        "results": results,
        "matchup": matchup,
        "refusal": refusal,
        "no_matchup": task_tables.NO_MATCHUP,
        "sides": [(side, chosen.get(side, getattr(results.scope, side))) for side in "ab"],
        "filters": filter_fields(request),
        "pools": POOLS,
        "query": query,
        "swapped": matchup and _query(request, a=matchup.b, b=matchup.a),
        "view": view,
        "tabs": [(key, LISTS[key], len(pairs)) for key, pairs in lists.items()],
        "formats": FORMAT_NAMES,
        "reading": matchup and _reading(matchup),
        "elsewhere": [
            (a, b, _query(request, a=a, b=b))
            for a, b in (under_other_conditions(results, matchup) if matchup else ())
        ],
        "is_narrowed": bool(query_of(request)),
        "kept": parse_qsl(query),
    }
    if view == "grid":
        context |= _grid(request, results, links, list(chosen.values()))
    else:
        context |= _list(request, view, lists[view], links)
    return render(request, "frontend/compare/compare.html", context)


@signed_in_get
def next_pair(request: HttpRequest) -> HttpResponse:
    """The pair that follows a row of a list, or after its last, the list."""
    results, _ = read_results(request)
    view, scope = request.GET.get("view", ""), results.scope
    query = _query(request, a=scope.a, b=scope.b)
    try:
        matchup = matchup_of(results) if view in LISTS else None
    except MatchupRefusedError:
        matchup = None
    links = _Links(results, query)
    pairs = task_tables.listed(matchup, view) if matchup else []
    for pair, following in pairwise(pairs):
        if links.names[pair.task] == request.GET.get("row"):
            return redirect(links.to_pair(following, view))
    return redirect(f"{reverse('compare')}?{query}&view={view if view in LISTS else ''}")


def _query(request: HttpRequest, **agents: str) -> str:
    return "&".join(filter(None, (query_of(request), urlencode(agents))))


class _Links:
    def __init__(self, results: Results, query: str) -> None:
        self.names = task_tables.row_names(results)
        self._query = query
        self._cells = {
            agent: reverse("results-behind", args=["grid", column])
            for column, agent in enumerate(results.by_agent, 1)
        }

    def mark(self, trials: Sequence[TrialRow]) -> Mark:
        """One trial that has ended opens its replay. Otherwise it opens the list of them."""
        cell = passes_cell(trials)
        if not trials:
            return Mark(cell, "")
        first = trials[0]
        if len(trials) == 1 and first.outcome:
            return Mark(cell, reverse("replay", args=[first.id]))
        row = urlencode({"row": self.names[first.task.identity, first.content]})
        return Mark(cell, f"{self._cells[first.agent]}?{self._query}&{row}")

    def to_pair(self, pair: TaskPair, view: str) -> str:
        place = urlencode({"view": view, "row": self.names[pair.task]})
        address = reverse("compare-pair", args=[trial.id for trial in pair.example])
        return f"{address}?{self._query}&{place}"


def _list(request: HttpRequest, view: str, pairs: list[TaskPair], links: _Links) -> dict[str, Any]:
    page = Paginator(pairs, LIST_PAGE).get_page(request.GET.get("page"))
    said = task_tables.instructions(pair.a[0] for pair in page)
    rows = [
        (
            links.names[pair.task],
            said.get(task_key(pair.a[0]), ""),
            [links.mark(pair.a), links.mark(pair.b)],
            links.to_pair(pair, view),
        )
        for pair in page
    ]
    return {"title": LISTS[view], "page": page, "rows": rows}


def _grid(
    request: HttpRequest, results: Results, links: _Links, first: list[str]
) -> dict[str, Any]:
    if (show := request.GET.get("show", "")) not in SHOWN:
        raise Http404
    words, fits = request.GET.get("task", "").strip(), SHOWN[show][1]
    tasks = [
        (links.names[task], row)
        for task, row in task_tables.grid_of(results).items()
        if words.casefold() in links.names[task].casefold() and fits(row)
    ]
    page = Paginator(tasks, GRID_PAGE).get_page(request.GET.get("page"))
    agents = list(dict.fromkeys([*first, *results.by_agent]))
    examples = [next(iter(row.values()))[0] for _, row in page]
    said = task_tables.instructions(examples)
    rows = [
        (name, said.get(task_key(trial), ""), [links.mark(row.get(each, ())) for each in agents])
        for (name, row), trial in zip(page, examples, strict=True)
    ]
    return {
        "title": "Tasks by agents",
        "page": page,
        "rows": rows,
        "agents": [(agent, dict(zip(first, "AB", strict=False)).get(agent)) for agent in agents],
        "shown": {name: label for name, (label, _) in SHOWN.items()},
        "show": show,
        "words": words,
    }


def _reading(matchup: Matchup) -> str:
    """The difference in words."""
    if not matchup.cells or not (gap := matchup.cells[2].estimate):
        return ""
    if not (points := round(abs(gap.value) * 100, 1)):
        return "A and B did equally well overall."
    found = f"B did {'worse' if gap.value < 0 else 'better'} than A, by {points} points."
    if not gap.interval:
        return f"{found} Every task gave the same difference, so there is no interval."
    if gap.interval[0] <= 0 <= gap.interval[1]:
        return f"{found} The interval includes zero, so that may be chance."
    return f"{found} The interval excludes zero."
