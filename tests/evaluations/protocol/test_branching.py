import pytest

from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.branching import NoSuchStepError, Route, inherit, routes
from evaluations.protocol.calls import Usage
from evaluations.protocol.fold import fold
from evaluations.protocol.plan import Origin
from tests.support.sessions.protocol import ASK, CLICK, DONE, Table, make_plan
from vmcontrol.actions import Key, Screenshot, Type

SAVE = Key(text="ctrl+s")


def branch(parent, step, **how):
    *inherited, branched = inherit(parent.events, Origin(session="p", step=step), "rater:y", **how)
    table = Table(parent.state.plan)
    table.events, table.state = inherited, fold(inherited)
    table.append(branched)
    return table


def test_a_branch_stands_just_before_the_step_and_waits_for_its_rater():
    parent = Table(make_plan("agent_asks", "agent_done", user="script"))
    parent.step(ASK, usage=Usage(output_tokens=5)).script_replies().step(CLICK).step(DONE)
    table = branch(parent, 2)
    assert (table.move, table.state.steps, table.state.phase) == (moves.Prepare(), 1, 2)
    assert (table.state.user, table.state.assisted, table.state.tokens) == ("rater", True, 0)
    table.append(ev.DesktopReady(), ev.Rewound(method="setup", reapplied=0))
    assert table.move == moves.AwaitUser()
    table.command("message", "Not there.").settle()
    assert (table.state.results[0].text, table.state.messages) == ("phase 2", ("Not there.",))
    assert table.step(DONE).answer("accept").state.end.outcome == "passed"
    with pytest.raises(NoSuchStepError, match="no step 4"):
        branch(parent, 4)


def test_a_correction_gives_its_rater_the_desktop_and_waits_until_they_have_shown_something():
    table = branch(Table(make_plan()).step(CLICK).step(DONE), 1, correcting=True)
    table.append(ev.DesktopReady(), ev.Rewound(method="setup", reapplied=0))
    assert table.move == moves.Record([ev.ControlTaken(actor="rater:y")])
    assert table.settle().move == moves.Drive()
    assert table.command("hand_back").move == moves.AwaitUser()
    table.command("take_control").append(ev.RaterActed(action=SAVE))
    assert table.command("hand_back").settle().move == moves.Decide()
    assert table.state.correction is None
    rewound = branch(table.step(CLICK).step(DONE), 2)
    rewound.append(ev.DesktopReady(), ev.Rewound(method="setup", reapplied=2))
    assert rewound.move == moves.AwaitUser()


def test_the_way_back_repeats_only_what_reached_the_desktop():
    parent = Table(make_plan()).step(CLICK, Screenshot())
    parent.append(ev.Checkpointed(checkpoint="one"), ev.Checkpointed())
    parent.decide(Type(text="hello"), CLICK)
    parent.append(
        parent.move.intent, ev.ActionFinished(step=2, index=0, status="cut_short", typed=2)
    )
    parent.command("take_control").append(ev.RaterActed(action=SAVE))
    parent.command("hand_back").step(CLICK)
    assert routes(branch(parent, 3).events) == [
        Route("one", (Type(text="he"), SAVE)),
        Route("", (CLICK, Type(text="he"), SAVE)),
    ]


def test_the_parents_working_time_is_not_spent_twice():
    parent = Table(make_plan()).settle()
    parent.wait(60)
    parent.step(CLICK).step(DONE)
    assert (parent.state.working_seconds, branch(parent, 2).state.working_seconds) == (60, 0)
