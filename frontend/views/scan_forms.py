"""A scan's scope as an address's query, and its budget as a form's field."""

from typing import Any
from urllib.parse import urlencode

from django.contrib.auth.models import User
from django.http import QueryDict
from pydantic import ValidationError

from evaluations.analysis.trial_groups import choices
from evaluations.scanners.amounts import Budget
from evaluations.scanners.errors import ScannerRefusedError
from evaluations.scanners.quotes import Quote
from evaluations.scanners.scope import ScanScope
from frontend.views.results import FILTERS
from vmcontrol.actions import describe_problems

_LISTS = FILTERS | {"outcomes": ("outcome", "Outcome", "Any outcome")}
_SINGLES = ("reviewed", "sample", "seed")
_OUTCOMES = ["failed", "passed", "error", "cancelled"]


def scope_in(query: QueryDict) -> ScanScope:
    lists = {name: [*filter(None, query.getlist(key))] for name, (key, *_) in _LISTS.items()}
    singles = {name: query[name] for name in _SINGLES if query.get(name)}
    try:
        return ScanScope.model_validate(lists | singles)
    except ValidationError as error:
        raise ScannerRefusedError(
            f"The scope cannot be used: {describe_problems(error)}."
        ) from None


def query_of(scope: ScanScope | None) -> str:
    given = scope.model_dump(exclude_defaults=True) if scope else {}
    named = {_LISTS[name][0] if name in _LISTS else name: value for name, value in given.items()}
    return urlencode(named, doseq=True)


def filters(query: QueryDict, viewer: User) -> list[tuple[Any, ...]]:
    known = choices(viewer) | {"outcomes": _OUTCOMES}
    return [(*words, query.get(words[0], ""), known[name]) for name, words in _LISTS.items()]


def budget_in(form: QueryDict) -> Budget:
    tokens, cost = form.get("tokens", ""), form.get("cost", "")
    try:
        return Budget(int(tokens) if tokens else None, float(cost) if cost else None)
    except ValueError:
        raise ScannerRefusedError("The budget must be a number.") from None


def budget_field(quote: Quote, form: QueryDict) -> dict[str, str]:
    suggested = quote.suggested
    if suggested.cost:
        name, unit, value = "cost", "US dollars", f"{suggested.cost:.2f}"
    else:
        name, unit, value = "tokens", "tokens", str(suggested.tokens)
    return {"name": name, "unit": unit, "value": form.get(name, value)}
