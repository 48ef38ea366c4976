"""The studies and runs that the home page lists, each with its headline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.http import HttpRequest
from django.urls import reverse

from evaluations.admin.base import user_of
from evaluations.analysis.headlines import Headline, Headlines
from evaluations.analysis.tables import Cell
from evaluations.findings.counts import Cause, Counts
from evaluations.models import Study
from evaluations.store.stale_summaries import refresh_derived
from evaluations.studies.progress import Brief
from frontend.navigation import Link, may_view, study_page

MOST_CARDS = 6
MOST_RATES = 4
_CATCHING_UP_SECONDS = 0.3


class Commonest(NamedTuple):
    """The finding that most of a study's failed trials have."""

    title: str
    trials: int
    failed: int
    is_model_labelled: bool
    url: str


@dataclass(frozen=True)
class Card:
    study: Study | None
    """None for the sessions that are in no study."""
    url: str
    brief: Brief
    rates: list[tuple[str, Cell]]
    more_rates: int
    commonest: Commonest | None
    links: list[Link]
    is_hidden: bool
    """The viewer rates in it, and must stay blind."""


def shown(studies: Sequence[Study]) -> list[Study]:
    """Those under way, and then the rest. `studies` has the newest first."""
    return sorted(studies, key=lambda study: study.state not in Study.UNDER_WAY)[:MOST_CARDS]


def cards(request: HttpRequest, studies: Sequence[Study], briefs: dict[int, Brief]) -> list[Card]:
    user, listed = user_of(request), shown(studies)
    headlines = Headlines(listed, user)
    causes = [
        (cause, headlines.by_study(t for bar in cause.bars for t in bar.trials if not t.passed))
        for cause in _causes(headlines)
    ]
    rates_in = set(user.enrolments.values_list("study", flat=True))
    may_open = may_view(request, Study)

    def card(study: Study | None, headline: Headline) -> Card:
        name, query = study.name if study else None, _query(study, headline, studies)
        commonest = None
        if counted := [(len(failed[name]), cause) for cause, failed in causes if failed[name]]:
            count, cause = max(counted, key=lambda each: each[0])
            moments = query | {"source": [cause.source], "name": [cause.name]}
            failed = sum(trial.result == "failed" for trial in headline.trials)
            url = _address("findings-moments", moments)
            commonest = Commonest(cause.title, count, failed, cause.is_model_labelled, url)
        rates, governing = list(headline.rates.items()), study and study.governing
        is_blind = governing and governing.blind and governing.state != Study.State.CLOSED
        return Card(
            study=study,
            url=study_page("overview", study) if study and may_open else _address("results", query),
            brief=briefs[study.pk] if study else Brief(),
            rates=rates[:MOST_RATES],
            more_rates=len(rates[MOST_RATES:]),
            commonest=commonest,
            links=_links(study, headline, query, studies),
            is_hidden=bool(is_blind and governing and governing.pk in rates_in),
        )

    outside = [card(None, headline)] if (headline := headlines.of(None)).rates else []
    return [*(card(study, headlines.of(study)) for study in listed), *outside]


def _causes(headlines: Headlines) -> list[Cause]:
    """None while sessions still lack their flags, as after an upgrade: a count would be too low."""
    due = refresh_derived(headlines.results.sessions, _CATCHING_UP_SECONDS)
    return [] if due else Counts(headlines.results).causes


def _query(
    study: Study | None, headline: Headline, studies: Sequence[Study]
) -> dict[str, list[str]]:
    """No filter names the sessions that are in no study, but their agents come close."""
    if study:
        return {"study": [study.name]}
    agents = sorted({trial.setup.agent for trial in headline.trials})
    return {"agent": agents} if studies and len(agents) <= MOST_RATES else {}


def _links(
    study: Study | None, headline: Headline, query: dict[str, list[str]], studies: Sequence[Study]
) -> list[Link]:
    if not headline.rates:
        return []
    links = [Link(route.capitalize(), _address(route, query)) for route in ("results", "findings")]
    if len(headline.rates) > 1:
        links.append(Link("Compare", _address("compare", query)))
    elif study and (earlier := _earlier_run(study, studies)):
        both = {"study": [earlier.name, study.name]}
        links.append(Link(f"Compare with {earlier.name}", _address("compare", both)))
    return [*links, Link("Sessions", _address("sessions", query))]


def _earlier_run(run: Study, studies: Sequence[Study]) -> Study | None:
    """The last before it that put another agent, or another version, to the same packs."""
    return next(
        (
            other
            for other in studies[studies.index(run) + 1 :]
            if other.run_key and other.state != Study.State.CANCELLED
            if (other.task_packs, other.rule_set) == (run.task_packs, run.rule_set)
            if other.frozen.get("agents") != run.frozen.get("agents")
        ),
        None,
    )


def _address(route: str, query: dict[str, list[str]]) -> str:
    return reverse(route, query=query)
