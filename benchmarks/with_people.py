"""How often the estimate with people covers the truth, and whether a design detects what it says.

    python -m benchmarks.with_people [STUDIES]

Results are simulated: a trial passes if its task's ease, its rater's help and its luck, all normal,
add up to enough. The estimates are those of the results page.
"""

import sys
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from benchmarks.tables import row, table
from evaluations.analysis import prediction_powered
from evaluations.analysis.power import ASSUMED, detectable_difference, spread_of
from evaluations.analysis.prediction_powered import Floats, Sample

STUDIES = 4000


@dataclass(frozen=True)
class Setting:
    tasks: int = 300
    drawn: int = 60
    repeats: int = 1
    raters: int = 12
    rate: float = 0.5
    """With people."""
    bias: float = 0
    """What the simulated user adds to that."""
    likeness: float = 0.98
    """The correlation between a task's ease with people and with the simulated user."""
    task_part: float = 0.92
    """How far the task, and not luck, decides a trial."""
    rater_spread: float = 0.1
    """At a rate of a half, 0.1 is a standard deviation of 4 points between raters."""
    careless: float = 0
    """The share of raters with whom half of the passes are lost. `rate` is that with the others."""


SETTINGS = {
    "A good simulated user": Setting(),
    "A nearly perfect one": Setting(likeness=1, task_part=0.995),
    "A middling one": Setting(likeness=0.8, task_part=0.8),
    "A useless one": Setting(likeness=0),
    "A good one, 20 points too kind": Setting(bias=0.2),
    "Nearly perfect, 6 points too kind": Setting(drawn=30, likeness=1, task_part=0.999, bias=0.06),
    "The fewest tasks and raters": Setting(tasks=45, drawn=15, raters=3),
    "Few tasks": Setting(tasks=100, drawn=25, raters=8),
    "Few tasks, with repeats": Setting(tasks=100, drawn=25, raters=8, repeats=3),
    "Repeats": Setting(repeats=3),
    "Repeats, and much luck": Setting(repeats=3, task_part=0.5),
    "Raters differ by 12 points": Setting(repeats=3, rater_spread=0.3),
    "Few raters, who differ by 18 points": Setting(raters=4, rater_spread=0.5),
    "The same, with repeats and a high rate": Setting(
        raters=4, rater_spread=0.5, repeats=3, rate=0.85
    ),
    "A rate of 5%": Setting(rate=0.05),
    "A rate of 95%, with repeats": Setting(rate=0.95, repeats=3),
    "A rate of 98%, with few tasks": Setting(tasks=100, drawn=25, raters=8, rate=0.98),
    "A large study": Setting(tasks=1000, drawn=200, raters=40),
}
SKEWED = {
    f"1 in {every} raters loses half the passes": Setting(
        repeats=3, raters=raters, rate=0.75, careless=1 / every
    )
    for every, raters in ((5, 6), (10, 12))
}
"""A study may meet none of these raters, so its interval can miss more often than it should."""


class Measured(NamedTuple):
    coverage: float
    coverage_alone: float
    large_sample_coverage: float
    width: float
    width_alone: float
    claimed: float
    """The mean of the sessions that were said to be saved."""
    saved: float
    """Those that the raters alone would need more, for as small a squared error."""


def simulated(setting: Setting, studies: int, chance: np.random.Generator) -> Sample:
    """Some raters play far more than others, and none plays a task twice."""
    drawn, repeats = setting.drawn, setting.repeats
    ease = chance.standard_normal((studies, setting.tasks))
    keenness = chance.normal(0, 0.5, (studies, 1, setting.raters))
    wishes = keenness + chance.gumbel(size=(studies, drawn, setting.raters))
    raters = np.argsort(-wishes)[..., :repeats]
    helps = chance.normal(0, setting.rater_spread, (studies, 1, setting.raters))
    with_people = _trials(ease[:, :drawn], setting.task_part, repeats, chance)
    with_people += np.take_along_axis(helps, raters, -1)
    results = with_people < ndtri(setting.rate) * np.hypot(1, setting.rater_spread)
    without = _trials(_like(ease, setting.likeness, chance), setting.task_part, repeats, chance)
    predicted = (without < ndtri(setting.rate + setting.bias)).mean(-1)
    if setting.careless:
        is_careless = chance.random((studies, 1, setting.raters)) < setting.careless
        lost = np.take_along_axis(is_careless, raters, -1) & (chance.random(results.shape) < 0.5)
        results &= ~lost
    return Sample(results.astype(float), raters, predicted[:, :drawn], predicted[:, drawn:])


