"""Krippendorff's alpha."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations


@dataclass(frozen=True)
class Alpha:
    value: float | None
    units: int
    """How many had two answers or more."""
    words: str
    """What the value means, or why there is none."""


def alpha(units: Iterable[Sequence[Hashable]], order: Sequence[Hashable] = ()) -> Alpha:
    """Each unit is the answers that one thing got. Ordinal with an `order`, or else nominal."""
    paired = [unit for unit in units if len(unit) > 1]
    counts = Counter(answer for unit in paired for answer in unit)
    if not paired:
        return Alpha(None, 0, "Undefined: nothing has been answered by two raters.")
    if len(counts) == 1:
        why = "every answer is the same, so agreement cannot be told from chance"
        return Alpha(None, len(paired), f"Undefined: {why}.")
    if len(paired) == 1:
        return Alpha(None, 1, "Too few: only one item has been answered by two raters.")

    ranks = _mid_ranks(counts, order)
    observed = sum(_disagreement(Counter(unit), ranks) / (len(unit) - 1) for unit in paired)
    value = 1 - observed * (counts.total() - 1) / _disagreement(counts, ranks)
    return Alpha(value, len(paired), _meaning(value))


def _disagreement(counts: Counter[Hashable], ranks: dict[Hashable, float]) -> float:
    """The sum of squared distances over all pairs. The ordinal distance is between mid-ranks."""
    return sum(
        counts[a] * counts[b] * ((ranks[a] - ranks[b]) ** 2 if ranks else 1)
        for a, b in combinations(counts, 2)
    )


def _mid_ranks(counts: Counter[Hashable], order: Sequence[Hashable]) -> dict[Hashable, float]:
    ranks, below = {}, 0
    for answer in order:
        ranks[answer] = below + counts[answer] / 2
        below += counts[answer]
    return ranks


def _meaning(value: float) -> str:
    if value >= 0.8:
        return "Reliable"
    if value >= 0.667:
        return "For tentative conclusions only"
    return "Unreliable" if value > 0 else "No better than chance"
