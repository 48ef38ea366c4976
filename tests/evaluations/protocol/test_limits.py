import pytest

from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.calls import Call, Usage
from evaluations.protocol.limits import deadline
from evaluations.protocol.plan import AgentConfig
from tests.support.sessions.protocol import ASK, CLICK, DONE, Table, make_plan
from vmcontrol.actions import Key, Screenshot, Wait


def test_actions_are_held_back_to_their_rate_at_no_cost_to_the_agent():
    table = Table(make_plan(actions_per_minute=2, idle_seconds=5)).step(*[CLICK] * 5)
    began = table.events[0].at
    assert [(each.at - began).seconds for each in table.of_kind("action_started")] == [
        0,
        0,
        60,
        60,
        120,
    ]
    assert (table.state.working_seconds, table.state.end) == (0, None)


def test_an_agent_that_only_waits_and_looks_is_idle():
    table = Table(make_plan(idle_seconds=10))
    for action in (Wait(duration=1), CLICK, Screenshot(), Wait(duration=1)):
        table.settle().wait(3)
        assert not table.step(action).state.end
    table.wait(4)
    assert table.settle().state.end.end_reason == "idle_limit"


@pytest.mark.parametrize(("timed", "seconds"), [(False, 2), (True, 10)])
def test_settling_is_not_the_agents_time_except_in_traces_that_counted_it(timed, seconds):
    table = Table(make_plan()).decide(CLICK)
    table.append(table.move.intent)
    table.wait(2)
    table.finish_action("ok")
    table.wait(8)
    table.append(ev.ScreenObserved(image="late", waited=8, timed=timed))
    assert table.state.working_seconds == seconds
    assert table.state.idle_seconds == seconds - 2


@pytest.mark.parametrize(("kind", "ends"), [("remote", True), ("pool", True), ("openai", False)])
def test_with_no_limit_on_time_only_a_remote_agents_silence_ends_the_work(kind, ends):
    plan = make_plan(rules="benchmark", working_seconds=None)
    table = Table(plan.model_copy(update={"agent": AgentConfig(kind=kind)}))
    for _ in range(3):
        table.settle().wait(3000)
        assert not table.step(CLICK).state.end
    table.wait(3600)
    assert table.settle().state.work_end == ("idle_limit" if ends else None)


def test_long_typing_is_not_idle():
    table = Table(make_plan(idle_seconds=10)).decide(CLICK)
    table.append(table.move.intent)
    assert (deadline(table.state) - table.now).seconds == 3600


def test_wall_time_runs_while_the_agent_waits_and_the_work_is_still_checked():
    table = Table(make_plan(wall_seconds=60)).step(ASK)
    table.wait(60)
    end = table.settle().state.end
    assert (end.outcome, end.end_reason) == ("passed", "wall_limit")


@pytest.mark.parametrize(
    ("limit", "reason"), [({"tokens": 3000}, "token_limit"), ({"cost": 0.0115}, "cost_limit")]
)
def test_a_step_that_was_paid_for_runs_and_no_other_is_bought(limit, reason):
    usage = Usage(
        input_tokens=400, cache_write_tokens=100, cache_read_tokens=500, output_tokens=500
    )
    table = Table(make_plan(**limit)).step(CLICK, usage=usage)
    assert table.state.cost == pytest.approx(0.00625)
    assert table.step(CLICK, usage=usage).state.end.end_reason == reason
    assert table.state.actions == 2


def test_the_simulated_users_tokens_count_too():
    table = Table(make_plan(user="model", tokens=100)).step(ASK)
    table.append(ev.UserModelCalled(purpose="reply", usage=Usage(output_tokens=100)))
    assert table.script_replies().state.end.end_reason == "token_limit"
    assert (table.state.agent_cost, table.state.user_cost) == (0, 0.001)


def test_one_action_on_an_unchanged_screen_is_flagged_once():
    table = Table(make_plan())
    for _ in range(3):
        table.step(CLICK)
    table.frozen_screen = "same"
    for action in (Key(text="a"), CLICK, Screenshot(), CLICK):
        table.step(action)
    assert not table.of_kind("repetition_flagged")
    table.step(CLICK).step(CLICK)
    assert [each.times for each in table.of_kind("repetition_flagged")] == [3]
    assert table.move == moves.Decide()
    assert not table.step(Key(text="a")).state.repetition.flagged


def test_a_declined_step_is_skipped_and_counts_toward_neither_the_budget_nor_a_trigger():
    table = Table(make_plan(1, "agent_done", steps=1)).settle()
    calls = [Call(id="1", action=CLICK), Call(id="2", action=DONE)]
    table.append(*moves.decline(ev.StepTaken(number=1, calls=calls)))
    assert table.move == moves.Observe()
    assert table.settle().move == moves.Decide()
    assert [(each.status, each.text) for each in table.state.results] == [
        ("skipped", moves.SCREEN_CHANGED)
    ] * 2
    assert table.step(CLICK).state.work_end == "step_limit"
    assert table.state.actions == 1