def measure(setting: Setting, studies: int = STUDIES) -> Measured:
    sample = simulated(setting, studies, np.random.default_rng(1))
    truth = setting.rate * (1 - setting.careless / 2)
    weight = prediction_powered.tuned_weight(sample)
    helped, alone = rates = [prediction_powered.rate(sample, each) for each in (weight, 0 * weight)]
    value, variance = prediction_powered.large_sample(sample, weight)
    gain = np.mean((alone.value - truth) ** 2) / np.mean((helped.value - truth) ** 2) - 1
    covered = [float(np.mean((each.low <= truth) & (truth <= each.high))) for each in rates]
    widths = [float(np.mean(each.high - each.low)) for each in rates]
    return Measured(
        covered[0],
        covered[1],
        float(np.mean(abs(value - truth) <= ndtri(0.975) * np.sqrt(variance))),
        widths[0],
        widths[1],
        float(prediction_powered.trials_saved(sample).mean()),
        float(gain * setting.drawn * setting.repeats),
    )


@dataclass(frozen=True)
class Design:
    tasks: int
    repeats: int = 1
    rate: float = 0.5
    task_part: float = 0.71
    likeness: float = 0.64
    """Between the two agents. With these three defaults, results vary as is assumed."""
    earlier_tasks: int = 0
    """With two repeats each."""


DESIGNS = [
    *(Design(tasks, repeats) for tasks in (20, 50, 300) for repeats in (1, 3)),
    Design(100, rate=0.2),
    Design(100, likeness=0.3),
    Design(100, likeness=0.3, earlier_tasks=100),
    Design(100, rate=0.2, earlier_tasks=100),
    Design(100, 3, task_part=0.9, likeness=0.9, earlier_tasks=100),
]


def power(design: Design, studies: int = STUDIES, pilots: int = 40) -> tuple[float, float]:
    """The difference that is said to be detectable, and how often a true one of that size is."""
    chance, found = np.random.default_rng(1), []
    for _ in range(pilots):
        spread = ASSUMED
        if design.earlier_tasks:
            earlier = _two_agents(design, (design.earlier_tasks,), 2, 0, chance)
            one, other = (dict(enumerate(each.tolist())) for each in earlier)
            spread = spread_of([(one, other)])
        gap = detectable_difference(design.tasks, design.repeats, spread)
        assert gap
        shape = (studies // pilots, design.tasks)
        better, worse = _two_agents(design, shape, design.repeats, gap, chance)
        differences = better.mean(-1) - worse.mean(-1)
        errors = differences.std(-1, ddof=1) / np.sqrt(design.tasks)
        detected = differences.mean(-1) > stdtrit(design.tasks - 1, 0.975) * errors
        found.append((gap, detected.mean()))
    gap, share = np.mean(found, 0)
    return float(gap), float(share)


def _two_agents(
    design: Design, shape: tuple[int, ...], repeats: int, gap: float, chance: np.random.Generator
) -> list[Any]:
    ease = chance.standard_normal(shape)
    return [
        _trials(own, design.task_part, repeats, chance) < ndtri(design.rate + side * gap / 2)
        for own, side in ((ease, 1), (_like(ease, design.likeness, chance), -1))
    ]


def _like(ease: Floats, likeness: float, chance: np.random.Generator) -> Floats:
    return np.asarray(
        likeness * ease + np.sqrt(1 - likeness**2) * chance.standard_normal(ease.shape)
    )


def _trials(ease: Floats, task_part: float, repeats: int, chance: np.random.Generator) -> Floats:
    luck = chance.standard_normal((*ease.shape, repeats))
    return np.asarray(np.sqrt(task_part) * ease[..., None] + np.sqrt(1 - task_part) * luck)


def main(studies: int = STUDIES) -> None:
    sizes = ("Tasks drawn", "Repeats", "Raters")
    coverages = ("Coverage", "Raters alone", "Large-sample interval")
    print(table("Setting", *sizes, *coverages, "Width", "Narrower by", "Said saved", "Saved"))
    for name, each in (SETTINGS | SKEWED).items():
        found = measure(each, studies)
        print(
            row(
                name,
                *(f"{each.drawn} of {each.tasks:,}", each.repeats, each.raters),
                *(f"{share:.1%}" for share in found[:3]),
                f"{found.width * 100:.0f}",
                f"{round(100 * (1 - found.width / found.width_alone))}%",
                *(round(count) for count in (found.claimed, found.saved)),
            )
        )
    print(table("Tasks", "Repeats", "Rate", "Likeness", "Earlier tasks", "Said", "Detected"))
    for design in DESIGNS:
        gap, share = power(design, studies)
        given = (design.tasks, design.repeats, f"{design.rate:.0%}", design.likeness)
        print(row(*given, design.earlier_tasks, f"{gap * 100:.0f} points", f"{share:.0%}"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
