"""Input that does not go as it was meant to, on real desktops."""

import time

import pytest

from evaluations.catalog import solutions
from evaluations.protocol.fold import CALLED_OFF, fold
from evaluations.protocol.plan import AgentConfig
from evaluations.runner.takeover import LOST_ON_THE_WAY
from evaluations.sessions import takeover_input
from evaluations.store import pubsub
from tests.support.installation import wait_for
from tests.support.sessions.live import session_worker
from tests.support.sessions.rewinding import SAVE, drive, note_is, typing
from tests.support.tasks import CLICK_DELETE, OPEN_FORM, output_is, task

pytestmark = [pytest.mark.usefixtures("site"), pytest.mark.slow]


def test_input_that_is_refused_or_lost_is_reported_and_not_recorded(start):
    live = start(AgentConfig(kind="human"), note_is("one two"))
    drive(live, typing("one"), typing("bell\x07"), {"action": "key", "text": "nokey"})
    for after, inputs in [(0, [typing(" two")]), (1, []), (3, [SAVE])]:
        takeover_input.send_input(
            live.row, live.session.rater, inputs, {"sender": "a", "after": after}
        )
    live.send("hand_back")
    assert live.end().outcome == "passed"
    assert [each.action.text for each in live.events("rater_acted")] == ["one", " two", "ctrl+s"]
    text, key, gap = (each.reason for each in live.events("input_lost"))
    assert ("U+0007" in text, "nokey" in key, gap) == (True, True, LOST_ON_THE_WAY)


def test_input_that_waits_with_a_hand_back_for_a_new_worker_is_performed_first(site, start):
    live = start(AgentConfig(kind="human"), note_is("late"))
    live.until("control_taken")
    worker, children = session_worker(site)
    for process in [*children, worker]:
        process.kill()
    # Until Redis sees it gone, the dead worker could still be handed an input.
    wait_for(lambda: all(c["cmd"] != "blpop" for c in pubsub.client().client_list()), "it to go")
    drive(live, typing("late"), SAVE)
    live.send("hand_back")
    assert live.end().outcome == "passed"
    assert [each.may_have_run for each in live.events("input_lost")] == [False]


def test_input_from_another_tab_during_a_hand_back_is_reported(start):
    live = start([{"action": "ask", "text": "So?"}], note_is("first"), pause=3)
    live.until("question")
    live.send("take_control")
    drive(live, typing("first"))
    live.send("hand_back")
    told = []
    # Some of it comes while the desktop settles, after the worker's last look at the queue.
    while (row := live.row).driving_since:
        try:
            takeover_input.send_input(row, row.rater, [typing("x")])
        except takeover_input.InputRefusedError as refusal:
            told.append(str(refusal))
        time.sleep(0.4)
    wait_for(lambda: told or live.events("input_lost"), "the notice")
    assert {*told, *(each.reason for each in live.events("input_lost"))} == {
        takeover_input.TOO_LATE
    }


def test_a_drag_is_called_off_by_a_new_worker_and_in_a_branch_and_a_solution(site, start, branch):
    field = {"action": "mouse_move", "coordinate": [500, 200]}
    over, up = CLICK_DELETE | {"action": "mouse_move"}, {"action": "left_mouse_up"}
    script = [field, {"action": "left_mouse_down"}, over, up, {"action": "ask", "text": "So?"}]
    policy = {"approval": "matching", "rules": {"labels": ["Delete"]}}
    live = start(script, task(config=OPEN_FORM), policy=policy)
    asked = wait_for(lambda: live.state.hold, "an approval")
    worker, children = session_worker(site)
    for process in [*children, worker]:
        process.kill()
    live.send("refuse", seen_seq=asked.seq)
    live.until("question")
    assert [each.coordinate for each in live.events("button_released")] == [(500, 200)]

    child = branch(live, 5)
    (rewound,) = wait_for(lambda: child.events("rewound"), "the rewinding")
    assert (rewound.reapplied, len(child.events("button_released"))) == (5, 1)
    assert solutions.trace_script(live.events())[:5] == [*script[:3], field, up]


def test_a_refused_release_lets_the_button_go_without_clicking(start):
    over, up = CLICK_DELETE | {"action": "mouse_move"}, {"action": "left_mouse_up"}
    script = [over, {"action": "left_mouse_down"}, up, over, up]
    unclicked = task(config=OPEN_FORM, evaluator=output_is("cat deleted || printf none", "none"))
    live = start(
        script, unclicked, policy={"approval": "matching", "rules": {"labels": ["Delete"]}}
    )
    # A button that was still down would be clicked by the second release.
    for number, answer in enumerate(["approve", "refuse", "approve"]):
        live.send(answer, seen_seq=wait_for(lambda: live.state.hold, "an approval").seq)
        live.until("approval_answered", number + 1)
    live.until("turn_ended")
    live.send("accept")
    assert live.end().outcome == "passed"
    (released,) = live.events("button_released")
    assert CALLED_OFF in fold(live.events()[: released.seq]).results[0].text
