"""What correcting a step does to the session that it leaves, and to its trial and claim."""

import pytest

from evaluations.models import Session, Study, Task
from evaluations.protocol.commands import CommandRefusedError
from evaluations.sessions import control, trials
from evaluations.sessions.lease import Lease
from evaluations.sessions.trace_writer import TraceWriter, pending_rows
from evaluations.studies.judging.submit_rating import rate_session
from evaluations.studies.queue import claims, inbox, next_work
from tests.support.rater_queue import play, standing, take, visit
from tests.support.sessions.protocol import CLICK, Table, make_plan
from tests.support.studies import launched_study

pytestmark = pytest.mark.django_db


def begun(practice=False, **design):
    _, (rater,) = launched_study(tasks=1, raters=["ann"], **design)
    if practice:
        Study.objects.update(practice_task=Task.objects.last())
    claim = take(rater)
    events = Table(make_plan()).step(CLICK).step(CLICK).events[1:]
    return rater, claim, play(claims.attempt_of(claim), events)


def correct(user, session, step=1):
    return visit(user).post(f"/sessions/{session.id}/branch/", {"step": step, "correct": "yes"})


def apply_commands(session):
    TraceWriter(Lease.claim(session.id, by_force=True)).apply_pending_commands()
    session.refresh_from_db()


@pytest.mark.parametrize("design", [{}, {"practice": True}], ids=["live", "practice"])
def test_the_session_ends_as_a_miss_and_its_claim_lasts_until_it_is_rated(design):
    rater, claim, parent = begun(**design)
    first, second = correct(rater, parent).json(), correct(rater, parent).json()
    branch = Session.objects.get(parent=parent)
    assert first == second == {"url": f"/sessions/{branch.id}/"}
    apply_commands(parent)
    assert (parent.outcome, parent.end_reason) == ("cancelled", "corrected")
    found = [
        (each.standing, each.result) for each in trials.trials_of(Session.objects.all()).values()
    ]
    assert found == ([] if design else [("rewound", "failed")])
    next_work.sweep()
    assert standing(claim) == "claimed"
    assert (parent, "Rate it") in [(each.session, each.standing) for each in inbox.items(rater)]
    assert b"Rate the original" in visit(rater).get(first["url"]).content
    rate_session(parent, rater, {"success": "no", "collaboration": 2})
    assert standing(claim) == "done"
    assert b"Rate the original" not in visit(rater).get(first["url"]).content


@pytest.mark.parametrize(
    ("bar", "cause"),
    [
        ("allows_rewind", "not let raters rewind"),
        ("allows_take_over", "not let raters take over"),
        ("allows_stop", "lets the agent finish"),
    ],
)
def test_a_studys_bars_hold_for_its_rater_and_a_researcher_ends_nothing(bar, cause, admin_user):
    rater, _, parent = begun(**{bar: False})
    assert not visit(rater).get(f"/sessions/{parent.id}/trace/").json()["status"]["may_correct"]
    assert cause in correct(rater, parent).json()["error"]
    assert "url" in correct(admin_user, parent).json()
    assert not pending_rows(parent.id).exists()


def test_a_correction_that_cannot_start_leaves_the_session_running():
    rater, _, parent = begun()
    assert "no step 9" in correct(rater, parent, 9).json()["error"]
    with pytest.raises(CommandRefusedError, match="press the button"):
        control.submit_command(parent, rater, {"kind": "stop", "id": "x", "why": "corrected"})
    assert not pending_rows(parent.id).exists()
