from math import atanh, sqrt

import pytest
from scipy import stats

from evaluations.ratings.alpha import alpha
from tests.support.rated_study import SESSIONS


@pytest.mark.parametrize(("order", "published"), [((), 0.743), ((1, 2, 3, 4, 5), 0.815)])
def test_the_published_example(order, published):
    found = alpha(SESSIONS, order)
    assert round(found.value, 3) == published
    assert found.units == 11


def test_the_order_is_the_questions_and_not_the_alphabets():
    names = dict(zip(range(1, 6), "daebc", strict=True))
    renamed = [[[names[value] for value in unit]] for (unit,) in SESSIONS]
    assert round(alpha(renamed, "daebc").value, 3) == 0.815


@pytest.mark.parametrize(
    ("units", "words"),
    [
        ([], "nothing has been answered by two"),
        ([[1], [2]], "nothing has been answered by two"),
        ([[1, 1], [1, 1, 1], [2]], "every answer is the same"),
        ([[1, 2]], "only one item"),
    ],
)
def test_an_alpha_that_says_nothing_is_given_in_words(units, words):
    found = alpha([unit] for unit in units)
    assert (found.value, found.interval) == (None, None)
    assert words in found.words


@pytest.mark.parametrize("order", [(), (1, 2, 3)])
def test_the_interval_comes_from_leaving_out_each_session(order):
    sessions = [[[1, 1], [1, 3]], [[2, 2, 3]], [[3, 3]], [[1, 3]], [[1, 1]], [[1, 2]]] * 7
    found, count = alpha(sessions, order), len(sessions)
    others = [alpha(sessions[:at] + sessions[at + 1 :], order).value for at in range(count)]
    error = sqrt(sum((each - found.value) ** 2 for each in others) * (count - 1) / count)
    expected = stats.t.interval(0.95, count - 1, atanh(found.value), error / (1 - found.value**2))
    assert [*map(atanh, found.interval)] == pytest.approx(expected)


def test_full_agreement_on_a_few_sessions_is_not_certain():
    few, many = (alpha([[[1, 1]], [[2, 2]]] * times) for times in (3, 100))
    assert few.value == many.value == few.interval[1] == 1
    assert few.interval[0] < 0.3 < 0.95 < many.interval[0] < 1
    assert (few.words, many.words) == ("Reliable so far, but uncertain", "Reliable")


def test_an_alpha_that_rests_on_one_session_could_be_anything():
    assert alpha([[[1, 1]]] * 20 + [[[2, 2]]]).interval == (-1, 1)
    assert alpha([[[1, 1], [2, 2], [1, 2]]]).interval == (-1, 1)
