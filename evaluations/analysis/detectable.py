"""The least difference between two agents that a design can be expected to detect."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import sqrt
from statistics import fmean, variance

from evaluations.analysis.success_rates import repeats
from evaluations.analysis.trial_groups import Results
from evaluations.studies.preview import Preview
from evaluations.text import counted

POWER = 0.8
FEWEST_EARLIER_TASKS = 20
_MOST_EARLIER_AGENTS = 6
_PRIOR_TASKS = 10
"""The assumptions weigh as much as this many earlier tasks, so that no lucky few promise much."""

Outcomes = Mapping[Hashable, Sequence[bool]]
"""One agent's results, by task."""


@dataclass(frozen=True)
class Spread:
    """How results vary. The defaults suit agents that pass half the tasks, the hardest case."""

    difference: float = 0.35
    """The variance of the difference between two agents' results on a task, with one trial each."""
    chance: float = 0.7
    """The part of it that repeats average out. The rest is that a task suits one agent better."""
    earlier_tasks: int = 0
    """How many tasks it was measured on."""
    has_repeats: bool = False
    """Whether `chance` was measured too."""


ASSUMED = Spread()


@dataclass(frozen=True)
class Detectable:
    user_kind: str
    tasks: int
    difference: float | None
    """As a share, so 0.12 is 12 points. None if the tasks are too few to detect any."""
    assumptions: str


def detectable_difference(tasks: int, repeat_count: int, spread: Spread = ASSUMED) -> float | None:
    """The true gap at which the paired difference's interval leaves out zero with `POWER`."""
    from scipy.special import stdtrit

    if tasks < 3:
        return None
    per_task = spread.difference * (1 - spread.chance + spread.chance / repeat_count)
    quantiles = float(stdtrit(tasks - 1, 0.975) + stdtrit(tasks - 1, POWER))
    gap = quantiles * sqrt(per_task / tasks)
    return gap if gap < 1 else None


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


def spread_of(pairs: Sequence[tuple[Outcomes, Outcomes]]) -> Spread:
    """Each pair's mean difference is taken out, since only the spread around it is noise."""
    squares: list[float] = []
    noises: list[float] = []
    seen: set[Hashable] = set()
    for one, other in pairs:
        if len(common := one.keys() & other.keys()) < FEWEST_EARLIER_TASKS:
            continue
        seen |= common
        rates = [(fmean(one[task]), fmean(other[task])) for task in common]
        gap = fmean(a - b for a, b in rates)
        squares += [a * (1 - b) + b * (1 - a) - gap**2 for a, b in rates]
        noises += [
            variance(map(float, one[task])) + variance(map(float, other[task]))
            for task in common
            if min(len(one[task]), len(other[task])) > 1
        ]
    if not seen:
        return ASSUMED
    weight = len(seen) / (len(seen) + _PRIOR_TASKS)
    difference = weight * fmean(squares) + (1 - weight) * ASSUMED.difference
    if len(noises) < FEWEST_EARLIER_TASKS:
        return Spread(difference, earlier_tasks=len(seen))
    noise = weight * fmean(noises) + (1 - weight) * ASSUMED.difference * ASSUMED.chance
    return Spread(difference, min(1, noise / difference), len(seen), has_repeats=True)
