"""Raters who press Next at the same moment. `test_postgres.py` runs these on PostgreSQL too."""

from collections import Counter
from functools import partial

import pytest

from evaluations.models import Assignment, Comparison, Rating, Session
from evaluations.studies.queue import next_work
from tests.support.races import race
from tests.support.rater_queue import recorded_study, work_through
from tests.support.studies import launched_study

pytestmark = pytest.mark.django_db(transaction=True)
TWENTY = [f"rater-{number}" for number in range(20)]


def test_twenty_racing_raters_get_exactly_the_overlap_asked_for():
    study, raters = launched_study(
        tasks=1, raters=TWENTY, repeat_count=2, reviews_per_session=3, comparisons_per_pair=2
    )
    # Twice, since those who find nothing leave while others' sessions are still running.
    for _ in range(2):
        race(next_work.sweep, *(partial(work_through, rater) for rater in raters))

    assert {each.status for each in study.assignments.all()} == {"done"}
    sessions = list(Session.objects.all())
    assert len(sessions) == len({(each.task, each.rater) for each in sessions}) == 4
    for session in sessions:
        rated_by = [each.rater for each in Rating.objects.filter(session=session)]
        assert len(rated_by) == len(set(rated_by) | {session.rater}) == 1 + 3
    made = list(Comparison.objects.all())
    assert list(Counter(frozenset((each.left, each.right)) for each in made).values()) == [2] * 4
    assert len({(frozenset((each.left, each.right)), each.rater) for each in made}) == 8
    assert not any(each.rater in (each.left.rater, each.right.rater) for each in made)


def test_twenty_raters_at_once_share_three_reviews_between_three():
    _, raters = recorded_study(agents=["noop"], raters=TWENTY, reviews_per_session=3)
    found = race(*(partial(next_work.claim_next, rater) for rater in raters))
    won = [each for each in found if isinstance(each, Assignment)]
    assert len(won) == len(set(won)) == len({each.rater for each in won}) == 3


def test_a_raters_own_tabs_get_one_task_once_even_across_studies():
    _, (ann, *_) = launched_study("one", tasks=1)
    launched_study("two", tasks=1)
    race(*(partial(next_work.claim_next, ann, f"tab{number}") for number in range(6)))
    assert Session.objects.count() == Assignment.objects.filter(rater=ann).count() == 1


def test_a_double_click_claims_once_however_its_requests_overlap():
    _, (ann, *_) = launched_study(tasks=3)
    assert len(set(race(*[partial(next_work.claim_next, ann, "click")] * 4))) == 1
    assert Session.objects.count() == 1
