from dataclasses import replace
from typing import Any, Literal

from django.contrib.auth.models import User
from django.http import HttpRequest
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from evaluations.analysis.compare.matchup import MatchupRefusedError
from evaluations.analysis.dimensions import ALIASES, DIMENSIONS
from evaluations.analysis.rating_tables import said_of
from evaluations.analysis.report import report
from evaluations.analysis.trial_groups import POOLS, Results, Scope, choices
from evaluations.models import Pack, StoredAgent, Study
from evaluations.studies.design import USER_KINDS
from frontend.api.common import researcher

router = Router(tags=["Results"])


class ScopeFilters(Schema):
    study: list[str] = []
    agent: list[str] = []
    pack: list[str] = []
    user: list[str] = []
    pool: list[str] = Field([], description=", ".join(POOLS))


class Filters(ScopeFilters):
    by: str = Field("agent", description=", ".join(DIMENSIONS))
    table: list[Literal["paper", "grid", "a-passed", "b-passed", "moments", "comments"]] = Field(
        [], description="Adds the figures for a paper, or a list of tasks, labels or comments."
    )
    a: str = Field("", description="Agent A of `a-passed` and `b-passed`. Usually the older.")
    b: str = Field("", description="Agent B. By default, they are the two newest comparable ones.")


@router.get("/report")
def get_report(request: HttpRequest, filters: Query[Filters]) -> dict[str, Any]:
    """What `deskcraft report --json` prints, and the counts `hidden` and `hidden_ratings`."""
    scope = scope_of(filters, researcher(request))
    if (by := ALIASES.get(filters.by, filters.by)) not in DIMENSIONS:
        raise HttpError(400, f"by: use one of {', '.join(DIMENSIONS)}.")
    results = Results(replace(scope, a=filters.a, b=filters.b))
    hidden = {"hidden": results.hidden, "hidden_ratings": said_of(results).kept_back}
    try:
        return report(results, by, filters.table) | hidden
    except MatchupRefusedError as refusal:
        raise HttpError(400, str(refusal)) from None


def scope_of(filters: ScopeFilters, viewer: User) -> Scope:
    # A misspelt filter would otherwise give the figures of every trial, or of none.
    with_trials = choices(viewer)
    for noun, names, known in (
        ("study", filters.study, _names(Study)),
        ("agent", filters.agent, [*with_trials["agents"], *_names(StoredAgent)]),
        ("pack", filters.pack, _names(Pack)),
        ("user", filters.user, [*with_trials["users"], *USER_KINDS]),
    ):
        if unknown := sorted(set(names) - set(known)):
            raise HttpError(400, f"{noun}: there is no {noun} {unknown[0]!r}.")
    if not set(filters.pool) <= POOLS.keys():
        raise HttpError(400, f"pool: use any of {', '.join(POOLS)}.")
    named = filters.study, filters.agent, filters.pack, filters.user
    return Scope(*named, viewer, filters.pool, pilots=False)


def _names(model: type[Study | StoredAgent | Pack]) -> list[str]:
    return list(model.objects.values_list("name", flat=True))
