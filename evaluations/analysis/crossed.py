"""Means of ratings, with 95% intervals that allow for both tasks and raters.

Each task, each rater and each meeting of the two is left out in turn (the cluster jackknife).
docs/reference/measures.md gives the method, and `benchmarks.rating_intervals` its coverage.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from operator import itemgetter
from statistics import fmean
from typing import NamedTuple

from evaluations.analysis.statistics import Estimate, Interval, Z, wilson

_ROUNDING = 1e-9


class Item(NamedTuple):
    """What was rated, such as a session. In a mean, every item weighs the same."""

    task: Hashable
    value: float
    without: Mapping[Hashable, float | None]
    """Its value without each of its raters, or None if that leaves it none."""


@dataclass(frozen=True)
class Crossed(Estimate):
    raters: int
    tasks: int

    @property
    def rests_on(self) -> str:
        """Why it has no interval."""
        if self.raters == 1:
            return "one rater"
        return "one task" if self.tasks == 1 else "too few raters"


class Spread(NamedTuple):
    """Of a mean, by one kind of cluster."""

    variance: float
    freedom: float

    @property
    def squared_margin(self) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, 0.975)) ** 2 * self.variance


_Change = tuple[Hashable, float, float | None]
"""A cluster, and an item's value with it and without it."""


def rated(task: Hashable, by_rater: Mapping[int, float]) -> Item:
    total, others = sum(by_rater.values()), len(by_rater) - 1
    if not others:
        return Item(task, total, dict.fromkeys(by_rater))
    without: dict[Hashable, float | None] = {
        rater: (total - value) / others for rater, value in by_rater.items()
    }
    return Item(task, total / len(by_rater), without)


def pooled(items: Sequence[Item]) -> Item:
    """Items of one task, as one."""
    if len(items) == 1:
        return items[0]
    mean = fmean(item.value for item in items)
    return Item(items[0].task, mean, _leaving_out(items, _by_rater(items)))


def minus(one: Item, other: Item) -> Item:
    """Of the same task. A rater who alone rated one side takes the pair away with them."""
    without: dict[Hashable, float | None] = {}
    for rater in {**one.without, **other.without}:
        first, second = one.without.get(rater, one.value), other.without.get(rater, other.value)
        without[rater] = None if first is None or second is None else first - second
    return Item(one.task, one.value - other.value, without)


def crossed_mean(items: Sequence[Item], span: Interval) -> Crossed:
    """Of answers within `span`. Wilson's form keeps the interval sound near either end."""
    mean, (least, most) = fmean(item.value for item in items), span
    if (margin := _margin(items)) is None:
        return _estimate(items, mean, None, span)
    width = most - least
    share = min(1, max(0, (mean - least) / width))
    if share in (0, 1):
        # As for a rate: such data cannot show how alike a task's answers are.
        ends = wilson(share, _task_count(items))
    elif margin > _ROUNDING:
        ends = wilson(share, share * (1 - share) * (Z * width / margin) ** 2)
    else:
        ends = share, share
    return _estimate(items, mean, (least + width * ends[0], least + width * ends[1]), span)


def crossed_difference(items: Sequence[Item], reach: float) -> Crossed:
    """Of items that `minus` made, which lie within `reach` of zero."""
    mean, margin = fmean(item.value for item in items), _margin(items)
    ends = None if margin is None else (mean - margin, mean + margin)
    return _estimate(items, mean, ends, (-reach, reach))


def spreads(items: Sequence[Item]) -> list[Spread] | None:
    """By task, by rater and by both. None if the mean rests on one task or on one rater."""
    mean, found = fmean(item.value for item in items), []
    by_task: list[_Change] = [(item.task, item.value, None) for item in items]
    by_both: list[_Change] = [
        ((item.task, rater), item.value, left)
        for item in items
        for rater, left in item.without.items()
    ]
    for changes in (by_task, _by_rater(items), by_both):
        means = _leaving_out(items, changes).values()
        if len(means) < 2 or None in means:
            return None
        squares = sum((each - mean) ** 2 for each in means if each is not None)
        # Kish's effective count: five raters, of whom one did most of the work, are fewer than 5.
        sizes = Counter(map(itemgetter(0), changes)).values()
        effective = len(changes) ** 2 / sum(size**2 for size in sizes)
        found.append(Spread(squares * (len(means) - 1) / len(means), max(1, effective - 1)))
    return found


def _margin(items: Sequence[Item]) -> float | None:
    """Each part has its own t, so many tasks cannot make up for few raters."""
    if not (found := spreads(items)):
        return None
    by_task, by_rater, by_both = (each.squared_margin for each in found)
    return sqrt(max(by_task + by_rater - by_both, by_task, by_rater))


def _estimate(items: Sequence[Item], mean: float, ends: Interval | None, span: Interval) -> Crossed:
    tasks = _task_count(items)
    if ends:
        # Answers that hardly vary prove little: this share of other tasks may be a point away.
        unseen = wilson(0, tasks)[1]
        low, high = min(ends[0], mean - unseen), max(ends[1], mean + unseen)
        ends = max(span[0], low), min(span[1], high)
    raters = len({rater for item in items for rater in item.without})
    return Crossed(mean, len(items), ends, raters, tasks)


def _task_count(items: Iterable[Item]) -> int:
    return len({item.task for item in items})


def _by_rater(items: Iterable[Item]) -> list[_Change]:
    return [(rater, item.value, left) for item in items for rater, left in item.without.items()]


def _leaving_out(items: Sequence[Item], changes: Iterable[_Change]) -> dict[Hashable, float | None]:
    """The items' mean without each cluster."""
    total = sum(item.value for item in items)
    remains: dict[Hashable, list[float]] = {}  # The sum and the count of what is left.
    for cluster, value, left in changes:
        if (sums := remains.get(cluster)) is None:
            sums = remains[cluster] = [total, len(items)]
        if left is None:
            sums[0] -= value
            sums[1] -= 1
        else:
            sums[0] += left - value
    return {cluster: rest / kept if kept else None for cluster, (rest, kept) in remains.items()}
