"""Seeded, balanced randomisation of agents over raters, in permuted blocks."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from evaluations.studies.seeded import draw

Arm = tuple[str, str]
"""An agent, and the kind of user."""


class Offer(NamedTuple):
    assignment: int
    task: int
    arm: Arm
    was_refused: bool = False


def allocate(offers: Sequence[Offer], met: Counter[Arm], *, seed: int, rater: str) -> Offer:
    """Of the arm that the rater has met least, with ties broken by the seed.

    `offers` are in the study's order. Tasks on which that arm lags come first, which completes
    pairs early and leaves later raters a choice.
    """
    arms = {offer.arm for offer in offers}
    arm = min(arms, key=lambda each: (met[each], draw(seed, rater, met[each], *each)))
    left = Counter((offer.task, offer.arm) for offer in offers)

    def lag(task: int) -> int:
        return sum(left[task, arm] - left[task, other] for other in arms)

    fitting = (offer for offer in offers if offer.arm == arm)
    return min(fitting, key=lambda offer: (offer.was_refused, -lag(offer.task)))
