"""How often the intervals of ratings hold the truth: `python -m benchmarks.rating_intervals`."""

import argparse
import random
from collections import defaultdict
from collections.abc import Sequence
from math import hypot, sqrt
from statistics import NormalDist, fmean, stdev
from typing import NamedTuple

from scipy.special import stdtrit

from benchmarks.tables import row, table
from evaluations.analysis import crossed
from evaluations.analysis.statistics import Interval
from evaluations.ratings.alpha import alpha

CUTS = (-1.5, -0.5, 0.5, 1.5)
"""Where a rater's impression passes from one point of the scale to the next."""
TASK, SESSION, NOISE, GAP = 0.6, 0.5, 0.5, 0.5


class Design(NamedTuple):
    tasks: int
    raters: int
    per_session: int
    strictness: float = 0.5
    """How far raters differ. Their taste for one agent differs half as far."""
    quality: float = 0.3
    uneven: bool = False
    live: bool = False
    """Nobody plays a task twice, so its two sessions have different raters."""


DESIGNS = {
    "30 tasks, 2 raters, both on each session": Design(30, 2, 2),
    "30 tasks, 3 raters, 1 on each": Design(30, 3, 1),
    "30 tasks, 3 raters, all on each": Design(30, 3, 3),
    "30 tasks, 3 raters who do not differ, 1 on each": Design(30, 3, 1, strictness=0),
    "30 tasks, 5 raters, 2 on each": Design(30, 5, 2),
    "30 tasks, 5 raters, of whom one does 57%": Design(30, 5, 1, uneven=True),
    "6 tasks, 10 raters, 3 on each": Design(6, 10, 3),
    "10 tasks, 4 raters, 1 on each, mostly 5s": Design(10, 4, 1, quality=2.2),
    "100 tasks, 20 raters, 2 on each": Design(100, 20, 2),
    "30 tasks, 3 raters, none on a task twice": Design(30, 3, 1, live=True),
    "60 tasks, 10 raters, none on a task twice": Design(60, 10, 1, live=True),
}
ALPHAS = {
    "A scale, 10 sessions, 2 raters": (10, 2, 0.6, CUTS),
    "A scale, 30 sessions, 2 raters": (30, 2, 0.6, CUTS),
    "A scale, 30 sessions, 3 raters who agree well": (30, 3, 0.2, CUTS),
    "A scale, 200 sessions, 2 raters": (200, 2, 0.6, CUTS),
    "Yes or no, 30 sessions, 2 raters": (30, 2, 0.4, (0.0,)),
    "Yes or no, 50 sessions, 2 raters, 12% no": (50, 2, 0.4, (-1.25,)),
}
Sessions = list[dict[int, float]]
"""For each task, its session's answers by rater."""


def study(design: Design, chance: random.Random) -> tuple[Sessions, Sessions]:
    """Two agents on the same tasks, rated from 1 to 5 by newly drawn raters."""
    people = range(design.raters)
    strict = [chance.gauss(0, design.strictness) for _ in people]
    hard = [chance.gauss(0, TASK) for _ in range(design.tasks)]

    def sessions(quality: float, earlier: Sessions) -> Sessions:
        leaning = [each + chance.gauss(0, design.strictness / 2) for each in strict]
        found: Sessions = []
        for place, task in enumerate(hard):
            work = quality + task + chance.gauss(0, SESSION)
            taken = earlier[place] if design.live and earlier else {}
            raters = chance.sample([r for r in people if r not in taken], design.per_session)
            if design.uneven:
                raters = chance.choices(people, [(each + 1) ** -1.5 for each in people])
            found.append({r: _point(chance.gauss(work + leaning[r], NOISE), CUTS) for r in raters})
        return found

    first = sessions(design.quality, [])
    return first, sessions(design.quality - GAP, first)


def coverage(design: Design, rounds: int) -> dict[str, tuple[float, float]]:
    """For each interval: the share of studies in which it holds the truth, and its mean width."""
    chance = random.Random(1)
    spread = hypot(TASK, SESSION, NOISE, design.strictness, design.strictness / 2)
    above = [
        [1 - NormalDist(quality, spread).cdf(cut) for cut in CUTS]
        for quality in (design.quality, design.quality - GAP)
    ]
    mean, gap, share = 1 + sum(above[0]), sum(above[0]) - sum(above[1]), above[0][-1]
    found: dict[str, list[tuple[bool, float]]] = defaultdict(list)
    for _ in range(rounds):
        one, other = study(design, chance)
        tops = [{rater: float(value == 5) for rater, value in each.items()} for each in one]
        firsts, seconds, fives = (
            [crossed.rated(*each) for each in enumerate(side)] for side in (one, other, tops)
        )
        pairs = [*map(crossed.minus, firsts, seconds)]
        for name, truth, ends in (
            ("mean", mean, crossed.crossed_mean(firsts, (1, 5)).interval),
            ("naive mean", mean, _naive([value for each in one for value in each.values()])),
            ("share", share, crossed.crossed_mean(fives, (0, 1)).interval),
            ("difference", gap, crossed.crossed_difference(pairs, 4).interval),
            ("naive difference", gap, _naive([pair.value for pair in pairs])),
        ):
            if ends:
                found[name].append((ends[0] <= truth <= ends[1], ends[1] - ends[0]))
    return {name: _summary(trials) for name, trials in found.items()}


def alpha_coverage(
    sessions: int, raters: int, noise: float, cuts: Sequence[float], rounds: int
) -> tuple[float, float, float]:
    """The true alpha, from 50,000 sessions, and then as `coverage`."""
    chance, order = random.Random(1), range(1, len(cuts) + 2)

    def draw(count: int) -> list[list[list[int]]]:
        works = (chance.gauss(0, 1) for _ in range(count))
        return [
            [[_point(chance.gauss(work, noise), cuts) for _ in range(raters)]] for work in works
        ]

    truth = alpha(draw(50_000), order).value or 0
    found = (alpha(draw(sessions), order).interval for _ in range(rounds))
    return truth, *_summary([(e[0] <= truth <= e[1], e[1] - e[0]) for e in found if e])


def _point(impression: float, cuts: Sequence[float]) -> int:
    return 1 + sum(impression > cut for cut in cuts)


def _naive(values: Sequence[float]) -> Interval:
    """Student's, as if the values were independent."""
    margin = float(stdtrit(len(values) - 1, 0.975)) * stdev(values) / sqrt(len(values))
    return fmean(values) - margin, fmean(values) + margin


def _summary(trials: Sequence[tuple[bool, float]]) -> tuple[float, float]:
    return fmean(held for held, _ in trials), fmean(width for _, width in trials)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2000)
    rounds = parser.parse_args().rounds
    print(table("Study", "Mean", "Naive", "Share of 5s", "Difference", "Naive"))
    for name, design in DESIGNS.items():
        found = coverage(design, rounds).values()
        print(row(name, *(f"{held:.1%} ({width:.2f})" for held, width in found)), flush=True)
    print("\n" + table("Answers", "True alpha", "Interval"))
    for name, answers in ALPHAS.items():
        truth, held, width = alpha_coverage(*answers, rounds)
        print(row(name, f"{truth:.2f}", f"{held:.1%} ({width:.2f})"), flush=True)


if __name__ == "__main__":
    main()
