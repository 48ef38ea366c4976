import itertools

import pytest

from evaluations.listing.failure_lines import failure_lines
from evaluations.listing.filters import FILTERS
from evaluations.listing.session_list import PARAMETERS, ListError
from evaluations.listing.sorts import ORDERS
from evaluations.models import Enrolment, Rating, Scanner, Session, Study, Tag
from evaluations.protocol import events as ev
from evaluations.visibility import unlisted
from evaluations.visibility.access import viewer_of, visible_outcome, visible_sessions
from frontend.api.sessions import Filters
from tests.support.sessions.listed import asking, found, saying, script, stored
from tests.support.sessions.recorded import check_again
from tests.support.sessions.result_rows import ran


@pytest.fixture
def me(people):
    return people["researcher"]


def rate(session, rater, success, collaboration=3):
    answers = {"success": success, "collaboration": collaboration}
    session.ratings.create(rater=rater, answers=answers)


@pytest.fixture
def letters(people):
    """Gives the letters of the sessions that a researcher finds."""
    study = Study.objects.create(name="pilot", state="closed")
    a = saying("apple", key="x", agent="Zed", study=study)
    b = stored(script().claim("fail").end("fail", 0), "y", "élan", study=study)
    c = check_again(saying("apple", "pear", score=0, key="z", agent="alpha"), 1)
    d = stored(script().stamped(), "x", "alpha")
    rate(a, people["rater"], "yes", 5)
    rate(b, people["rater"], "no")
    rate(b, people["other"], "partly")
    Tag.objects.bulk_create([Tag(name="typo"), Tag(name="unused")])
    a.findings.create(source="tag", name="typo")
    a.findings.create(source="tag", name="typo", step=1)
    Scanner.objects.create(name="typo")
    c.findings.create(source="scanner", name="typo")
    names = dict(zip((a, b, c, d), "abcd", strict=True))
    return lambda **asked: "".join(map(names.get, found(people["researcher"], **asked)))


def test_what_each_filter_lets_through(letters):
    cases = [
        ({"agent": "", "q": " "}, "abcd"),
        ({"study": "pilot"}, "ab"),
        ({"agent": ["Zed", "alpha"]}, "acd"),
        ({"task": "x", "agent": "alpha"}, "d"),
        ({"outcome": "passed"}, "ac"),
        ({"outcome": ["failed", "running"]}, "bd"),
        ({"end": "fail"}, "b"),
        ({"end": "step_limit"}, ""),
        ({"rating": "partly"}, "b"),
        ({"rating": ["collaboration=5", "unrated"]}, "acd"),
        ({"rating": "rated"}, "ab"),
        ({"flag": "gave_up"}, "b"),
        ({"tag": "typo"}, "a"),
        ({"tag": "unused"}, ""),
        ({"scanner": "typo"}, "c"),
        ({"q": "apple", "pack": "made", "user": "script", "study": "pilot"}, "a"),
    ]
    assert [(asked, letters(**asked)) for asked, _ in cases] == cases
    assert tuple(Filters.model_fields) == PARAMETERS


def test_each_order_puts_what_lacks_a_value_last_and_the_newest_of_equals_first(letters):
    assert {order: letters(sort=order) for order in ORDERS} == {
        "started": "abcd",
        "-started": "dcba",
        "agent": "adcb",
        "-agent": "bdca",
        "task": "dabc",
        "-task": "cbda",
        "study": "badc",
        "-study": "badc",
        "outcome": "bcad",
        "-outcome": "cabd",
        "end": "cabd",
        "-end": "bcad",
        "rating": "badc",
        "-rating": "abdc",
        "steps": "dbac",
        "-steps": "cbad",
        "flag": "dcab",
        "-flag": "bdca",
        "tag": "dcba",
        "-tag": "adcb",
        "scanner": "dbac",
        "-scanner": "cdba",
    }


def test_a_bad_value_is_named(me):
    saying()
    for name in (*FILTERS, "sort"):
        with pytest.raises(ListError, match=f"^{name}: There is no .* “no\ufffdsuch”"):
            found(me, **{name: "no\0such"})
    with pytest.raises(ListError, match="Choose from passed, failed, cancelled, error, running"):
        found(me, outcome="pased")
    with pytest.raises(ListError, match="at most 100 values"):
        found(me, agent=list(map(str, range(101))))


def test_a_rater_can_ask_only_for_a_study(people):
    for name in set(PARAMETERS) - {"study"}:
        with pytest.raises(ListError, match="Only researchers"):
            found(people["rater"], **{name: "alpha"})


