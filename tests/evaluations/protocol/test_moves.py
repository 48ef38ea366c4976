import pytest

from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.calls import Invalid
from evaluations.protocol.commands import CommandRefusedError
from evaluations.protocol.fold import BrokenTraceError, fold
from tests.support.sessions.protocol import ASK, CLICK, DONE, Table, make_plan


def test_an_interruption_drops_the_rest_of_a_batch():
    session = Table(make_plan()).decide(CLICK, CLICK, DONE)
    session.tick()
    session.command("message", "Stop that").settle()
    assert session.statuses == ["ok", "skipped", "skipped"]
    assert (session.move, session.state.messages) == (moves.Decide(), ("Stop that",))


def test_a_pause_keeps_the_rest_of_a_batch():
    session = Table(make_plan()).decide(CLICK, CLICK).command("pause").settle()
    assert session.state.actions == 0
    assert session.command("resume").settle().statuses == ["ok", "ok"]


def test_a_bad_action_stops_its_batch_and_goes_back_as_an_error():
    session = Table(make_plan()).step(CLICK, Invalid(error="no such key"), CLICK, DONE)
    assert session.statuses == ["ok", "failed", "skipped", "skipped"]
    assert (session.state.results[1].text, session.move) == ("no such key", moves.Decide())


def test_each_action_gets_the_screen_that_followed_it():
    session = Table(make_plan()).step(CLICK, CLICK)
    screens = [event.image for event in session.of_kind("screen_observed")]
    assert [result.image for result in session.state.results] == screens[1:]


def test_an_action_cut_by_a_crash_is_not_repeated():
    session = Table(make_plan()).decide(CLICK, CLICK)
    session.append(session.move.intent)
    session.append(*moves.recover(session.state))
    assert session.move == moves.Observe()
    assert (session.settle().statuses, session.state.actions) == (["unknown", "skipped"], 1)


def test_waiting_downtime_and_outages_use_none_of_the_agents_time():
    session = Table(make_plan(working_seconds=10)).settle()
    session.wait(4)
    session.step(ASK).wait(800)
    session.command("message", "That one").settle().wait(500)
    session.append(*moves.recover(session.state))
    session.settle().wait(60)
    session.append(ev.AgentNotice(text="The provider is overloaded. Trying again."))
    session.wait(5)
    assert session.move == moves.Decide()
    session.wait(1)
    assert (session.settle().state.end.end_reason, session.state.end.score) == ("time_limit", 1)


def test_a_rater_who_does_not_reply_ends_the_session_as_their_error():
    session = Table(make_plan(reply_seconds=600)).step(ASK)
    session.wait(600)
    end = session.settle().state.end
    assert (end.outcome, end.score, end.blame) == ("error", None, "rater")
    assert end.cause == "The rater did not reply in 10 minutes."


def test_an_agent_that_refuses_is_checked_as_usual():
    end = Table(make_plan()).step(halt="refused").state.end
    assert (end.end_reason, end.outcome) == ("refused", "passed")


@pytest.mark.parametrize(
    ("score", "outcome"), [(1, "passed"), (0.99, "failed"), (0, "failed"), (None, "error")]
)
def test_the_checks_score_decides_the_outcome(score, outcome):
    session = Table(make_plan()).step(DONE).command("accept")
    session.append(ev.CheckFinished(score=score))
    assert (session.settle().state.end.outcome, session.state.end.score) == (outcome, score)


def test_work_that_the_rater_has_not_seen_cannot_be_accepted():
    session = Table(make_plan()).step(DONE)
    seen = session.state.seq
    session.command("message", "Again").step(DONE)
    with pytest.raises(CommandRefusedError, match="done more since"):
        session.command("accept", seen_seq=seen)


def test_a_phase_cannot_be_delivered_before_it_is_due():
    with pytest.raises(CommandRefusedError, match="not due"):
        Table(make_plan(3, "agent_done")).step(CLICK).command("message", "Next", advance=True)


def test_a_trace_with_a_gap_is_refused():
    events = Table(make_plan()).step(CLICK).events
    with pytest.raises(BrokenTraceError, match="event 4 cannot follow event 2"):
        fold(events[:2] + events[3:])
