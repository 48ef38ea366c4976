from collections import Counter

import pytest
from django.db import IntegrityError, transaction

from evaluations.models import Assignment, Comparison, Session, Study
from evaluations.studies.judging import comparisons
from evaluations.studies.queue import next_work, work_reports
from tests.support.rater_queue import (
    abandon,
    finish,
    recorded_study,
    take,
    why_nothing,
    work_through,
)
from tests.support.studies import launched_study

pytestmark = pytest.mark.django_db


def made(kind):
    return Assignment.objects.filter(kind=kind)


def test_each_session_and_each_pair_of_agents_gets_its_judging_once():
    recorded_study(tasks=2, repeat_count=2, reviews_per_session=2, comparisons_per_pair=3)
    next_work.sweep()
    assert Counter(each.subject for each in made("review")) == dict.fromkeys(
        Session.objects.all(), 2
    )
    pairs = Counter(frozenset((each.subject, each.other)) for each in made("comparison"))
    assert list(pairs.values()) == [3] * 8
    assert all(one.task == other.task and one.agent != other.agent for one, other in pairs)


@pytest.mark.parametrize(
    ("columns", "reviews"),
    [({"assisted": True}, 2), ({"outcome": "error"}, 1), ({"withdrawn": True}, 1)],
)
def test_only_unaided_sessions_with_a_verdict_are_compared(columns, reviews):
    recorded_study()
    Session.objects.filter(pk=Session.objects.first().pk).update(**columns)
    Study.objects.update(reviews_per_session=1, comparisons_per_pair=1)
    next_work.sweep()
    assert (made("review").count(), made("comparison").count()) == (reviews, 0)


def test_a_session_whose_policy_demands_it_gets_a_review_anyway():
    recorded_study()
    risky = Session.objects.first()
    Session.objects.filter(pk=risky.pk).update(needs_review=True)
    next_work.sweep()
    assert made("review").get().subject == risky


@pytest.mark.parametrize("kind", ["review", "comparison"])
def test_the_database_refuses_a_second_copy_of_a_slot_or_of_a_rater(kind):
    _, (ann, *_) = recorded_study(reviews_per_session=2, comparisons_per_pair=2)
    copy = made(kind).first()
    slots = made(kind).filter(subject=copy.subject)
    copy.pk = None
    for write in (copy.save, lambda: slots.update(rater=ann)):
        with pytest.raises(IntegrityError), transaction.atomic():
            write()


def test_nobody_judges_their_own_session():
    _, (ann, bo, cy) = launched_study(tasks=1, reviews_per_session=3, comparisons_per_pair=3)
    finish(take(ann))
    theirs = finish(take(bo))
    assert [(each.kind, each.subject) for each in work_through(ann)] == [("review", theirs)]
    assert [each.kind for each in work_through(cy)] == ["review", "review", "comparison"]


def test_next_goes_back_to_an_unfinished_review_instead_of_piling_them_up():
    _, (ann, *_) = recorded_study(reviews_per_session=1)
    assert take(ann, "review") == take(ann)


def test_judging_of_a_withdrawn_session_is_cancelled():
    _, (ann, bo, _) = recorded_study(comparisons_per_pair=2)
    take(ann)
    Session.objects.filter(pk=Session.objects.first().pk).update(withdrawn=True)
    assert not comparisons.comparisons_of(ann).exists()
    why_nothing(bo)
    next_work.sweep()
    assert {each.status for each in made("comparison")} == {"cancelled"}


def test_the_seed_decides_the_sides_and_a_pairs_raters_see_both_orders():
    recorded_study(comparisons_per_pair=2)
    one, other = made("comparison")
    assert comparisons.sides(one) == comparisons.sides(other)[::-1]
    lefts = []
    for seed in [*range(400), *range(400)]:
        one.study.seed = seed
        lefts.append(comparisons.sides(one)[0].agent)
    assert lefts[:400] == lefts[400:]
    assert 140 < lefts[:400].count(lefts[0]) < 260


def test_the_first_choice_stands_and_needs_a_claim():
    _, (ann, bo, _) = recorded_study(comparisons_per_pair=2)
    claim = take(ann)
    for choice, comment in (("neither", ""), ("left", "x" * 5001)):
        with pytest.raises(work_reports.WorkRefusedError):
            comparisons.compare(claim, ann, choice, comment)
    comparisons.compare(claim, ann, "left", "Tidier.", seconds=float("inf"))
    comparisons.compare(claim, ann, "right")
    abandon(lapsed := take(bo))
    next_work.sweep()
    with pytest.raises(work_reports.WorkRefusedError, match="no longer yours"):
        comparisons.compare(lapsed, bo, "tie")
    stored = Comparison.objects.get()
    assert (stored.choice, stored.comment) == ("left", "Tidier.")
    assert (stored.left, stored.right) == comparisons.sides(claim)
    assert stored.seconds < float("inf")
