import random
from collections import defaultdict
from statistics import fmean

import pytest
from scipy import stats

from benchmarks.rating_intervals import ALPHAS, DESIGNS, Design, alpha_coverage, coverage, study
from evaluations.analysis import crossed

SCALE = (1, 5)


def items(sessions):
    return [crossed.rated(task, answers) for task, answers in enumerate(sessions)]


def test_leaving_out_is_the_same_as_working_it_out_again():
    chance = random.Random(1)
    rows = [
        (task, rater, agent, repeat, chance.randint(1, 5))
        for task in range(7)
        for agent in "ab"
        for repeat in range(chance.randint(1, 3))
        for rater in chance.sample(range(4), chance.randint(1, 2))
    ]

    def sides(rows):
        found = defaultdict(lambda: defaultdict(dict))
        for task, rater, agent, repeat, answer in rows:
            found[task, agent][repeat][rater] = answer
        return {key: list(sessions.values()) for key, sessions in found.items()}

    def gap(rows):
        means = {key: fmean(fmean(s.values()) for s in each) for key, each in sides(rows).items()}
        both = (task for task in range(7) if {(task, "a"), (task, "b")} <= means.keys())
        return fmean(means[task, "a"] - means[task, "b"] for task in both)

    expected = []
    for cluster in (slice(0, 1), slice(1, 2), slice(0, 2)):
        keys = {row[cluster] for row in rows}
        gaps = [gap([row for row in rows if row[cluster] != key]) for key in keys]
        expected.append(fmean((each - gap(rows)) ** 2 for each in gaps) * (len(keys) - 1))
    pooled = {
        key: crossed.pooled([crossed.rated(key[0], answers) for answers in sessions])
        for key, sessions in sides(rows).items()
    }
    pairs = [crossed.minus(pooled[task, "a"], pooled[task, "b"]) for task in range(7)]
    assert [each.variance for each in crossed.spreads(pairs)] == pytest.approx(expected)
    assert crossed.crossed_difference(pairs, 4).value == pytest.approx(gap(rows))


def test_with_new_raters_on_every_task_a_difference_is_the_paired_t_test():
    one, other = [5, 4, 4, 2, 5, 3, 1, 5], [1, 4, 2, 3, 2, 3, 2, 1]
    firsts, seconds = (items({at: value} for at, value in enumerate(side)) for side in (one, other))
    found = crossed.crossed_difference([*map(crossed.minus, firsts, seconds)], 4)
    assert found.interval == pytest.approx(stats.ttest_rel(one, other).confidence_interval())


def test_more_tasks_do_not_make_up_for_few_raters_who_differ():
    def width(raters, tasks):
        sessions = [{task % raters: 2 + task % raters % 3} for task in range(tasks)]
        low, high = crossed.crossed_mean(items(sessions), SCALE).interval
        return high - low

    assert width(3, 300) == pytest.approx(width(3, 30), rel=0.01)
    assert width(3, 300) > 3 * width(30, 30)


@pytest.mark.parametrize(
    ("sessions", "cause"),
    [([{1: 5}, {1: 3}, {1: 4}], "one rater"), ([{1: 5, 2: 3, 3: 4}], "one task")],
)
def test_one_rater_or_one_task_gives_no_interval(sessions, cause):
    found = crossed.crossed_mean(items(sessions), SCALE)
    assert (found.value, found.interval, found.rests_on) == (4, None, cause)


def test_agents_with_a_rater_each_cannot_be_told_from_their_raters():
    pairs = [*map(crossed.minus, items([{1: 5}, {1: 4}] * 9), items([{2: 1}] * 18))]
    assert crossed.crossed_difference(pairs, 4).interval is None


@pytest.mark.parametrize("answer", [1, 3, 5])
def test_answers_that_never_vary_leave_doubt_within_the_scale(answer):
    same = items([{1: answer, 2: answer}] * 6)
    low, high = crossed.crossed_mean(same, SCALE).interval
    assert 1 <= low <= answer <= high <= 5
    assert high - low > 0.7
    low, high = crossed.crossed_difference([*map(crossed.minus, same, same)], 4).interval
    assert low < -0.3 < 0.3 < high


def test_the_intervals_cover_the_truth_where_naive_ones_do_not():
    found = {name: held for name, (held, _) in coverage(Design(20, 3, 2), 120).items()}
    assert min(found["mean"], found["share"], found["difference"]) > 0.9
    assert found["naive mean"] < 0.75


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_coverage_in_each_kind_of_study(design):
    found = coverage(design, 400)
    assert min(found[name][0] for name in ("mean", "share", "difference")) > 0.92


@pytest.mark.slow
@pytest.mark.parametrize("answers", ALPHAS.values(), ids=ALPHAS)
def test_coverage_of_alpha(answers):
    assert alpha_coverage(*answers, 600)[1] > 0.92


@pytest.mark.slow
@pytest.mark.parametrize("design", [Design(12, 4, 4), Design(40, 5, 1, uneven=True)])
def test_the_variances_are_those_of_statsmodels(design):
    """In these designs a plain mean of the ratings is the mean of the sessions."""
    import numpy as np
    from statsmodels.regression.linear_model import OLS

    def theirs(sessions):
        rows = [(t, r, 100 * t + r, v) for t, each in enumerate(sessions) for r, v in each.items()]
        *clusters, values = np.array(rows).T
        model = OLS(values.astype(float), np.ones(len(rows)))
        fits = (model.fit(cov_type="cluster-crv3", cov_kwds={"groups": each}) for each in clusters)
        return [fit.cov_params().item() for fit in fits]

    # Where several rate a session, to leave out one rating is not to leave out a row of theirs.
    parts = 3 if design.per_session == 1 else 2
    for seed in range(20):
        one, other = study(design, random.Random(seed))
        ours = [each.variance for each in crossed.spreads(items(one))]
        assert ours[:parts] == pytest.approx(theirs(one)[:parts])
        if design.per_session == design.raters:
            gaps = [{r: a[r] - b[r] for r in a} for a, b in zip(one, other, strict=True)]
            pairs = [*map(crossed.minus, items(one), items(other))]
            ours = [each.variance for each in crossed.spreads(pairs)]
            assert ours[:parts] == pytest.approx(theirs(gaps)[:parts])


def test_two_raters_who_share_every_pair_are_not_called_one():
    pairs = [
        crossed.minus(crossed.rated(task, {task % 2: 5}), crossed.rated(task, {1 - task % 2: 1}))
        for task in range(4)
    ]
    found = crossed.crossed_difference(pairs, 4)
    assert (found.value, found.interval, found.rests_on) == (4, None, "too few raters")
