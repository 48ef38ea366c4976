"""The power of a paired comparison of two agents. Nothing here knows what a session is."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean, variance
from typing import Any

POWER = 0.8
FEWEST_EARLIER_TASKS = 20
_PRIOR_TASKS = 10
"""The assumptions weigh as much as this many earlier tasks, so that no lucky few promise much."""

Outcomes = Mapping[Any, Sequence[bool]]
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


def detectable_difference(tasks: int, repeat_count: int, spread: Spread = ASSUMED) -> float | None:
    """The true gap at which the paired difference's interval leaves out zero with `POWER`."""
    from scipy.special import stdtrit

    if tasks < 3:
        return None
    per_task = spread.difference * (1 - spread.chance + spread.chance / repeat_count)
    quantiles = float(stdtrit(tasks - 1, 0.975) + stdtrit(tasks - 1, POWER))
    gap = quantiles * sqrt(per_task / tasks)
    return gap if gap < 1 else None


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
