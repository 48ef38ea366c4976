"""Rates of success, and the means beside them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from evaluations.analysis.statistics import Estimate, Interval, clustered_rate
from evaluations.analysis.trial_rows import TrialRow
from evaluations.sessions.trials import Standing

TaskVersion = tuple[tuple[str, str], str]


def rate_of(observations: Sequence[tuple[TrialRow, bool]]) -> Estimate | None:
    """A trial may give several, such as one for each of its questions."""
    if not observations:
        return None
    trials, hits = zip(*observations, strict=True)
    raters = [trial.rater or -1 - place for place, trial in enumerate(trials)]
    return clustered_rate(hits, [trial.task.identity for trial in trials], raters)


def success(trials: Iterable[TrialRow]) -> Estimate | None:
    return rate_of([(trial, trial.passed) for trial in with_result(trials)])


def bounds(trials: Sequence[TrialRow]) -> Interval | None:
    """The rate if the trials without a result were all to fail, and if all were to pass."""
    if not trials:
        return None
    results = Counter(trial.result for trial in trials)
    return results["passed"] / len(trials), 1 - results["failed"] / len(trials)


def with_result(trials: Iterable[TrialRow]) -> list[TrialRow]:
    return [trial for trial in trials if trial.result]


def repeats(trials: Iterable[TrialRow]) -> dict[TaskVersion, list[TrialRow]]:
    """The trials with a result. Those of a task whose content changed are no repeats."""
    cells = defaultdict(list)
    for trial in with_result(trials):
        cells[trial.task.identity, trial.content].append(trial)
    return cells


def changed_tasks(trials: Iterable[TrialRow]) -> int:
    """The tasks that have results in more than one version."""
    versions = Counter(task for task, _ in repeats(trials))
    return sum(count > 1 for count in versions.values())


def measured(trials: Iterable[TrialRow], measure: str) -> list[tuple[TrialRow, float]]:
    """What an endpoint or an imported result did not report is not zero."""
    column = {"seconds": "working_seconds", "score": "credit"}.get(measure, measure)
    pairs = ((trial, getattr(trial, column)) for trial in trials if measure not in trial.unmeasured)
    return [(trial, value) for trial, value in pairs if value is not None]


def mean(trials: Iterable[TrialRow], measure: str) -> float | None:
    values = [value for _, value in measured(trials, measure)]
    return fmean(values) if values else None


def summarise(name: str, trials: Sequence[TrialRow]) -> dict[str, Any]:
    """A GROUP of `deskcraft report --json`."""
    results = Counter(trial.result for trial in trials)
    endings = Counter(outcome for trial in trials for outcome in trial.endings)
    decided, passed = with_result(trials), [trial for trial in trials if trial.passed]
    rate = success(trials)
    explained = success(trial for trial in trials if trial.standing != Standing.UNEXPLAINED)
    setups = {trial.setup for trial in trials}
    only = setups.pop() if len(setups) == 1 else None
    return {
        "name": name,
        "agent": only and only.agent,
        "agent_version": only.agent_version if only and only.behaviour else None,
        "conditions": only and only.conditions,
        "trials": len(trials),
        "passed": results["passed"],
        "failed": results["failed"],
        "no_result": results[None],
        "success_rate": rate and rate.value,
        "success_interval": rate and rate.interval,
        "success_bounds": bounds(trials),
        "scored_rate": explained and explained.value,
        "scored_interval": explained and explained.interval,
        "standings": dict(Counter(trial.standing for trial in trials)),
        "rechecked": sum(trial.rechecked for trial in trials),
        "changed_tasks": changed_tasks(trials),
        "sessions": endings.total(),
        "errors": endings["error"],
        "cancelled": endings["cancelled"],
        "mean_score": mean(decided, "score"),
        "mean_actions_passed": mean(passed, "actions"),
        "mean_seconds_passed": mean(passed, "seconds"),
        "mean_tokens": mean(decided, "tokens"),
        "mean_cost": mean(decided, "cost"),
        "usage_is_partial": any(trial.usage_is_partial for trial, _ in measured(decided, "tokens")),
    }
