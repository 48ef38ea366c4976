"""Krippendorff's alpha."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass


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

    # NLTK takes over half a second to import, which no other page or worker should pay.
    from nltk.metrics import AnnotationTask, binary_distance, interval_distance

    if order:
        # Krippendorff's ordinal metric is the interval metric on mid-ranks.
        ranks = _mid_ranks(counts, order)
        paired = [[ranks[answer] for answer in unit] for unit in paired]
    triples = [
        (coder, item, answer)
        for item, unit in enumerate(paired)
        for coder, answer in enumerate(unit)
    ]
    value = float(AnnotationTask(triples, interval_distance if order else binary_distance).alpha())
    return Alpha(value, len(paired), _meaning(value))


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
