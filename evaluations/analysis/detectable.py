"""The least difference between two agents that a design can be expected to detect."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations

from evaluations.analysis.power import (
    ASSUMED,
    POWER,
    Outcomes,
    Spread,
    detectable_difference,
    spread_of,
)
from evaluations.analysis.success_rates import repeats
from evaluations.analysis.trial_groups import Results
from evaluations.studies.preview import Preview
from evaluations.text import counted

_MOST_EARLIER_AGENTS = 6


@dataclass(frozen=True)
class Detectable:
    user_kind: str
    tasks: int
    difference: float | None
    """As a share, so 0.12 is 12 points. None if the tasks are too few to detect any."""
    assumptions: str


def detectable_in(planned: Preview, spread: Spread = ASSUMED) -> list[Detectable]:
    """For each kind of user that plays with the agents. Raters may have fewer tasks."""
    study, found = planned.study, []
    for kind in ("rater", "script", "model"):
        counts = [
            sessions // study.repeat_count
            for arm, sessions in planned.sessions_by_arm.items()
            if arm.user_kind == kind
        ]
        if counts:
            gap = detectable_difference(min(counts), study.repeat_count, spread)
            found.append(Detectable(kind, min(counts), gap, assumptions(spread)))
    return found


def assumptions(spread: Spread) -> str:
    source = (
        f"from earlier sessions on {counted(spread.earlier_tasks, 'task')}"
        if spread.earlier_tasks
        else "assumed"
    )
    return (
        f"With {POWER:.0%} power, in a two-sided paired test at 5%. Two equally good agents "
        f"differ on {spread.difference:.0%} of tasks ({source}), and {spread.chance:.0%} of that "
        f"is chance, which repeats average out ({'measured' if spread.has_repeats else 'assumed'})."
    )


def earlier_spread(results: Results, tasks: Collection[tuple[str, str]] = ()) -> Spread:
    """From agents that ran the same tasks under the same conditions. No `tasks` means any."""
    by_conditions: dict[object, list[Outcomes]] = defaultdict(list)
    for trials in sorted(results.by_agent.values(), key=len, reverse=True):
        chosen = repeats(trial for trial in trials if not tasks or trial.task.identity in tasks)
        peers = by_conditions[trials[0].setup.circumstances]
        # Agents that always or never pass, such as `solution` and `noop`, tell nothing of others.
        is_mixed = len({trial.passed for each in chosen.values() for trial in each}) > 1
        if is_mixed and len(peers) < _MOST_EARLIER_AGENTS:
            peers.append({task: [trial.passed for trial in each] for task, each in chosen.items()})
    return spread_of([pair for each in by_conditions.values() for pair in combinations(each, 2)])
