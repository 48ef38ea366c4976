import pytest

from evaluations.ratings.alpha import alpha
from tests.support.rated_study import OBSERVERS

UNITS = [[int(value) for value in unit if value != "."] for unit in zip(*OBSERVERS, strict=True)]


@pytest.mark.parametrize(("order", "published"), [((), 0.743), ((1, 2, 3, 4, 5), 0.815)])
def test_the_published_example(order, published):
    found = alpha(UNITS, order)
    assert round(found.value, 3) == published
    assert found.units == 11


def test_the_order_is_the_questions_and_not_the_alphabets():
    names = dict(zip(range(1, 6), "daebc", strict=True))
    renamed = [[names[value] for value in unit] for unit in UNITS]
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
    found = alpha(units)
    assert found.value is None
    assert words in found.words
