import pytest
from django.contrib.auth.models import Permission, User
from django.urls import reverse
from django.utils import timezone

from evaluations.models import Assignment, Rating, Ruling
from evaluations.ratings.alpha import alpha
from evaluations.studies import adjudication, progress
from evaluations.studies.judging import agreement
from evaluations.studies.judging.agreement import Share
from evaluations.studies.queue import known_answers, next_work
from tests.support.rated_study import OBSERVERS, SESSIONS
from tests.support.sessions.recorded import check_again
from tests.support.studies import enrol

RULING = {"answer-success": "no", "answer-collaboration": "2", "reason": "The file is <empty>."}


def page(name, cast, *args):
    return reverse(f"admin:evaluations_study_{name}", args=[cast.study.pk, *args])


def rated(cast, *answers, **columns):
    """A session with one (success, collaboration) from each rater in turn."""
    session = cast.session(**columns)
    for rater, (success, points) in zip((cast.ann, cast.bo, cast.cy), answers, strict=False):
        session.ratings.create(rater=rater, answers={"success": success, "collaboration": points})
    return session


def test_the_page_gives_the_published_alpha_for_each_kind_of_question(cast, visit):
    question = {"prompt": "Which?", "options": list("12345")}
    cast.set(rubric=[question | {"key": kind, "kind": kind} for kind in ("choice", "scale")])
    for unit in zip(*OBSERVERS, strict=True):
        session = cast.session()
        for rater, value in zip((cast.ann, cast.bo, cast.cy, cast.di), unit, strict=True):
            if value != ".":
                session.ratings.create(rater=rater, answers={"choice": value, "scale": int(value)})
    shown = visit("ida").get(page("quality", cast)).text
    assert (
        shown.index("Nominal")
        < shown.index("0.743")
        < shown.index("Ordinal")
        < shown.index("0.815")
        < shown.index(alpha(SESSIONS, range(1, 6)).interval_words)
    )


def test_each_raters_time_and_agreement(cast):
    cast.set(reviews_per_session=2)
    session = cast.session()
    cast.rate(session, cast.ann, "no", 3, seconds=30)
    cast.rate(session, cast.bo, "no", 4)
    cast.rate(session, cast.cy, "yes", 5)
    cast.rate(cast.session(), cast.ann, "yes", seconds=90)
    ann, bo, cy = agreement.Quality(cast.study).raters
    assert (ann.ratings, ann.median_seconds, ann.total_minutes, bo.median_seconds) == (
        2,
        60,
        2,
        None,
    )
    assert (ann.with_others, cy.with_others) == (Share(1, 4), Share(0, 4))
    assert (ann.with_check, bo.with_check, cy.with_check) == (Share(1, 2), Share(1, 1), Share(0, 1))


def test_practice_and_withdrawn_raters_are_left_out(cast):
    practice = cast.study.assignments.create(kind="practice", task=cast.task, rater=cast.ann)
    practised = rated(cast, ("yes", 1), assignment=practice)
    rated(cast, ("yes", 1), parent=rated(cast, ("yes", 1), parent=practised))
    rated(cast, ("yes", 1), withdrawn=True)
    kept = rated(cast, ("no", 3), ("yes", 3))
    cast.bo.enrolments.update(withdrawn_at=timezone.now())
    assert [(row.rater, row.ratings) for row in agreement.Quality(cast.study).raters] == [
        (cast.ann, 1)
    ]
    assert adjudication.queue(cast.study) == []
    assert list(adjudication.final_verdicts(cast.study.sessions.all())) == [kept.id]