def test_no_answer_to_a_blind_researcher_depends_on_what_is_hidden(me, people):
    study = Study.objects.create(name="blind", state="running", blind=True)
    Enrolment.objects.create(study=study, rater=me)
    Tag.objects.create(name="typo")
    Scanner.objects.bulk_create([Scanner(name="Falcon"), Scanner(name="Heron")])
    saying("I am open", agent="Gull")
    asked = [{"sort": order} for order in ORDERS] + [
        {name: value}
        for name, values in {
            "q": ["falcon", "heron", "am"],
            "agent": ["Falcon", "Heron", "Gull"],
            "outcome": ["passed", "failed"],
            "end": ["fail", "done"],
            "rating": ["yes", "no", "rated", "unrated"],
            "flag": ["gave_up"],
            "tag": ["typo"],
            "scanner": ["Falcon", "Heron"],
        }.items()
        for value in values
    ]

    def answer(each):
        listed = asking(me, **each)
        try:
            return [s.task.key for s in listed.sessions("created_at")], listed.left_out()
        except ListError as error:
            return str(error)

    def answers(*agents):
        study.sessions.all().delete()
        for key, agent, rater in zip("ab", agents, (me, people["rater"]), strict=True):
            claim, score = ("done", 1) if agent == "Falcon" else ("fail", 0)
            events = script().claim(claim, f"I am {agent}").end(claim, score)
            session = stored(events, key, agent, study=study, rater=rater)
            rate(session, rater, "yes" if score else "no")
            session.findings.create(source="scanner", name=agent)
            for source in ("tag", "scanner") * score:
                session.findings.create(source=source, name="typo")
        return list(map(answer, asked)), [asking(me).offered(name) for name in FILTERS]

    assert answers("Falcon", "Heron") == answers("Heron", "Falcon")
    assert answer({"q": "am"}) == (["task"], 2)
    Study.objects.update(state="closed")
    assert answer({"q": "heron"}) == (["a"], 0)


def test_lists_hide_what_a_sessions_own_page_hides(me):
    studies = [None] + [
        Study.objects.create(name=f"{state}-{blind}", state=state, blind=blind)
        for state in ("running", "closed")
        for blind in (True, False)
    ]
    for study, part, has_rated, outcome in itertools.product(
        studies, ("drives", "reviews", "looks on"), (True, False), ("passed", "error")
    ):
        session = ran("x", outcome, study=study, rater=me if part == "drives" else None)
        if study and part == "reviews":
            work = {"kind": "review", "status": "claimed", "task": session.task}
            study.assignments.create(**work, subject=session, rater=me)
        if has_rated:
            rate(session, me, "yes")
    agents, verdicts = (
        set(Session.objects.filter(hidden(me)))
        for hidden in (unlisted.agent_hidden, unlisted.verdict_hidden)
    )
    viewers = {session: viewer_of(session, me) for session in visible_sessions(me)}
    assert agents == {session for session, viewer in viewers.items() if viewer.blind}
    untold = {each for each, viewer in viewers.items() if not visible_outcome(each.outcome, viewer)}
    assert (
        untold <= verdicts <= {each for each, viewer in viewers.items() if not viewer.sees_verdict}
    )


def test_a_review_that_is_due_comes_before_other_peoples_ratings_and_findings(me, people):
    session = saying(needs_review=True, rater=people["rater"])
    rate(session, people["rater"], "no")
    session.findings.create(source="flag", name="loop")
    assert found(me, rating="no") == found(me, flag="loop") == []
    assert found(me, outcome="passed") == [session]
    rate(session, me, "yes")
    assert found(me, rating="no") == found(me, flag="loop") == [session]


def test_a_withdrawn_raters_answer_finds_nothing(me, people):
    study = Study.objects.create(name="s", state="closed")
    rate(session := saying(study=study), people["rater"], "no")
    now = Rating.objects.get().created_at
    Enrolment.objects.create(study=study, rater=people["rater"], withdrawn_at=now)
    assert (found(me, rating="no"), found(me, rating="unrated")) == ([], [session])


def test_a_scanner_that_came_with_an_import_can_be_filtered_by(me):
    session, _ = saying(), saying()
    session.findings.create(source="scanner", name="stuck")
    assert found(me, scanner="stuck") == [session]


def test_one_line_says_why_it_failed(db):
    def item(score=0, **fields):
        return ev.CheckItem(metric="compare_table", subject="a.ods", score=score, **fields)

    def checked(reason, *items):
        return stored(script().end(reason, 0, items=items))

    crash = ev.failure("agent_error", "provider", "Overloaded.\n\0" + "x" * 500)
    cases = {
        checked("done", item(1), item(expected={"expected": "总计"}, actual=None)): (
            "a.ods: expected “总计”, found nothing (1 of 2 not met)"
        ),
        checked("step_limit", item(0.5)): (
            "The step limit was reached. a.ods: compare_table scored 0.5"
        ),
        checked("fail", item(log="Reading.\nB2 is empty.\n")): (
            "The agent gave up. a.ods: B2 is empty."
        ),
        checked("done", item(error="No such file.")): "a.ods: No such file.",
        checked("fail"): "The agent gave up",
        checked("done"): "The check scored 0, and kept no details",
        stored(script().add(crash).stamped()): (
            "The agent could not go on. Overloaded. \ufffd".ljust(239, "x") + "…"
        ),
        check_again(saying(score=1), 0): "a: exact_match scored 0",
        check_again(saying(score=0), 1): None,
    }
    lines = failure_lines(list(cases))
    assert [lines.get(each.id) for each in cases] == list(cases.values())
