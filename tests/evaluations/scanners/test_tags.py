"""A scanner against people's tags, and the tags that a model proposes."""

from collections import Counter
from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone

from evaluations.analysis.statistics import wilson
from evaluations.findings import scanner_accuracy
from evaluations.models import Finding, Scan, ScanAnswer, Scanner, Session, Tag, TagReview
from evaluations.scanners import editing, overview, proposals, quotes
from evaluations.scanners.errors import ScannerRefusedError
from evaluations.scanners.scope import ScanScope
from evaluations.studies import withdrawal
from tests.support.fake_openai import Status
from tests.support.scanning import tags_said, text_of


def test_precision_and_recall_count_only_reviewed_sessions_that_have_an_answer(
    scan_lab, admin_user, django_assert_num_queries
):
    sessions = scan_lab.plant(20).sessions[::2]

    def check():
        return scanner_accuracy.of_scanners(Scanner.objects.all(), None)["loops"]

    assert str(check()) == "Unchecked: it is tied to no tag."
    Tag.objects.create(name="circles")
    scanner = editing.change(scan_lab.scanner, tag="circles")
    scan = scan_lab.start()
    cases = [
        *[("yes", True, "now")] * 3,
        ("yes", False, "now"),
        *[("no", True, "now")] * 2,
        ("no", False, "now"),
        ("failed", True, "now"),
        ("yes", False, "never"),
        ("yes", False, "before the tag was made"),
    ]
    for session, (state, is_tagged, reviewed) in zip(sessions, cases, strict=True):
        assert bool(check().why_unchecked) == (session == sessions[0])
        where = {"session_id": session}
        scanner.answers.create(**where, scan=scan, version=scanner.version, state=state)
        if is_tagged:
            Finding.objects.create(**where, source="tag", name="circles", author=admin_user)
        if reviewed != "never":
            at = timezone.now() - timedelta(days=reviewed != "now")
            TagReview.objects.create(**where, author=admin_user, created_at=at)
    found = check()
    assert (found.extra, found.missed, found.failed) == ([sessions[3]], sessions[4:6], 1)
    assert (found.answers, found.pairs[0].is_late) == ({True: 6, False: 3}, True)
    assert found.precision.interval == pytest.approx(wilson(0.75, 4))
    assert str(found) == "Precision 75% (3 of 4, 30 to 95%). Recall 60% (3 of 5, 23 to 88%)."
    assert len(scan_lab.quote(reviewed=True).sessions) == 1
    with django_assert_num_queries(99, exact=False) as one:
        overview.of(Scanner.objects.all(), admin_user)
    editing.create("second", "Other?", "reader", tag="circles")
    with django_assert_num_queries(len(one)):
        overview.of(Scanner.objects.all(), admin_user)
    ScanAnswer.objects.update(version="older")
    assert str(check()).startswith("Unchecked: it has answered about no session")


def test_recall_is_not_flattered_by_reviewing_mostly_the_yeses():
    def check(*, noes, is_late=True):
        cases = [*[(True, True)] * 18, *[(True, False)] * 2, *((False, each) for each in noes)]
        pairs = [scanner_accuracy.Pair(uuid4(), n, *c, is_late) for n, c in enumerate(cases)]
        return scanner_accuracy.Accuracy("circles", pairs, Counter({True: 20, False: 180}))

    assert str(check(noes=[])).endswith("Recall unknown (none of its noes was reviewed).")
    noes = [True] * 2 + [False] * 18
    # It found 18, and missed a tenth of 180.
    assert check(noes=noes).recall.value == pytest.approx(0.5)
    assert str(check(noes=noes)).endswith("Recall 50% (weighted, 21 to 79%).")
    assert "Recall 90% (18 of 20," in str(check(noes=noes, is_late=False))
    assert "Recall 50% (18 of 36," in str(check(noes=noes * 9))


@pytest.mark.slow
def test_tags_are_proposed_from_a_seeded_sample_of_failures_and_people_decide(scan_lab):
    planted = scan_lab.plant(8)

    def sample(**scope):
        return quotes.of_proposal(scan_lab.model, ScanScope(**scope), None).sessions

    assert set(sample()) == planted.failures.keys()
    assert sample(sample=3) == sample()[:3] != sample(sample=3, seed=2)
    Tag.objects.create(name="known")
    scan = scan_lab.propose(tags_said("Loops", "Gives up", examples=[(3, 1)]), sample=3)
    (request,) = scan_lab.fake.requests
    assert text_of(request).count("<trace>") == 3
    assert "only others: known." in request["messages"][0]["content"]
    loops, gives_up = proposals.visible(None)
    assert (scan.ending, loops.examples) == ("finished", [[str(sample()[2]), 1]])
    assert Tag.objects.count() == 1

    proposals.drop(gives_up)
    made = [proposals.accept(loops, with_scanner=True) for _ in range(2)]
    assert made[0] == made[1]
    assert (made[0].name, made[0].question, made[0].tag.name) == (
        "loops-2",
        loops.question,
        "loops",
    )
    assert list(Tag.objects.values_list("name", flat=True)) == ["known", "loops"]
    assert not Finding.objects.exclude(source="flag").exists()
    with pytest.raises(ScannerRefusedError, match="was accepted"):
        proposals.drop(loops)


@pytest.mark.slow
def test_a_request_for_tags_that_fails_says_why(scan_lab):
    scan_lab.plant(2)
    scan = scan_lab.propose(Status(500, "Overheated."))
    assert (scan.state, "Overheated." in scan.error, scan.proposals.count()) == ("failed", True, 0)


@pytest.mark.slow
def test_proposals_leave_with_any_session_of_their_sample(scan_lab):
    planted = scan_lab.plant(4)
    place = planted.study.enrolments.first()
    Session.objects.update(rater=None, outcome="failed")
    Session.objects.filter(agent="alpha").update(rater=place.rater)
    for agent in ("alpha", "beta"):
        scan_lab.propose(tags_said(agent), agents=[agent])
    withdrawal.withdraw(place)
    proposals.discard_outdated()
    assert [each.name for each in proposals.visible(None)] == ["beta"]
    Scan.objects.get().sessions.last().delete()
    assert not proposals.visible(None)
    proposals.discard_outdated()
    assert not Scan.objects.exists()
