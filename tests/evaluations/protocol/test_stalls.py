"""Waits for storage or a provider count toward no limit."""

from evaluations.protocol import events as ev
from evaluations.protocol import moves
from tests.support.sessions.protocol import ASK, CLICK, Table, make_plan


def stall(table, seconds, *, after):
    table.wait(after + seconds)
    table.append(ev.NetworkUsed(destinations=(), cursor=0, stalled=seconds))


def test_a_stall_stops_the_agents_clocks_and_gives_it_no_more_time():
    for limit in ("working_seconds", "idle_seconds", "wall_seconds"):
        table = Table(make_plan(**{limit: 10})).step(CLICK)
        stall(table, 60, after=4)
        table.wait(5)
        assert (table.move, table.state.working_seconds) == (moves.Decide(), 4)
        table.wait(1)
        assert table.settle().state.work_end.endswith("_limit")


def test_the_rater_keeps_their_time_to_reply():
    table = Table(make_plan(reply_seconds=10)).step(ASK)
    stall(table, 60, after=4)
    table.wait(5)
    assert (table.move, table.state.waiting_seconds) == (moves.AwaitUser(), 4)
    table.wait(1)
    assert table.settle().state.end.end_reason == "rater_timeout"
