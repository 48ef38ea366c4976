"""The findings page, and the moments behind each of its bars."""

from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from evaluations.analysis.trial_groups import POOLS
from evaluations.analysis.trial_rows import TrialRow
from evaluations.findings.counts import NONE, Bar, Cause, Counts
from evaluations.findings.moments import Moment, moments_of
from evaluations.models import Finding
from evaluations.store.stale_summaries import refresh_derived
from evaluations.text import storable
from frontend.views.lookup import signed_in_get
from frontend.views.results import filter_fields, query_of, read_results
from frontend.views.session_rows import Replays, list_address, replay_in

MOMENTS_ON_A_PAGE = 24
_CATCHING_UP_SECONDS = 0.3


@signed_in_get
def findings(request: HttpRequest) -> HttpResponse:
    counts, context = _read(request)
    causes = [*counts.causes, *[counts.unexplained] * bool(counts.unexplained.trials)]
    # One scale for the whole chart, up to the next tenth.
    widest = max((bar.share or 0 for cause in causes for bar in cause.bars), default=0)
    scale = min(1, int(widest * 10 + 1) / 10)
    context |= {
        "causes": [(cause, _drawn(cause, scale)) for cause in causes],
        "scale": scale,
        "pools": POOLS,
        "filters": filter_fields(request),
    }
    return render(request, "frontend/findings/findings.html", context)


@signed_in_get
def moments(request: HttpRequest) -> HttpResponse:
    counts, context = _read(request)
    if not request.GET.get("source"):
        return redirect("findings")
    cause, bars, trials = _behind_a_bar(request, counts)
    page = Paginator(trials, MOMENTS_ON_A_PAGE).get_page(request.GET.get("page"))
    context |= {
        "cause": cause,
        "row": storable(request.GET.get("row", "")),
        "of": sum(bar.of for bar in bars),
        "page": page,
        "moments": _with_replays(request, cause, list(page)),
    }
    return render(request, "frontend/findings/moments.html", context)


def listed_moments(request: HttpRequest) -> tuple[list[UUID | None], Replays]:
    """The sessions of all of its pages, and a way to the addresses of some."""
    cause, _, trials = _behind_a_bar(request, Counts(read_results(request)[0]))

    def replays(ids: list[UUID]) -> dict[UUID | None, str]:
        found = _with_replays(request, cause, [trial for trial in trials if trial.id in ids])
        return {moment.trial.id: replay for moment, replay in found}

    return [trial.id for trial in trials], replays


def _behind_a_bar(request: HttpRequest, counts: Counts) -> tuple[Cause, list[Bar], list[TrialRow]]:
    source, name, row = (storable(request.GET.get(key, "")) for key in ("source", "name", "row"))
    if source not in (*Finding.Source.values, NONE):
        raise Http404
    cause = counts.cause(source, name)
    bars = [bar for bar in cause.bars if row in ("", bar.agent)]
    # Failures first, since they are what it may explain.
    trials = [trial for bar in bars for trial in bar.trials]
    trials.sort(key=lambda trial: (not trial.passed, trial.created_at), reverse=True)
    return cause, bars, trials


def _with_replays(
    request: HttpRequest, cause: Cause, trials: list[TrialRow]
) -> list[tuple[Moment, str]]:
    address = list_address(request)
    return [
        (each, replay_in(address, each.trial.id, each.step or each.last_step))
        for each in moments_of(cause, trials)
    ]


def _read(request: HttpRequest) -> tuple[Counts, dict[str, Any]]:
    results, _ = read_results(request)
    unread = refresh_derived(results.sessions, _CATCHING_UP_SECONDS)
    counts = Counts(results)
    return counts, {
        "counts": counts,
        "results": results,
        "unread": unread,
        "query": query_of(request),
    }


def _drawn(cause: Cause, scale: float) -> list[dict[str, Any]]:
    """Each bar, with its widths in hundredths of the chart."""
    return [
        {
            "bar": bar,
            "percent": 100 * (bar.share or 0),
            "width": f"{100 * (bar.share or 0) / scale:.2f}",
            "failed_width": f"{100 * bar.failed / (bar.of or 1) / scale:.2f}",
        }
        for bar in cause.bars
    ]
