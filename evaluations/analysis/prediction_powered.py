"""Prediction-powered inference for a rate. Nothing here knows what a session is.

The estimate is that of "PPI++: Efficient Prediction-Powered Inference" (Angelopoulos, Duchi and
Zrnic), with a task as the unit. Every array may have further axes in front, one set of data at each
place, so that a simulation runs this very code.
"""

from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from evaluations.analysis.statistics import Z

Floats = NDArray[Any]

_ROUNDING = 1e-12


class Sample(NamedTuple):
    results: Floats
    """With people, by drawn task and repeat: 1 for a pass and 0 for a miss."""
    raters: NDArray[Any]
    """Who played each of those, numbered from 0. Nobody plays a task twice."""
    drawn: Floats
    """The simulated user's share of passes on each drawn task."""
    others: Floats
    """And on each task that was not drawn."""


class Rate(NamedTuple):
    value: Floats
    low: Floats
    high: Floats


def tuned_weight(sample: Sample) -> Floats:
    """The trust in the simulation that makes the variance least. 0 leaves the raters alone."""
    people, drawn, others = sample.results.mean(-1), sample.drawn, sample.others
    covariance = (_centred(people) * _centred(drawn)).mean(-1)
    spread = np.concatenate([drawn, others], -1).var(-1, ddof=1)
    return np.clip(_ratio(covariance, (1 + drawn.shape[-1] / others.shape[-1]) * spread), 0, 1)


def large_sample(sample: Sample, weight: Floats) -> tuple[Floats, Floats]:
    """The paper's estimate and variance, which take tasks to be many and raters to be unshared."""
    errors = _errors(sample, weight).mean(-1)
    predicted = weight[..., None] * sample.others
    variance = errors.var(-1) / errors.shape[-1] + predicted.var(-1) / predicted.shape[-1]
    return errors.mean(-1) + predicted.mean(-1), variance


def rate(sample: Sample, weight: Floats) -> Rate:
    """With Wilson's interval, at the number of independent trials that the estimate is worth."""
    tasks, repeats = sample.results.shape[-2:]
    value = np.clip(large_sample(sample, weight)[0], 0, 1)
    squared_margin = _tasks_part(sample, weight) + _raters_part(sample, weight)
    # The simulation can move the estimate nearer to 0 or 1 than the raters' trials can tell.
    inner = np.clip(value, 1 / (tasks * repeats), 1 - 1 / (tasks * repeats))
    worth = _ratio(inner * (1 - inner) * Z**2, squared_margin)
    # Results that are all alike cannot show how alike repeats are, so take them to be wholly so.
    worth = np.where(worth > 0, worth, tasks)
    worth = np.minimum(worth, repeats * (tasks + (weight > 0) * sample.others.shape[-1]))
    spread = Z * np.sqrt(value * (1 - value) / worth + Z**2 / (4 * worth**2))
    middle, scale = value + Z**2 / (2 * worth), 1 + Z**2 / worth
    low, high = (middle - spread) / scale, (middle + spread) / scale
    return Rate(value, np.clip(low, 0, value), np.clip(high, value, 1))


def trials_saved(sample: Sample) -> Floats:
    """How many more trials the raters alone would need for as narrow an interval.

    The weight is fitted to the sample, so even a useless simulation often seems to help a little.
    Nothing is claimed unless it predicts people, by a one-sided test of the correlation at 5%.
    """
    (tasks, repeats), weight = sample.results.shape[-2:], tuned_weight(sample)
    weights = (0 * weight, weight)
    alone, helped = (rate(sample, each) for each in weights)
    narrower = _ratio(alone.high - alone.low, helped.high - helped.low) ** 2
    # No simulation removes raters' differences, so luck with those must not count as a saving.
    raters = _raters_part(sample, weight)
    surer = _ratio(*(_tasks_part(sample, each) + raters for each in weights))
    more = tasks * repeats * (np.minimum(narrower, surer) - 1)
    people, drawn = _centred(sample.results.mean(-1)), _centred(sample.drawn)
    correlation = _ratio((people * drawn).mean(-1), people.std(-1) * drawn.std(-1))
    needed = stdtrit(tasks - 2, 0.95)
    predicts = correlation > needed / np.sqrt(needed**2 + tasks - 2)
    return np.where(predicts, np.floor(np.clip(more, 0, repeats * sample.others.shape[-1])), 0)


def _errors(sample: Sample, weight: Floats) -> Floats:
    errors: Floats = sample.results - (weight[..., None] * sample.drawn)[..., None]
    return errors


def _tasks_part(sample: Sample, weight: Floats) -> Floats:
    """The squared margin if no rater is shared."""
    tasks = sample.drawn.shape[-1]
    freedom = tasks - 1 - (weight > 0)
    # A few tasks on which people and the simulation agree do not show that they always do.
    variance = large_sample(sample, weight)[1] * tasks / freedom + (weight / tasks) ** 2
    return np.asarray(_student(freedom) ** 2 * variance)


def _raters_part(sample: Sample, weight: Floats) -> Floats:
    """What shared raters add to the squared margin: nothing, if every trial has its own.

    It is the margin when trials are clustered by rater, less that when they are not.
    """
    front = sample.results.shape[:-2]
    errors = _centred(_errors(sample, weight).reshape(*front, -1))
    sets, trials, most = prod(front), errors.shape[-1], int(sample.raters.max()) + 1
    places = (sample.raters.reshape(sets, -1) + most * np.arange(sets)[:, None]).ravel()
    shares, sums = (
        np.bincount(places, each, sets * most).reshape(*front, most) / trials
        for each in (None, errors.ravel())
    )
    # A busy rater pulls the mean towards their own, and makes the raters count as fewer.
    clustered = _ratio(sums**2, 1 - shares).sum(-1)
    freedom = np.maximum(1, 1 / (shares**2).sum(-1) - 1)
    unclustered = errors.var(-1, ddof=1) / trials
    added = _student(freedom) ** 2 * clustered - _student(trials - 1) ** 2 * unclustered
    return np.where(added > _ROUNDING, added, 0)


def _student(freedom: Floats | int) -> Floats:
    return np.asarray(stdtrit(freedom, 0.975))


def _centred(values: Floats) -> Floats:
    return np.asarray(values - values.mean(-1, keepdims=True))


def _ratio(above: Floats, below: Floats) -> Floats:
    """0 where there is nothing to divide by, beyond rounding."""
    return np.where(below > _ROUNDING, above / np.maximum(below, _ROUNDING), 0)
