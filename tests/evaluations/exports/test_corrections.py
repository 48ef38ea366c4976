"""The pair that comes of "This step was wrong, let me show you"."""

import pytest

from tests.support.sessions.played import Stage, actions_in, click, rows_of
from tests.support.sessions.protocol import DONE
from vmcontrol.actions import Click, Key, MouseMove, Type, Wait

pytestmark = pytest.mark.django_db
SAVE = Key(text="ctrl+s")


def correct(step, gestures, *, specks=0, misses=False):
    parent = Stage().step(*step, misses=misses).command("stop").store()
    branch = parent.rewind(1, shade=0, specks=specks, correcting=True).settle()
    for action in gestures:
        branch.gesture(action)
    branch.command("hand_back")
    return branch.command("stop").store()


def told(messages):
    return [each.get("text") or each["coordinate"][0] for each in actions_in(messages)]


def typing(*texts):
    return [Type(text=text) for text in texts]


def test_the_chosen_side_is_as_long_as_the_step_that_it_replaces(export):
    correct([click(1)], [click(90), click(91)])
    correct([click(1), Wait(duration=1), *typing("no")], [click(1), *typing("y", "es"), SAVE])
    correct([click(1), SAVE], [click(1)])
    correct([DONE], [SAVE, click(90)])
    correct([click(1)], [click(9)], misses=True)
    pairs = rows_of(export("dpo"))
    assert [told(row["chosen"]) for row in pairs] == [[90], [1, "yes"], [1], ["ctrl+s"], [9]]
    assert {(row["rejection"], row["endorsement"], row["hinted"]) for row in pairs} == {
        ("rewound", "took", False)
    }


def test_a_correction_that_gives_no_pair_is_told_with_its_cause(export):
    correct([click(1)], [click(2), SAVE], misses=True)
    correct([click(1)], [click(30)])
    correct([MouseMove(coordinate=(1, 5)), Click(action="left_click")], [click(1)])
    correct(
        [*typing("a"), Key(text="Return"), Key(text="Down")],
        [*typing("a\n"), Key(text="arrowdown")],
    )
    correct([click(1)], [])
    correct([click(1)], [click(90)], specks=730)
    correct([click(1)], [click(91)], specks=700)
    out = export("dpo")
    [pair] = rows_of(out)
    assert (told(pair["chosen"]), round(pair["screen_drift"], 3)) == ([91], 0.049)
    card = (out / "README.md").read_text()
    for count, cause in ((4, "the same was"), (1, "the rater showed nothing"), (1, "the screen")):
        assert f"Left out {count}. A correction gave no pair: {cause}" in card
