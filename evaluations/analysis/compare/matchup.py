"""Which two agents are compared, and the tasks on which one did better."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import product
from typing import NamedTuple

from evaluations.analysis import head_to_head
from evaluations.analysis.head_to_head import are_comparable, in_common, is_one_version, pass_share
from evaluations.analysis.success_rates import TaskVersion, repeats
from evaluations.analysis.tables import Cell
from evaluations.analysis.trial_groups import Results
from evaluations.analysis.trial_rows import TrialRow
from evaluations.protocol import setups

ENOUGH_TASKS = 5
"""A pair with fewer in common, such as a session started by hand makes, is the last resort."""
_MOST_CANDIDATES = 40
_MOST_NAMED = 30
_POOLED = re.compile(r" \([a-z, ]+ pooled\)$")

Runs = dict[TaskVersion, list[TrialRow]]


class MatchupRefusedError(ValueError):
    pass


class TaskPair(NamedTuple):
    """One version of a task, with each side's trials that have a result."""

    task: TaskVersion
    a: list[TrialRow]
    b: list[TrialRow]

    @property
    def lead(self) -> float:
        """A's share of passes, less B's."""
        return pass_share(self.a) - pass_share(self.b)

    @property
    def example(self) -> tuple[TrialRow, TrialRow]:
        """A's trial and B's: a pass of the side that did better, and a miss of the other."""
        a_leads = self.lead > 0
        return _telling(self.a, passed=a_leads), _telling(self.b, passed=not a_leads)


@dataclass(frozen=True)
class Matchup:
    a: str
    b: str
    """Each is the label of a row of the results."""
    runs: tuple[Runs, Runs]

    @cached_property
    def pairs(self) -> list[TaskPair]:
        return [TaskPair(task, *sides) for task, sides in in_common(*self.runs).items()]

    @cached_property
    def cells(self) -> list[Cell]:
        """A's success, B's, and B's less A's: a newer B that regressed is below zero."""
        cells = head_to_head.paired_cells(self.runs[1], self.runs[0])
        return cells and [cells[1], cells[0], cells[2]]

    @cached_property
    def unpaired(self) -> int:
        """The tasks that have a result, but in no version for both."""
        with_result = {identity for runs in self.runs for identity, _ in runs}
        return len(with_result - {pair.task[0] for pair in self.pairs})

    def led_by(self, side: str) -> list[TaskPair]:
        """The widest lead first, and of equal leads the one that more trials bear out."""
        sign = 1 if side == "a" else -1
        return sorted(
            (pair for pair in self.pairs if sign * pair.lead > 0),
            key=lambda pair: (
                -round(abs(pair.lead), 9),
                -len(pair.a) - len(pair.b),
                in_natural_order("/".join(pair.task[0])),
                pair.task[1],
            ),
        )


def matchup_of(results: Results) -> Matchup | None:
    """The scope's two agents. None if it names neither, and no two can be compared."""
    rows = results.by_agent
    firsts, seconds = (_named(name, results) for name in (results.scope.a, results.scope.b))
    if len(firsts) != 1 or len(seconds) != 1:
        return _chosen(results, firsts, seconds)
    [a], [b] = firsts, seconds
    one, other = rows[a][0].setup, rows[b][0].setup
    if a == b:
        raise MatchupRefusedError(f"A and B are both “{a}”. Choose two different agents.")
    if not are_comparable(one, other):
        unlike = set(head_to_head.unlike_conditions(one, other))
        pools = " and ".join(pool for pool, names in setups.POOLS.items() if unlike & set(names))
        raise MatchupRefusedError(
            f"“{a}” and “{b}” differ in their {pools} as well, so a difference could be due to "
            f"that. Choose two under the same conditions, or pool the {pools}."
        )
    return Matchup(a, b, (repeats(rows[a]), repeats(rows[b])))


def under_other_conditions(results: Results, matchup: Matchup) -> list[tuple[str, str]]:
    """The other pairs of rows that hold the same two versions."""
    setup = {label: trials[0].setup for label, trials in results.by_agent.items()}
    firsts, seconds = (
        [label for label in setup if is_one_version(setup[label], setup[side])]
        for side in (matchup.a, matchup.b)
    )
    return [
        (a, b)
        for a, b in product(firsts, seconds)
        if firsts != seconds and (a, b) != (matchup.a, matchup.b)
        if are_comparable(setup[a], setup[b])
    ]


