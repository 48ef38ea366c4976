"""What a session means for its trial, on its page and in the list."""

import pytest
from django.utils.html import strip_tags

from evaluations.models import Session, Study
from evaluations.protocol import events as ev
from tests.support.sessions.recorded import (
    check_again,
    failed_check,
    passed_check,
    record,
    taken_over,
)
from tests.support.studies import launched_study

BEGUN = [ev.DesktopReady(), ev.StepTaken(number=1)]
MISS, NONE, APART = "Counts as a miss", "No result", "In no agent’s rate"
TOUCHED = "Changed something that the check relies on"


def stopped(reason):
    return [ev.SessionEnded(outcome="cancelled", end_reason=reason)]


def meaning(client, session):
    return client.get(f"/sessions/{session.id}/trace/").json()["status"]["meaning"]


def listed(client):
    return " ".join(strip_tags(client.get("/sessions/").text).split())


def change(session, **columns):
    Session.objects.filter(pk=session.pk).update(**columns)


@pytest.mark.parametrize(
    ("ending", "columns", "badge", "counts", "why"),
    [
        ([*taken_over(), *passed_check()], {}, "Passed with help", MISS, "The rater took over"),
        (stopped("agent_failing"), {}, "Cancelled", MISS, "Stopped because the agent was failing"),
        (stopped("stopped"), {}, "Cancelled", NONE, "Stopped before its end"),
        ([ev.failure("desktop_lost", "unknown", "")], {}, "Error", MISS, "It broke, and the blame"),
        ([ev.failure("rater_timeout", "rater", "")], {}, "Error", NONE, "The rater did not answer"),
        (passed_check(), {"off_brief": True}, "Passed", NONE, "The rater went outside the brief"),
        (passed_check(), {"withdrawn": True}, "Passed", APART, "It was withdrawn"),
        (
            passed_check(),
            {"user_kind": "human", "assisted": True},
            "Passed",
            APART,
            "It is a human",
        ),
    ],
)
def test_the_page_and_the_list_say_how_it_counts(
    ending, columns, badge, counts, why, people, visit
):
    session, client = record(people["rater"], BEGUN + ending), visit("researcher")
    change(session, **columns)
    shown = meaning(client, session)
    assert (shown["counts"], shown["why"][: len(why)]) == (counts, why)
    assert f"{badge} {counts}. {why}" in listed(client)


def test_a_branch_is_in_no_rate_and_a_running_session_means_nothing_yet(people, visit):
    parent, client = record(people["rater"], BEGUN), visit("researcher")
    change(branch := record(people["rater"], BEGUN + passed_check()), parent=parent, assisted=True)
    assert (meaning(client, parent), meaning(client, branch)["counts"]) == (None, APART)
    assert "passed with help" in client.get(f"/sessions/{parent.id}/").text


def test_an_attempt_gives_way_to_the_next_which_only_a_researcher_is_led_to(people, visit):
    first = record(people["rater"], BEGUN + stopped("stopped"))
    work = Study.objects.create(name="s", blind=False).assignments.create(
        kind="live", task=first.task
    )
    change(first, assignment=work)
    first.ratings.create(rater=people["rater"], answers={})
    assert meaning(visit("rater"), first)["counts"] == "No result yet"
    change(second := record(people["other"], BEGUN + passed_check()), trial=first.trial)
    assert meaning(visit("researcher"), second)["counts"] == "Counts as a success"
    shown = [meaning(visit(name), first) for name in ("researcher", "rater")]
    assert [(each["counts"], each["instead"]) for each in shown] == [
        ("Does not count", str(second.id)),
        ("Does not count", None),
    ]


@pytest.mark.parametrize("blind", [True, False])
def test_a_later_check_and_flags_are_part_of_the_verdict(blind, people, visit):
    session = check_again(record(people["rater"], BEGUN + failed_check()), 1)
    study = Study.objects.create(name="s", state="running", blind=blind)
    change(session, study=study, flags=["touched_check"])

    def sees(name):
        client = visit(name)
        page, shown = listed(client), meaning(client, session)
        if shown is None:
            telling = ("Passed", "Failed", "Checked again", "Counts as", NONE, TOUCHED)
            assert [words for words in telling if words in page] == []
            return False
        assert (shown["outcome"], shown["flags"]) == ("passed", [TOUCHED])
        assert "Passed" in page
        assert f"Checked again. At first: failed {TOUCHED}" in page
        return True

    assert (sees("researcher"), sees("rater")) == (True, False)
    session.ratings.create(rater=people["rater"], answers={})
    assert sees("rater") is not blind
    Study.objects.update(state="closed")
    assert sees("rater")


@pytest.mark.parametrize("kind", ["practice", "live"])
def test_no_dialog_of_a_practice_session_speaks_of_a_miss(people, visit, kind):
    study, (rater,) = launched_study(raters=[people["rater"]])
    session = record(rater, BEGUN)
    held = study.assignments.create(kind=kind, status="claimed", task=session.task, rater=rater)
    change(session, study=study, assignment=held)
    page = visit("rater").get(f"/sessions/{session.id}/").text
    assert "Report as broken" in page
    assert ("counts as a miss" in page) == (kind != "practice")
