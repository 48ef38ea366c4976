"""Agents against each other."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from statistics import fmean
from typing import TypeVar

from evaluations.analysis.statistics import Estimate, mean_of_shares, paired_difference
from evaluations.analysis.success_rates import repeats
from evaluations.analysis.tables import Cell, Table, difference_cell, share_cell
from evaluations.analysis.trial_groups import Results
from evaluations.analysis.trial_rows import TrialRow
from evaluations.models import Comparison
from evaluations.protocol.setups import Setup
from evaluations.sessions.exportable import exportable
from evaluations.text import counted

MOST_AGENTS = 12
_Key = TypeVar("_Key", bound=Hashable)
_LEFT_WINS = {"left": 1, "right": 0, "tie": 0.5, "both_bad": 0.5}


def in_common(
    one: Mapping[_Key, list[TrialRow]], other: Mapping[_Key, list[TrialRow]]
) -> dict[_Key, tuple[list[TrialRow], list[TrialRow]]]:
    """The pairs: each side's `repeats` of the versions of tasks that have a result for both."""
    return {key: (one[key], other[key]) for key in one if key in other}


def paired_cells(
    one: Mapping[_Key, list[TrialRow]], other: Mapping[_Key, list[TrialRow]]
) -> list[Cell]:
    """Each side's success where both have run, and the difference. Every task weighs the same."""
    by_task: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    common = in_common(one, other).values()
    for first, second in common:
        by_task[first[0].task.identity].append((pass_share(first), pass_share(second)))
    if not common:
        return []
    sides = [[trial for pair in common for trial in pair[side]] for side in (0, 1)]
    firsts, seconds = (
        [fmean(pair[side] for pair in pairs) for pairs in by_task.values()] for side in (0, 1)
    )
    gap = paired_difference([a - b for a, b in zip(firsts, seconds, strict=True)])
    tasks = counted(len(by_task), "task")
    return [
        share_cell(mean_of_shares(firsts), sides[0], tasks),
        share_cell(mean_of_shares(seconds), sides[1], tasks),
        difference_cell(gap, [*sides[0], *sides[1]]),
    ]


def paired(results: Results, by: str) -> Table:
    busiest = sorted(results.by_agent, key=lambda name: -len(results.by_agent[name]))
    cells = {agent: repeats(results.by_agent[agent]) for agent in sorted(busiest[:MOST_AGENTS])}
    rows: dict[str, Sequence[Cell]] = {
        f"{one} against {other}": [*row[:2], replace(row[2], agents=(one, other))]
        for one, other in combinations(cells, 2)
        if are_comparable(results.by_agent[one][0].setup, results.by_agent[other][0].setup)
        and (row := paired_cells(cells[one], cells[other]))
    }
    cut = f" These are the {len(cells)} agents with most trials." * (len(busiest) > len(cells))
    return Table(
        "paired",
        "Paired differences",
        ("Agents", "The first", "The second", "Difference"),
        rows,
        "Success on the tasks that have a result for both. A pair has the same conditions, "
        f"or is one agent version under two.{cut}",
        "No two agents have run the same task under the same conditions yet.",
    )


def ranking(results: Results, by: str) -> Table:
    checked = {trial.id: trial for trial in results.trials if trial.is_checked}
    wins: dict[tuple[str, str], float] = defaultdict(float)
    judged: dict[str, dict[object, TrialRow]] = defaultdict(dict)
    games: Counter[str] = Counter()
    comparisons = exportable(Comparison.objects.filter(left__in=results.sessions))
    for left_id, right_id, choice in comparisons.values_list("left", "right", "choice"):
        left, right = checked.get(left_id), checked.get(right_id)
        if left and right and left.agent != right.agent:
            wins[left.agent, right.agent] += _LEFT_WINS[choice]
            wins[right.agent, left.agent] += 1 - _LEFT_WINS[choice]
            for trial in (left, right):
                judged[trial.agent][trial.id] = trial
                games[trial.agent] += 1
    title, columns = "Bradley–Terry ranking", ("Agent", "Strength", "Wins", "Comparisons")
    note = "The log-odds of beating an average agent. A tie, or both bad, is half a win."
    if not wins:
        return Table("ranking", title, columns, {}, note, "No rater has compared two sessions yet.")
    # SciPy takes longer to load than all the rest of a report.
    from evaluations.analysis.bradley_terry import strengths

    found = strengths(wins)
    reach = max((abs(end) for each in found for end in each.interval), default=1)
    is_split = any(each.group > 1 for each in found)
    rows: dict[str, Sequence[Cell]] = {}
    for each in found:
        trials, played = list(judged[each.name].values()), games[each.name]
        won = sum(count for (winner, _), count in wins.items() if winner == each.name)
        bounds = "{:+.2f} to {:+.2f}".format(*each.interval)
        estimate = Estimate(each.log_odds, played, each.interval)
        rows[f"{each.name} (group {each.group})" if is_split else each.name] = [
            Cell(f"{each.log_odds:+.2f}", trials, bounds, estimate, (-reach, reach)),
            Cell(f"{won:g}", trials),
            Cell(f"{played:,}", trials),
        ]
    note += " One side never lost, so each pair was given a tie." * any(e.smoothed for e in found)
    note += " No comparison joins the groups, so they cannot be ordered." * is_split
    idle = "Two agents need no ranking." * (len(rows) == 2)
    return Table("ranking", title, columns, rows, note, adds_nothing=idle)


def are_comparable(one: Setup, other: Setup) -> bool:
    """With both the agent and the conditions changed, a difference could be either's."""
    return is_one_version(one, other) or not unlike_conditions(one, other)


def is_one_version(one: Setup, other: Setup) -> bool:
    return (one.agent, one.behaviour) == (other.agent, other.behaviour)


def unlike_conditions(one: Setup, other: Setup) -> list[str]:
    """Their names. One that either side does not state is taken to be the same."""
    theirs = other.conditions
    return [name for name, value in one.circumstances if theirs.get(name, value) != value]


def pass_share(trials: Sequence[TrialRow]) -> float:
    return sum(trial.passed for trial in trials) / len(trials)
