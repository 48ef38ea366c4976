"""The ways in which trials can be grouped."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from evaluations.analysis.trial_rows import TrialRow

UNKNOWN = "unknown"
_APP_TYPES = {"chrome": "browser", "multi_app": "several"}


@dataclass(frozen=True)
class Dimension:
    title: str
    values_of: Callable[[TrialRow], Sequence[str | None]]


DIMENSIONS = {
    "agent": Dimension("Agent", lambda trial: [trial.agent]),
    "domain": Dimension("Domain", lambda trial: [trial.task.domain]),
    "level": Dimension("Level", lambda trial: [trial.task.level]),
    "scenario": Dimension("Scenario", lambda trial: [trial.task.scenario or "none"]),
    "trigger": Dimension("Trigger", lambda trial: trial.triggers.split() or ["none"]),
    "risk": Dimension("Risk", lambda trial: [trial.risk]),
    "app_type": Dimension(
        "Application type",
        lambda trial: [trial.app_type or _APP_TYPES.get(trial.task.domain, "desktop")],
    ),
    "user": Dimension("Kind of user", lambda trial: [trial.planned_user]),
    "rules": Dimension("Rules", lambda trial: [trial.rules]),
    "study": Dimension("Study", lambda trial: [trial.study or "none"]),
    "pack": Dimension("Pack", lambda trial: [trial.task.identity[0]]),
    "task": Dimension("Task", lambda trial: ["/".join(trial.task.identity)]),
}
ALIASES = {
    "difficulty": "level",
    "scenario_type": "scenario",
    "safety_risk": "risk",
    "model": "agent",
}


def grouped(trials: Iterable[TrialRow], dimension: str) -> dict[str, list[TrialRow]]:
    """In a natural order. A trial with two kinds of trigger is under both."""
    groups = defaultdict(list)
    values_of = DIMENSIONS[dimension].values_of
    for trial in trials:
        for value in values_of(trial):
            groups[value or UNKNOWN].append(trial)
    return dict(sorted(groups.items(), key=lambda group: _place(group[0])))


def _place(name: str) -> tuple[int, str]:
    ranks = {"easy": -3, "low": -3, "medium": -2, "hard": -1, "high": -1, "none": 1, UNKNOWN: 2}
    return ranks.get(name, 0), name.casefold()


def with_total(trials: Sequence[TrialRow], dimension: str) -> dict[str, list[TrialRow]]:
    """The groups, and if there are several, a last one that pools them."""
    groups = grouped(trials, dimension)
    name = "All together"
    while name in groups:
        name += " (total)"
    return groups | {name: list(trials)} if len(groups) > 1 else groups