def test_the_queue_holds_disagreements_with_each_other_and_with_the_check(cast):
    rated(cast, ("no", 3), ("no", 4))
    rated(cast, ("partly", 3))
    rated(cast, ("yes", 3), outcome="error")
    rated(cast, ("yes", 3), off_brief=True)
    expected = [
        (rated(cast, ("no", 2), ("no", 4)), ["collaboration"], False),
        (rated(cast, ("no", 3), ("partly", 3)), ["success"], False),
        (rated(cast, ("yes", 3), ("yes", 3)), [], True),
        (rated(cast, ("partly", 3), outcome="passed"), [], True),
    ]
    assert expected == [
        (each.session, [question.key for question in each.between_raters], each.with_check)
        for each in adjudication.disputes(cast.study, adjudication.queue(cast.study))
    ]


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"assisted": True}, "Passed, with a rater’s help"),
        ({"assisted": True, "user_kind": "human"}, "Passed, a human baseline"),
        ({"off_brief": True}, "Passed, outside the brief"),
        ({"outcome": "failed", "blame": "agent"}, "Failed, broken by the agent"),
    ],
)
@pytest.mark.parametrize("answer", ["yes", "no"])
def test_only_a_check_of_the_agents_own_work_is_compared(columns, words, answer, cast, visit):
    session = rated(cast, (answer, 3), **{"outcome": "passed"} | columns)
    assert agreement.Quality(cast.study).raters[0].with_check == Share(0, 0)
    assert adjudication.queue(cast.study) == []
    shown = visit("ida").get(page("ruling", cast, session.id)).text
    assert f"{words}</strong>. Ratings are not compared" in shown
    assert "Disputed" not in shown
    assert words in visit("ida").get(page("quality", cast)).text


def test_raters_who_differ_over_a_rescue_still_get_a_ruling(cast):
    rated(cast, ("no", 3), ("yes", 3), outcome="passed", assisted=True)
    (dispute,) = adjudication.disputes(cast.study, adjudication.queue(cast.study))
    assert ([each.key for each in dispute.between_raters], dispute.with_check) == (
        ["success"],
        False,
    )


def test_ratings_are_compared_with_the_latest_check(cast, visit):
    said_yes, said_no = rated(cast, ("yes", 3)), rated(cast, ("no", 3))

    def after(score):
        for session in (said_yes, said_no):
            check_again(session, score)
        return adjudication.queue(cast.study), agreement.Quality(cast.study).raters[0].with_check

    assert adjudication.queue(cast.study) == [said_yes.id]
    assert after(1) == ([said_no.id], Share(1, 2))
    assert "Passed (at first: failed)" in visit("ida").get(page("adjudication", cast)).text
    # A check that reaches no verdict leaves the one before.
    assert after(None) == ([said_no.id], Share(1, 2))


def test_a_session_that_a_later_check_could_judge_is_reviewed_and_can_be_a_known_item(cast):
    cast.set(reviews_per_session=1)
    session = cast.session(outcome="error", blame="task")
    assert isinstance(next_work.claim_next(cast.bo), next_work.NothingToDo)
    assert not known_answers.candidates(cast.study).exists()
    check_again(session, 1)
    assert next_work.claim_next(cast.bo).subject == session
    assert known_answers.candidates(cast.study).get() == session


def test_a_known_item_stays_listed_when_a_later_check_breaks(cast, visit):
    session = rated(cast, ("no", 3), ("no", 3))
    known_answers.set_known_answer(session, cast.ida, {"success": "no"})
    check_again(session, None)
    (listed,) = visit("ida").get(page("quality", cast)).context["known"]
    assert (listed, listed.rated) == (session, 2)


def test_a_ruling_stands_beside_the_ratings_and_gives_the_final_verdict(cast, visit):
    tied = rated(cast, ("yes", 4), ("no", 2))
    outvoted = rated(cast, ("yes", 5), ("no", 1), ("yes", 4))
    before, ida = list(Rating.objects.values()), visit("ida")

    def verdict(session):
        found = adjudication.final_verdicts(cast.study.sessions.all())[session.id]
        waits = session.id in adjudication.queue(cast.study)
        return found.source, found.success, found.answers["collaboration"], waits

    assert verdict(tied) == ("raters", None, 2, True)
    assert verdict(outvoted) == ("raters", True, 4, True)
    address = page("ruling", cast, tied.id)
    assert address in ida.get(page("adjudication", cast)).text
    assert reverse("replay", args=[tied.id]) in ida.get(address).text
    refused = ida.post(address, RULING | {"answer-success": ""})
    assert refused.status_code == 400
    assert "The file is &lt;empty&gt;." in refused.text
    for _ in range(2):
        assert ida.post(address, RULING).url == page("ruling", cast, outvoted.id)
    assert verdict(tied) == ("ruling", False, 2, False)
    ida.post(address, RULING | {"answer-success": "yes"})
    assert verdict(tied) == ("ruling", True, 2, False)
    assert Ruling.objects.count() == 2
    assert list(Rating.objects.values()) == before


