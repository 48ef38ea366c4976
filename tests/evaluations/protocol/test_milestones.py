from dataclasses import astuple

from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.calls import Call, Usage
from evaluations.protocol.partial_credit import completion
from evaluations.protocol.plan import Milestone
from tests.support.sessions.protocol import CLICK, Table, make_plan

MILESTONES = tuple(Milestone(name=name) for name in "abcd")


def after_one_action(milestones):
    table = Table(make_plan().model_copy(update={"milestones": milestones}))
    usage = Usage(input_tokens=60, cache_read_tokens=30, output_tokens=10)
    table.append(
        ev.DesktopReady(),
        ev.UserSpoke(purpose="instruction", text="Do it.", phase=1),
        ev.StepTaken(number=1, calls=(Call(id="1", action=CLICK),), usage=usage),
        ev.ActionStarted(step=1, index=0),
        ev.ActionFinished(step=1, index=0, status="ok"),
        ev.ScreenObserved(image="screen"),
    )
    return table


def test_milestones_are_checked_once_an_action_and_off_the_agents_clock():
    table = after_one_action(MILESTONES)
    assert moves.next_move(table.state, table.now) == moves.CheckMilestones()
    table.wait(10**6)
    table.append(ev.MilestonesChecked(step=1, actions=1, reached=("a", "b")))
    assert table.state.working_seconds == 0
    assert moves.next_move(table.state, table.now) == moves.Decide()
    assert astuple(completion(table.state)) == (0.5, 0.5, 0.005)


def test_without_milestones_there_is_no_check_and_no_ratio():
    table = after_one_action(())
    assert moves.next_move(table.state, table.now) == moves.Decide()
    assert astuple(completion(table.state)) == (None, None, None)


def test_nothing_spent_gives_no_rate():
    table = Table(make_plan().model_copy(update={"milestones": MILESTONES}))
    assert astuple(completion(table.state)) == (0, None, None)
