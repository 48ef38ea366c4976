import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.commands import CommandRefusedError
from evaluations.protocol.input_grouping import Gesture
from evaluations.protocol.marks import Mark
from evaluations.protocol.plan import AgentConfig
from evaluations.protocol.takeover import MOST_REPORTED_CHARACTERS
from tests.support.sessions.protocol import ASK, CLICK, DONE, FAIL, Table, make_plan
from vmcontrol.actions import Drag, Key, MouseButton, MouseMove, Screenshot, Scroll, Type

BACKSPACE = Key(text="backspace")
DOWN, UP = MouseButton(action="left_mouse_down"), MouseButton(action="left_mouse_up")


def drive(table, *actions):
    table.command("take_control")
    assert table.move == moves.Drive()
    table.append(*(ev.RaterActed(actor="rater:x", action=action) for action in actions))
    return table


def baseline(*triggers):
    plan = make_plan(*triggers).model_copy(update={"agent": AgentConfig(kind="human")})
    return Table(plan).settle()


def test_taking_over_drops_the_step_and_the_agent_is_told_what_was_done():
    table = drive(Table(make_plan()).decide(CLICK), Type(text="北京"), CLICK)
    table.command("hand_back", "Now save it.").settle()
    report, note = table.state.messages
    assert '"text": "北京"' in report
    assert "left_click" in report
    assert (note, table.statuses, table.move) == ("Now save it.", ["skipped"], moves.Decide())
    assert table.state.assisted


def test_the_agent_is_told_every_action_whole():
    done = [Type(text='a "long" line\n' * 1000), *(Key(text=f"F{n % 9 + 1}") for n in range(60))]
    (report,) = drive(Table(make_plan()).step(CLICK), *done).command("hand_back").state.messages
    told = [json.loads(line) for line in report.split("\n")[1:-1]]
    assert told == [each.model_dump() for each in done]


def reported(*done):
    (report,) = drive(Table(make_plan()).step(CLICK), *done).command("hand_back").state.messages
    opening, *lines, _ = report.split("\n")
    assert len("\n".join(lines)) <= MOST_REPORTED_CHARACTERS
    return opening, [json.loads(line) for line in lines]


def test_huge_pastes_are_reported_by_their_ends_and_crowd_no_action_out():
    paste = Type(text="Dear " + '"好"\n' * 4990 + "Yours")
    opening, told = reported(paste, Type(text="short"), paste, paste, Key(text="ctrl+s"))
    assert "a text of over 5,000 characters is given by its start and its end" in opening
    assert [each.get("text") for each in told] == [None, "short", None, None, "ctrl+s"]
    start, end = told[0]["text_start"], told[0]["text_end"]
    assert (start, end) == (paste.text[:2500], paste.text[-2500:])
    assert told[0]["omitted_characters"] == len(paste.text) - 5000
    assert "shortened" not in reported(Type(text="x" * 20_000))[0]


def test_of_very_many_actions_the_report_keeps_the_first_and_the_last():
    opening, told = reported(*(Type(text=str(number)) for number in range(2000)))
    (gap,) = (n for n, each in enumerate(told) if "omitted_actions" in each)
    omitted = told.pop(gap)["omitted_actions"]
    assert [int(each["text"]) for each in told] == [*range(gap), *range(gap + omitted, 2000)]
    assert f"{omitted:,} actions in the middle are left out" in opening


@pytest.mark.parametrize("news", [ASK, DONE, FAIL])
def test_a_message_does_not_answer_what_its_sender_has_not_seen(news):
    table = Table(make_plan()).step(ASK)
    seen = table.state.seq
    table.answer("message", "The red one.").step(news)
    with pytest.raises(CommandRefusedError, match="since you wrote this"):
        table.command("message", "yes, go ahead", seen_seq=seen)
    assert table.answer("message", "No.").last_said.text == "No."


def test_a_message_may_cross_the_agents_work_and_the_senders_own_interruption():
    table = Table(make_plan()).settle()
    seen = table.state.seq
    table.step(CLICK).command("interrupt").command("message", "Slowly.", seen_seq=seen)
    assert table.last_said.purpose == "interruption"


@pytest.mark.parametrize("in_a_gesture", [False, True])
def test_a_worker_lost_in_a_take_over_is_reported_and_an_open_gesture_is_help(in_a_gesture):
    table = drive(Table(make_plan()).step(CLICK))
    table.append(*[ev.ScreenObserved(image="before")] * in_a_gesture)
    table.append(*moves.recover(table.state))
    assert (len(table.of_kind("input_lost")), table.state.assisted) == (1, in_a_gesture)


def test_a_take_over_in_which_nothing_is_done_leaves_the_result_unaided():
    table = drive(Table(make_plan()).step(CLICK)).command("hand_back").settle()
    assert (table.state.assisted, table.state.messages, table.move) == (False, (), moves.Decide())


