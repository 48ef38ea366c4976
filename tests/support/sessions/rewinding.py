"""A rater who takes over, and goes back."""

from evaluations.sessions import takeover_input
from tests.support.installation import wait_for
from tests.support.tasks import NOTE, OPEN_NOTE, output_is, task

SAVE = {"action": "key", "text": "ctrl+s"}


def typing(text):
    return {"action": "type", "text": text}


def note_is(text, **fields):
    return task(config=OPEN_NOTE, evaluator=output_is(f"cat {NOTE}", text), **fields)


def drive(live, *inputs):
    wait_for(lambda: live.row.driving_since, "the take-over")
    takeover_input.send_input(live.row, live.session.rater, list(inputs))


def mend_in_a_branch(start, branch, words, on="sandbox"):
    """The parent goes wrong at its last word, in an editor that has saved nothing."""
    script = [*map(typing, words), typing("wrong"), {"action": "ask", "text": "So?"}, SAVE]
    parent = start(script, note_is("".join(words) + "right 好"), on=on)
    wait_for(lambda: parent.events("question"), "the question", 900)
    before = parent.events()
    child = branch(parent, len(words) + 1)
    (rewound,) = wait_for(lambda: child.events("rewound"), "the rewinding", 900)
    child.send("take_control")
    drive(child, *map(typing, "right 好"), SAVE)
    child.send("hand_back")
    child.until("control_returned")
    gestures = child.events("rater_acted")
    assert [each.action.text for each in gestures] == ["right 好", "ctrl+s"]
    assert {child.events()[each.seq - 2].kind for each in gestures} == {"screen_observed"}
    assert parent.events() == before
    return child, rewound
