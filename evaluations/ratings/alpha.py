"""Krippendorff's alpha, with a 95% interval."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import atanh, sqrt, tanh

RELIABLE, TENTATIVE = 0.8, 0.667

Unit = Sequence[Hashable]
"""The answers that one thing got."""
_Pairs = Counter[tuple[Hashable, Hashable]]
"""How often two different answers coincide."""
_Answers = frozenset[tuple[Hashable, int]]


@dataclass(frozen=True)
class Alpha:
    value: float | None
    units: int
    """How many had two answers or more."""
    words: str
    """What the value means, or why there is none."""
    interval: tuple[float, float] | None = None

    @property
    def interval_words(self) -> str:
        return "{:.2f} to {:.2f}".format(*self.interval) if self.interval else "no interval"


def alpha(sessions: Iterable[Iterable[Unit]], order: Sequence[Hashable] = ()) -> Alpha:
    """Ordinal with an `order`, or else nominal. A session is one unit, or one for each event."""
    # Most sessions got the same answers as some other, and each pattern is worked out once.
    patterns = Counter(
        paired
        for units in sessions
        if (paired := tuple(frozenset(Counter(unit).items()) for unit in units if len(unit) > 1))
    )
    units = sum(len(pattern) * times for pattern, times in patterns.items())
    counts, pairs = _tally(patterns)
    if not units:
        return Alpha(None, 0, "Undefined: nothing has been answered by two raters.")
    if (value := _value(counts, pairs, order)) is None:
        why = "every answer is the same, so agreement cannot be told from chance"
        return Alpha(None, units, f"Undefined: {why}.")
    if units == 1:
        return Alpha(None, 1, "Too few: only one item has been answered by two raters.")
    interval = _interval(value, patterns, order)
    return Alpha(value, units, _meaning(value, interval[0]), interval)


def _interval(
    value: float, patterns: Counter[tuple[_Answers, ...]], order: Sequence[Hashable]
) -> tuple[float, float]:
    """Each session is left out in turn (the jackknife). The interval is on Fisher's scale."""
    from scipy.special import stdtrit

    (counts, pairs), sessions, squares = _tally(patterns), patterns.total(), 0.0
    for pattern, times in patterns.items():
        own_counts, own_pairs = _tally(Counter([pattern]))
        if (without := _value(counts - own_counts, pairs - own_pairs, order)) is None:
            return -1, 1  # It all rests on this session.
        squares += times * (without - value) ** 2
    margin = float(stdtrit(sessions - 1, 0.975)) * sqrt(squares * (sessions - 1) / sessions)
    low = high = value
    if abs(value) < 1:
        low, high = (tanh(atanh(value) + side * margin / (1 - value**2)) for side in (-1, 1))
    # Where few sessions disagree, or none, the spread shows too little. This share of other
    # sessions could be unlike any of these, with raters who disagree.
    unseen = 1 - 0.025 ** (1 / sessions)
    by_chance = 2 * _disagreement(_all_pairs(counts), {}) / (counts.total() * (counts.total() - 1))
    low = min(low, value - unseen / by_chance)
    return max(-1, low), min(1, max(high, value + unseen))


def _tally(patterns: Counter[tuple[_Answers, ...]]) -> tuple[Counter[Hashable], _Pairs]:
    counts: Counter[Hashable] = Counter()
    pairs: _Pairs = Counter()
    for pattern, times in patterns.items():
        for unit in pattern:
            answers = Counter(dict(unit))
            counts.update({answer: count * times for answer, count in unit})
            weight = times / (answers.total() - 1)
            pairs.update({pair: n * weight for pair, n in _all_pairs(answers).items()})
    return counts, pairs


def _value(counts: Counter[Hashable], pairs: _Pairs, order: Sequence[Hashable]) -> float | None:
    if len(counts) < 2:
        return None
    ranks = _mid_ranks(counts, order)
    expected = _disagreement(_all_pairs(counts), ranks)
    return 1 - _disagreement(pairs, ranks) * (counts.total() - 1) / expected


def _all_pairs(counts: Counter[Hashable]) -> _Pairs:
    in_order = sorted(counts, key=str)
    return Counter({(a, b): counts[a] * counts[b] for a, b in combinations(in_order, 2)})


def _disagreement(pairs: _Pairs, ranks: dict[Hashable, float]) -> float:
    """The sum of squared distances. The ordinal distance is between mid-ranks."""
    return sum(n * ((ranks[a] - ranks[b]) ** 2 if ranks else 1) for (a, b), n in pairs.items())


def _mid_ranks(counts: Counter[Hashable], order: Sequence[Hashable]) -> dict[Hashable, float]:
    ranks, below = {}, 0
    for answer in order:
        ranks[answer] = below + counts[answer] / 2
        below += counts[answer]
    return ranks


def _meaning(value: float, least: float) -> str:
    if value >= RELIABLE:
        return "Reliable" if least >= TENTATIVE else "Reliable so far, but uncertain"
    if value >= TENTATIVE:
        return "For tentative conclusions only"
    return "Unreliable" if value > 0 else "No better than chance"
