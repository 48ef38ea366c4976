import math
import random

import pytest
from scipy import stats

from evaluations.analysis.bradley_terry import strengths
from evaluations.analysis.statistics import (
    clustered_rate,
    clustered_variance,
    paired_difference,
    pass_all,
    pass_at,
)


def study(chance, tasks=30, raters=6, repeats=4):
    """Tasks differ in hardness and raters in strictness. The true rate is one half."""
    hardness = [chance.gauss(0, 1.5) for _ in range(tasks)]
    strictness = [chance.gauss(0, 0.3) for _ in range(raters)]
    rows = [(t, chance.randrange(raters)) for t in range(tasks) for _ in range(repeats)]
    hits = [hardness[t] + strictness[r] + chance.gauss(0, 1) > 0 for t, r in rows]
    return hits, *zip(*rows, strict=True)


@pytest.mark.parametrize(("passed", "count"), [(0, 1), (0, 9), (7, 10), (2, 8), (40, 40), (1, 500)])
def test_independent_sessions_get_wilsons_interval(passed, count):
    hits = [place < passed for place in range(count)]
    expected = stats.binomtest(passed, count).proportion_ci(method="wilson")
    assert clustered_rate(hits, range(count), range(count)).interval == pytest.approx(expected)


@pytest.mark.parametrize(("passed", "by"), [(7, "task"), (10, "task"), (7, "rater")])
def test_repeats_that_always_agree_add_no_certainty(passed, by):
    hits = [place < passed for place in range(10)]
    once = clustered_rate(hits, range(10), range(10)).interval
    clusters = [[*range(10)] * 20, range(200)][:: 1 if by == "task" else -1]
    low, high = clustered_rate(hits * 20, *clusters).interval
    assert low <= once[0] + 1e-9
    assert high >= once[1] - 1e-9


def test_the_interval_covers_the_truth_where_a_plain_one_does_not():
    chance, ours, plain = random.Random(1), 0, 0
    for _ in range(400):
        hits, tasks, raters = study(chance)
        low, high = clustered_rate(hits, tasks, raters).interval
        ours += low < 0.5 < high
        low, high = clustered_rate(hits, range(len(hits)), range(len(hits))).interval
        plain += low < 0.5 < high
    assert ours / 400 > 0.91
    assert plain / 400 < 0.8


@pytest.mark.slow
def test_the_variance_is_that_of_statsmodels():
    import numpy as np
    from statsmodels.regression.linear_model import OLS
    from statsmodels.stats.sandwich_covariance import cov_cluster_2groups

    for seed in range(20):
        hits, tasks, raters = study(random.Random(seed))
        fit = OLS(np.array(hits, float), np.ones(len(hits))).fit()
        theirs = max(
            each.item() for each in cov_cluster_2groups(fit, np.array(tasks), np.array(raters))
        )
        assert clustered_variance(hits, tasks, raters) == pytest.approx(theirs)


def test_a_paired_difference_is_that_of_the_paired_t_test():
    one, other = [1, 0.5, 1, 0, 1, 0.75, 1], [0, 0.5, 1, 0.5, 0, 0.25, 1]
    found = paired_difference([a - b for a, b in zip(one, other, strict=True)])
    assert found.interval == pytest.approx(stats.ttest_rel(one, other).confidence_interval())
    assert paired_difference([1, 1]).interval is None


@pytest.mark.parametrize(("k", "passed"), [(1, 3), (2, 3), (4, 3), (8, 3), (3, 0), (3, 10)])
def test_passing_in_k_is_a_draw_without_replacement(k, passed):
    draw = stats.hypergeom(10, passed, k)
    assert (pass_at(k, passed, 10), pass_all(k, passed, 10)) == pytest.approx(
        (draw.sf(0), draw.pmf(k))
    )


def test_bradley_terry_gives_the_published_strengths():
    """The worked example of Wikipedia's article on the model."""
    table = {"A": [0, 2, 0, 1], "B": [3, 0, 5, 0], "C": [0, 3, 0, 1], "D": [4, 0, 3, 0]}
    wins = {(a, b): n for a, row in table.items() for b, n in zip("ABCD", row, strict=True)}
    found = {each.name: math.exp(each.log_odds) for each in strengths(wins)}
    assert found == pytest.approx({"A": 0.640, "B": 1.043, "C": 0.660, "D": 2.270}, abs=0.001)
    assert list(found) == ["D", "B", "C", "A"]


def test_two_agents_differ_by_the_log_odds_with_its_usual_error():
    first, _ = strengths({("a", "b"): 30, ("b", "a"): 10})
    margin = 1.96 * math.sqrt(1 / 30 + 1 / 10) / 2
    half = math.log(3) / 2
    assert first.interval == pytest.approx((half - margin, half + margin), abs=0.001)


def test_the_unbeaten_and_the_unconnected_are_said_to_be_so():
    found = strengths({("a", "b"): 5, ("c", "d"): 2, ("d", "c"): 1})
    assert [(each.name, each.group, each.smoothed) for each in found] == [
        ("a", 1, True),
        ("b", 1, True),
        ("c", 2, False),
        ("d", 2, False),
    ]
    assert found[0].log_odds == pytest.approx(math.log(11) / 2, abs=0.001)
    assert strengths({}) == []