def in_natural_order(name: str) -> list[str]:
    """So that `step-900` comes before `step-1000`."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [part.zfill(20) if at % 2 else part for at, part in enumerate(parts)]


def _named(name: str, results: Results) -> list[str]:
    """The rows that it may mean, all of one version. A label changes with the filters."""
    rows = results.by_agent
    if not name or name in rows:
        return [name] if name else []
    parts = _POOLED.sub("", name).split(" · ")
    stored = results.attempts.order_by().values_list("setup", flat=True).distinct()
    described = {
        setup.pooled(results.scope.pools)
        for setup in map(setups.Setup.parse, stored)
        if setups.could_be_labelled(setup, parts)
    }
    fitting = [
        label
        for label, trials in rows.items()
        if trials[0].setup in described or {*parts} <= {*label.split(" · ")}
    ]
    if fitting and all(
        is_one_version(rows[fitting[0]][0].setup, rows[each][0].setup) for each in fitting
    ):
        return fitting
    fault = "could be any of" if fitting else "is not one of the agents that have trials here"
    listed = ", ".join(f"“{each}”" for each in (fitting or list(rows))[:_MOST_NAMED]) or "none"
    raise MatchupRefusedError(f"“{name[:200]}” {fault}: {listed}.")


def _chosen(results: Results, a: Sequence[str], b: Sequence[str]) -> Matchup | None:
    """The newest version as B, against an earlier one of its name, or else the next newest."""
    rows, newness = results.by_agent, _newness(results)
    newest = sorted(rows, key=newness.__getitem__)[-_MOST_CANDIDATES:]
    busiest = sorted(rows, key=lambda label: len(rows[label]))[-_MOST_CANDIDATES:]
    runs = {label: repeats(rows[label]) for label in (*a, *b, *newest, *busiest)}
    setup = {label: rows[label][0].setup for label in runs}

    def fitness(pair: tuple[str, str]) -> tuple[object, ...]:
        first, second = pair
        shared = len(runs[first].keys() & runs[second].keys())
        (first_version, _), (second_version, _) = newness[first], newness[second]
        return (
            shared > 0 and are_comparable(setup[first], setup[second]),
            first_version != second_version,
            shared >= ENOUGH_TASKS,
            newness[first] < newness[second],
            second_version if not a else None,
            setup[first].agent == setup[second].agent,
            second_version,
            first_version,
            shared,
        )

    allowed = (pair for pair in product(a or runs, b or runs) if pair[0] != pair[1])
    best = max(allowed, key=fitness, default=None)
    if best and fitness(best)[0]:
        return Matchup(*best, (runs[best[0]], runs[best[1]]))
    if a or b:
        partner = f"“{b[0]}” has no" if a and b else "No other agent has a"
        raise MatchupRefusedError(
            f"{partner} result on a task of “{(a or b)[0]}” under the same conditions."
        )
    return None


def _newness(results: Results) -> dict[str, tuple[int, int]]:
    """By label: its version's place in the order of first appearance, and its own."""
    # The agents of one study appear at once, whichever of them the draw puts first.
    began: dict[int | None, datetime] = {}
    for trial in results.trials:
        began[trial.planned_by] = min(
            trial.created_at, began.get(trial.planned_by, trial.created_at)
        )

    def appearance(label: str) -> tuple[datetime, list[str]]:
        trials = results.by_agent[label]
        first = min(began[t.planned_by] if t.planned_by else t.created_at for t in trials)
        return first, in_natural_order(label)

    versions: dict[object, int] = {}
    found = {}
    for place, label in enumerate(sorted(results.by_agent, key=appearance)):
        setup = results.by_agent[label][0].setup
        found[label] = versions.setdefault((setup.agent, setup.behaviour), place), place
    return found


def _telling(trials: Sequence[TrialRow], *, passed: bool) -> TrialRow:
    """One whose work was checked and recorded, if there is one, and of those the newest."""
    fitting = (trial for trial in trials if trial.passed == passed)
    return max(fitting, key=lambda trial: (trial.is_checked, trial.steps > 0, trial.created_at))
