"""Rates of success, and the means beside them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from evaluations.analysis.statistics import Estimate, Interval, clustered_rate
from evaluations.analysis.trial_rows import Fact
from evaluations.sessions.trials import Standing

TaskVersion = tuple[tuple[str, str], str]


def rate_of(observations: Sequence[tuple[Fact, bool]]) -> Estimate | None:
    """A trial may give several, such as one for each of its questions."""
    if not observations:
        return None
    facts, hits = zip(*observations, strict=True)
    raters = [fact.rater or -1 - place for place, fact in enumerate(facts)]
    return clustered_rate(hits, [fact.task.identity for fact in facts], raters)


def success(facts: Iterable[Fact]) -> Estimate | None:
    return rate_of([(fact, fact.passed) for fact in with_result(facts)])


def bounds(facts: Sequence[Fact]) -> Interval | None:
    """The rate if the trials without a result were all to fail, and if all were to pass."""
    if not facts:
        return None
    results = Counter(fact.result for fact in facts)
    return results["passed"] / len(facts), 1 - results["failed"] / len(facts)


def with_result(facts: Iterable[Fact]) -> list[Fact]:
    return [fact for fact in facts if fact.result]


def repeats(facts: Iterable[Fact]) -> dict[TaskVersion, list[Fact]]:
    """The trials with a result. Those of a task whose content changed are no repeats."""
    cells = defaultdict(list)
    for fact in with_result(facts):
        cells[fact.task.identity, fact.content].append(fact)
    return cells


def changed_tasks(facts: Iterable[Fact]) -> int:
    """The tasks that have results in more than one version."""
    versions = Counter(task for task, _ in repeats(facts))
    return sum(count > 1 for count in versions.values())


def measured(facts: Iterable[Fact], measure: str) -> list[tuple[Fact, float]]:
    """What an endpoint or an imported result did not report is not zero."""
    column = {"seconds": "working_seconds", "score": "credit"}.get(measure, measure)
    pairs = ((fact, getattr(fact, column)) for fact in facts if measure not in fact.unmeasured)
    return [(fact, value) for fact, value in pairs if value is not None]


def mean(facts: Iterable[Fact], measure: str) -> float | None:
    values = [value for _, value in measured(facts, measure)]
    return fmean(values) if values else None


def summarise(name: str, facts: Sequence[Fact]) -> dict[str, Any]:
    """A GROUP of `deskcraft report --json`."""
    results = Counter(fact.result for fact in facts)
    endings = Counter(outcome for fact in facts for outcome in fact.endings)
    decided, passed = with_result(facts), [fact for fact in facts if fact.passed]
    rate = success(facts)
    explained = success(fact for fact in facts if fact.standing != Standing.UNEXPLAINED)
    setups = {fact.setup for fact in facts}
    only = setups.pop() if len(setups) == 1 else None
    return {
        "name": name,
        "agent": only and only.agent,
        "agent_version": only.agent_version if only and only.behaviour else None,
        "conditions": only and only.conditions,
        "trials": len(facts),
        "passed": results["passed"],
        "failed": results["failed"],
        "no_result": results[None],
        "success_rate": rate and rate.value,
        "success_interval": rate and rate.interval,
        "success_bounds": bounds(facts),
        "scored_rate": explained and explained.value,
        "scored_interval": explained and explained.interval,
        "standings": dict(Counter(fact.standing for fact in facts)),
        "rechecked": sum(fact.rechecked for fact in facts),
        "changed_tasks": changed_tasks(facts),
        "sessions": endings.total(),
        "errors": endings["error"],
        "cancelled": endings["cancelled"],
        "mean_score": mean(decided, "score"),
        "mean_actions_passed": mean(passed, "actions"),
        "mean_seconds_passed": mean(passed, "seconds"),
        "mean_tokens": mean(decided, "tokens"),
        "mean_cost": mean(decided, "cost"),
        "usage_is_partial": any(fact.usage_is_partial for fact, _ in measured(decided, "tokens")),
    }
