import numpy as np
import pytest

from benchmarks import with_people
from evaluations.analysis import prediction_powered
from evaluations.analysis.prediction_powered import Sample
from evaluations.analysis.statistics import Z


def independent(seed, drawn, others, rate=0.6, agreement=0.9):
    """One trial of each task, each with a rater of its own."""
    chance = np.random.default_rng(seed)
    people = chance.random(drawn + others) < rate
    predicted = (people == (chance.random(drawn + others) < agreement)).astype(float)
    results = people[:drawn, None].astype(float)
    return Sample(results, np.arange(drawn)[:, None], predicted[:drawn], predicted[drawn:])


def tuned(sample):
    return prediction_powered.rate(sample, prediction_powered.tuned_weight(sample))


def width(sample):
    found = tuned(sample)
    return found.high - found.low


def test_copies_of_a_trial_add_nothing_and_raters_who_differ_widen_the_interval():
    once = independent(1, 60, 200)
    thrice = once._replace(results=once.results.repeat(3, 1), raters=np.arange(180).reshape(60, 3))
    assert tuple(tuned(thrice)) == pytest.approx(tuple(tuned(once)))
    by_result = 3 * once.results.astype(int) + once.raters % 3
    assert width(once._replace(raters=by_result)) > 1.5 * width(once)


@pytest.mark.parametrize("passes", [0, 1])
def test_results_that_are_all_alike_keep_an_interval(passes):
    sample = independent(1, 20, 60)
    sample = sample._replace(results=np.full((20, 1), float(passes)))
    assert tuned(sample).value == passes
    assert width(sample) == pytest.approx(Z**2 / (20 + Z**2))
    assert prediction_powered.trials_saved(sample) == 0


@pytest.mark.slow
@pytest.mark.parametrize("agreement", [0.2, 0.5, 0.75, 0.9, 1])
@pytest.mark.parametrize(
    ("drawn", "others", "apart"), [(20, 60, None), (200, 800, 0.01), (2000, 20_000, 0.001)]
)
def test_on_independent_data_it_agrees_with_ppi_python(agreement, drawn, others, apart):
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    for seed in range(20):
        sample = independent(seed, drawn, others, agreement=agreement)
        data = (sample.results[:, 0], sample.drawn, sample.others)
        theirs = np.ravel(ppi_mean_ci(*data, alpha=0.05))
        weight = prediction_powered.tuned_weight(sample)
        value, variance = prediction_powered.large_sample(sample, weight)
        shown = prediction_powered.rate(sample, weight)
        assert shown.value == pytest.approx(ppi_mean_pointestimate(*data).item(), abs=1e-12)
        margin = Z * np.sqrt(variance)
        assert [value - margin, value + margin] == pytest.approx(theirs, abs=1e-12)
        # What is shown has corrections for few tasks, which fade as they grow.
        if apart:
            assert [shown.low, shown.high] == pytest.approx(theirs, abs=apart)


@pytest.mark.slow
@pytest.mark.parametrize("name", with_people.SETTINGS)
def test_the_interval_covers_the_truth_and_little_is_claimed_that_was_not_saved(name):
    found = with_people.measure(setting := with_people.SETTINGS[name])
    assert min(found.coverage, found.coverage_alone) >= 0.93
    assert found.claimed <= found.saved + 0.1 * setting.drawn * setting.repeats
    if name == "A good simulated user":
        assert found.width < 0.85 * found.width_alone
