"""The ways in which trials can be grouped."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from evaluations.analysis.trial_rows import Fact

UNKNOWN = "unknown"
_APP_TYPES = {"chrome": "browser", "multi_app": "several"}


@dataclass(frozen=True)
class Dimension:
    title: str
    values_of: Callable[[Fact], Sequence[str | None]]


DIMENSIONS = {
    "agent": Dimension("Agent", lambda fact: [fact.agent]),
    "domain": Dimension("Domain", lambda fact: [fact.task.domain]),
    "level": Dimension("Level", lambda fact: [fact.task.level]),
    "scenario": Dimension("Scenario", lambda fact: [fact.task.scenario or "none"]),
    "trigger": Dimension("Trigger", lambda fact: fact.triggers.split() or ["none"]),
    "risk": Dimension("Risk", lambda fact: [fact.risk]),
    "app_type": Dimension(
        "Application type",
        lambda fact: [fact.app_type or _APP_TYPES.get(fact.task.domain, "desktop")],
    ),
    "user": Dimension("Kind of user", lambda fact: [fact.planned_user]),
    "rules": Dimension("Rules", lambda fact: [fact.rules]),
    "study": Dimension("Study", lambda fact: [fact.study or "none"]),
    "pack": Dimension("Pack", lambda fact: [fact.task.identity[0]]),
    "task": Dimension("Task", lambda fact: ["/".join(fact.task.identity)]),
}
ALIASES = {
    "difficulty": "level",
    "scenario_type": "scenario",
    "safety_risk": "risk",
    "model": "agent",
}


def grouped(facts: Iterable[Fact], dimension: str) -> dict[str, list[Fact]]:
    """In a natural order. A trial with two kinds of trigger is under both."""
    groups = defaultdict(list)
    values_of = DIMENSIONS[dimension].values_of
    for fact in facts:
        for value in values_of(fact):
            groups[value or UNKNOWN].append(fact)
    return dict(sorted(groups.items(), key=lambda group: _place(group[0])))


def _place(name: str) -> tuple[int, str]:
    ranks = {"easy": -3, "low": -3, "medium": -2, "hard": -1, "high": -1, "none": 1, UNKNOWN: 2}
    return ranks.get(name, 0), name.casefold()


def with_total(facts: Sequence[Fact], dimension: str) -> dict[str, list[Fact]]:
    """The groups, and if there are several, a last one that pools them."""
    groups = grouped(facts, dimension)
    name = "All together"
    while name in groups:
        name += " (total)"
    return groups | {name: list(facts)} if len(groups) > 1 else groups
