"""Taking over and rewinding, on real desktops."""

import pytest

from evaluations.catalog.solutions import session_script
from evaluations.protocol.plan import AgentConfig
from evaluations.sessions.lease import Lease
from tests.support.installation import wait_for
from tests.support.sessions.rewinding import SAVE, drive, mend_in_a_branch, note_is, typing
from tests.support.tasks import CLICK_DELETE, NOTE, OPEN_FORM, OPEN_NOTE, output_is, task

pytestmark = pytest.mark.usefixtures("site")


def test_a_branch_is_set_up_again_and_the_rater_shows_the_way(start, branch):
    child, rewound = mend_in_a_branch(start, branch, ["one ", "two "])
    assert (rewound.method, rewound.reapplied, rewound.differs) == ("setup", 2, None)
    assert child.row.assisted


@pytest.mark.slow
def test_a_screen_that_differs_from_the_record_is_reported(start, branch):
    chance = {"command": f"date +%N%N%N > {NOTE}", "shell": True}
    config = [{"type": "execute", "parameters": chance}, *OPEN_NOTE]
    parent = start([], task(config=config))
    parent.until("turn_ended")
    rewound = branch(parent, 1).until("rewound")
    assert rewound.differs
    assert 0 < rewound.share < 0.01


@pytest.mark.slow
def test_a_rewind_with_a_network_that_loses_its_worker_does_not_start_over(start, branch):
    script = [typing("sent"), {"action": "wait", "duration": 8}, {"action": "ask", "text": "So?"}]
    parent = start(script, task(config=OPEN_NOTE), policy={"network": "allowlist"})
    parent.until("question")
    child = branch(parent, 3, may_repeat=True)
    wait_for(lambda: child.row.reapplying, "the first repeated action")
    Lease.claim(child.id, by_force=True).expire()
    assert child.end().end_reason == "rewind_cut_short"
    assert not child.events("rewound")


def test_a_whole_task_by_hand_is_a_baseline_and_can_be_a_solution(start):
    live = start(AgentConfig(kind="human"), note_is("by hand"))
    drive(live, *map(typing, "by handy"), {"action": "key", "text": "backspace"}, SAVE)
    live.send("hand_back")
    assert live.end().outcome == "passed"
    assert session_script(live.row)[:2] == [typing("by hand"), {**SAVE, "repeat": 1}]


@pytest.mark.slow
def test_a_button_that_is_down_at_the_hand_back_is_released(start):
    clicked = task(config=OPEN_FORM, evaluator=output_is("cat deleted", "x"))
    live = start(AgentConfig(kind="human"), clicked)
    drive(live, CLICK_DELETE | {"action": "mouse_move"}, {"action": "left_mouse_down"})
    live.send("hand_back")
    assert live.end().outcome == "passed"
