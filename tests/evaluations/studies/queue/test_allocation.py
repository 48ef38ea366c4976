import random
from collections import Counter

import pytest

from evaluations.studies.queue.allocation import Offer, allocate

ARMS = [(agent, "rater") for agent in "xyz"]


def simulate(seed, tasks, raters):
    """Raters come in a random order, until none can take more. Gives the arms that each met."""
    chance = random.Random(seed)
    work = [(task, arm) for task in range(tasks) for arm in chance.sample(ARMS, len(ARMS))]
    offers = [Offer(number, task, arm) for number, (task, arm) in enumerate(work)]
    taken = {f"rater-{number}": [] for number in range(raters)}
    while offers:
        rater = chance.choice(list(taken))
        known = {offer.task for offer in taken[rater]}
        if fresh := [offer for offer in offers if offer.task not in known]:
            met = Counter(offer.arm for offer in taken[rater])
            taken[rater].append(chosen := allocate(fresh, met, seed=seed, rater=rater))
            offers.remove(chosen)
    return [[offer.arm for offer in each] for each in taken.values()]


def spread(met):
    counts = [met.count(arm) for arm in ARMS]
    return max(counts) - min(counts)


@pytest.mark.parametrize("seed", range(5))
def test_each_rater_meets_each_agent_equally_often(seed):
    for met in simulate(seed, tasks=60, raters=10):
        # Only the study's last few assignments leave no choice.
        assert all(spread(met[:count]) <= 1 for count in range(len(met) - 2))
        assert spread(met) <= 2


def test_each_agent_is_as_likely_to_be_a_raters_first():
    offers = [Offer(number, 0, arm) for number, arm in enumerate(ARMS)]
    firsts = Counter(allocate(offers, Counter(), seed=1, rater=str(n)).arm for n in range(900))
    assert all(250 < firsts[arm] < 350 for arm in ARMS)