def test_finished_work_can_be_mended_and_then_accepted():
    table = drive(Table(make_plan()).step(DONE), CLICK)
    with pytest.raises(CommandRefusedError, match="Hand it back first"):
        table.command("accept")
    assert table.command("hand_back").answer("accept").state.end.outcome == "passed"


def test_the_note_answers_a_question_that_was_waiting():
    table = drive(Table(make_plan()).step(ASK), CLICK).command("hand_back", "That one.")
    assert table.state.results[0].text == "That one."


@pytest.mark.parametrize("plan", [{"rules": "benchmark"}, {"user": "script"}])
def test_only_a_rater_who_may_interrupt_can_take_over(plan):
    with pytest.raises(CommandRefusedError, match="cannot be taken over"):
        Table(make_plan(**plan)).settle().command("take_control")


def test_each_gesture_renews_the_raters_time():
    table = drive(Table(make_plan(reply_seconds=10)).settle())
    table.wait(9)
    table.append(ev.RaterActed(action=CLICK))
    table.wait(9)
    assert table.move == moves.Drive()
    table.wait(1)
    assert table.settle().state.end.end_reason == "rater_timeout"


def test_a_person_does_each_phase_of_a_baseline():
    table = baseline("agent_asks", 3)
    stale = table.state.seq
    assert (table.move, table.state.revealed) == (moves.Drive(), 1)
    table.answer("hand_back")
    assert (table.move, table.last_said.text) == (moves.Drive(), "phase 2")
    with pytest.raises(CommandRefusedError, match="Look again"):
        table.command("hand_back", seen_seq=stale)
    assert table.answer("hand_back").state.end.end_reason == "done"
    assert baseline().answer("give_up").state.claim == "fail"


def test_the_trace_tells_working_waiting_and_response_time_apart():
    table = Table(make_plan()).settle()
    table.wait(4)
    table.step(ASK).wait(60)
    table.command("message", "Red.", attended_seconds=7, sent_at=table.now)
    table.step(ASK).wait(2)
    table.command("message", "Blue.", attended_seconds=999, sent_at=table.now)
    drive(table.settle()).wait(20)
    state = table.command("hand_back", attended_seconds=20, sent_at=table.now).state
    assert (state.working_seconds, state.waiting_seconds, state.response_seconds) == (4, 82, 29)


def test_the_agent_hears_where_the_rater_points():
    mark = Mark(box=(1536, 540, 1536, 540), screen=(1920, 1080))
    table = Table(make_plan()).step(ASK).command("message", "This one.", mark=mark)
    assert "pixel (1536, 540), 80.0% across and 50.0% down" in table.state.results[0].text
    table.step(Screenshot())
    assert (table.state.marks, table.step(CLICK).state.marks) == ((mark,), ())
    with pytest.raises(ValidationError, match="off the screen"):
        Mark(box=(0, 0, 1920, 5), screen=(1920, 1080))


def joined(*inputs):
    gestures = []
    for action in inputs:
        if not (gestures and not gestures[-1].is_complete and gestures[-1].absorb(action)):
            gestures.append(Gesture(action, (10, 10)))
    return [gesture.event("rater:x") for gesture in gestures]


def scroll(notches, direction="down"):
    return Scroll(scroll_direction=direction, scroll_amount=notches)


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        (
            [*(Type(text=c) for c in "hix"), BACKSPACE, Type(text="\n"), Type(text="a")],
            [Type(text="hi\n"), Type(text="a")],
        ),
        ([Type(text="a"), BACKSPACE, BACKSPACE], [Type(text="a"), Key(text="backspace", repeat=2)]),
        (
            [scroll(1), scroll(2), scroll(1, "up"), CLICK, CLICK],
            [scroll(3), scroll(1, "up"), CLICK, CLICK],
        ),
        (
            [DOWN, MouseMove(coordinate=(50, 12)), MouseMove(coordinate=(90, 10)), UP],
            [Drag(start_coordinate=(10, 10), coordinate=(90, 10))],
        ),
    ],
)
def test_input_is_joined_into_an_agents_actions(inputs, expected):
    assert [(event.action, event.path) for event in joined(*inputs)] == [
        (each, ()) for each in expected
    ]


def test_a_drag_that_bends_keeps_its_path():
    (event,) = joined(DOWN, MouseMove(coordinate=(50, 80)), MouseMove(coordinate=(90, 10)), UP)
    assert event.path == ((50, 80),)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([Type(text="a"), Type(text="好b"), Type(text="\n"), BACKSPACE])))
def test_joined_typing_gives_the_same_text(inputs):
    def text_after(actions):
        text = ""
        for action in actions:
            text = text + action.text if isinstance(action, Type) else text[: -action.repeat]
        return text

    assert text_after(event.action for event in joined(*inputs)) == text_after(inputs)