@pytest.mark.parametrize("reviews", [0, 1])
def test_every_rater_meets_a_known_answer_item_once(reviews, cast, visit):
    cast.set(reviews_per_session=reviews)
    session, ida = cast.session(), visit("ida")
    address = ida.get(page("quality", cast), {"session": session.id}).url
    assert ida.post(address, {}).status_code == 400
    ida.post(address, {"answer-success": "no", "answer-collaboration": ""})
    assert isinstance(next_work.claim_next(cast.ann), next_work.NothingToDo)
    late = enrol(cast.study, "late")
    for rater, answer in ((cast.bo, "no"), (cast.cy, "yes"), (cast.di, "no"), (late, "no")):
        cast.rate(session, rater, answer)
        assert isinstance(next_work.claim_next(rater), next_work.NothingToDo)
    assert not Assignment.objects.filter(status="open").exists()
    assert [row.known.hits for row in agreement.Quality(cast.study).raters] == [1, 0, 1, 1]
    assert adjudication.queue(cast.study) == []
    assert adjudication.final_verdicts(cast.study.sessions.all())[session.id].success is False


def test_a_long_list_of_candidates_is_cut_and_can_be_narrowed(cast, visit, monkeypatch):
    monkeypatch.setattr("evaluations.admin.quality.MOST_CANDIDATES", 2)
    for _ in range(3):
        cast.session()

    def shown(**query):
        return visit("ida").get(page("quality", cast), query).text

    assert shown().count("<option") == 2
    assert "It shows 2 of 3 sessions" in shown(task=cast.task.key.upper())
    assert "No checked session has such a task" in shown(task="other\0")
    assert "not one of the study’s checked sessions" in shown(session="x")


def test_an_item_that_is_taken_back_is_no_longer_handed_out(cast, visit):
    session = cast.session()
    known_answers.set_known_answer(session, cast.ida, {"success": "no"})
    visit("ida").post(page("known", cast, session.id), {"remove": ""})
    assert progress.Progress(cast.study).total == 0
    assert isinstance(next_work.claim_next(cast.bo), next_work.NothingToDo)


def test_the_pages_need_the_studys_permissions(cast, visit):
    session = rated(cast, ("yes", 3))
    User.objects.create_user("staff", is_staff=True)
    reader = User.objects.create_user("reader", is_staff=True)
    reader.user_permissions.add(Permission.objects.get(codename="view_study"))
    writes = [page(name, cast, session.id) for name in ("ruling", "known")]
    for address in (page("quality", cast), page("adjudication", cast), *writes):
        answers = [visit(name).get(address).status_code for name in ("bo", "staff", "reader")]
        assert answers == [302, 403, 200]
    assert [visit("reader").post(each, RULING).status_code for each in writes] == [403, 403]


def test_a_known_answer_settles_only_its_own_question(cast, visit):
    session = rated(cast, ("yes", 1), ("yes", 5), ("no", 5))

    def after(**right):
        known_answers.set_known_answer(session, cast.ida, right)
        found = adjudication.disputes(cast.study, adjudication.queue(cast.study))
        open_still = [([q.key for q in each.between_raters], each.with_check) for each in found]
        return adjudication.final_verdicts(cast.study.sessions.all())[
            session.id
        ].answers, open_still

    assert after(collaboration=2) == ({"success": "yes", "collaboration": 2}, [(["success"], True)])
    assert after(success="no") == (
        {"success": "no", "collaboration": 5},
        [(["collaboration"], False)],
    )
    assert after(success="no", collaboration=2)[1] == []
    cast.bo.enrolments.update(withdrawn_at=timezone.now())
    assert visit("ida").get(page("quality", cast)).context["known"][0].rated == 2
