import pytest

from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.commands import CommandRefusedError
from tests.support.sessions.protocol import ASK, CLICK, DONE, Table, make_plan
from vmcontrol.actions import Wait

WAIT = Wait(duration=1)


def judge(table, met):
    assert table.move == moves.Judge()
    table.append(ev.UserModelCalled(purpose="judge", condition_met=met))
    return table.settle()


def test_agent_idle_fires_after_so_many_waits_in_a_row():
    table = Table(make_plan("agent_idle", "agent_done"))
    for action in [WAIT] * 4 + [CLICK] + [WAIT] * 4:
        assert not table.step(action).state.hold
    assert table.step(WAIT).state.hold.phase_due


def test_llm_judge_is_asked_after_each_step_until_it_says_yes():
    table = Table(make_plan("llm_judge", "llm_judge", user="model"))
    assert judge(table.step(CLICK), False).move == moves.Decide()
    # One that was cut short decides nothing.
    assert judge(judge(table.step(CLICK), None), True).state.hold.phase_due
    assert table.script_replies().state.phase == 2
    assert table.step(CLICK).move == moves.Decide()


@pytest.mark.parametrize("rules", ["collaborative", "benchmark"])
def test_with_no_model_the_end_of_the_turn_brings_the_next_phase(rules):
    table = Table(make_plan("llm_judge", "agent_done", rules=rules)).step(CLICK).step(DONE)
    assert table.state.hold.phase_due


def test_a_model_that_never_replies_is_the_providers_error():
    table = Table(make_plan(user="model", reply_seconds=10)).step(ASK)
    table.wait(10)
    end = table.settle().state.end
    assert (end.outcome, end.end_reason, end.blame) == ("error", "user_error", "provider")


def test_a_rater_takes_over_once_and_has_the_whole_time_to_reply():
    table = Table(make_plan(user="model", reply_seconds=10)).step(ASK)
    table.wait(9)
    table.command("replace_user").wait(9)
    assert (table.state.user, table.move) == ("rater", moves.AwaitUser())
    with pytest.raises(CommandRefusedError, match="has a rater already"):
        table.command("replace_user")
