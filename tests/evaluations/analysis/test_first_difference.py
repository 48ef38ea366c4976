import io

import pytest
from PIL import Image

from evaluations.analysis.compare.first_difference import first_difference
from evaluations.protocol import branching
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Ask, Call, Code, EndTurn, Invalid
from evaluations.protocol.plan import Origin
from evaluations.protocol.policy import Target
from evaluations.store.hashed_files import IMAGES
from tests.support.sessions.protocol import make_plan
from vmcontrol.actions import parse_action

DONE, FAIL = EndTurn(action="done", text="All done."), EndTurn(action="fail")


def do(action, **fields):
    return parse_action({"action": action, **fields})


def click(x, y, action="left_click", **fields):
    return do(action, coordinate=(x, y), **fields)


def move(x, y):
    return do("mouse_move", coordinate=(x, y))


def typed(text):
    return do("type", text=text)


def key(text, **fields):
    return do("key", text=text, **fields)


def scroll(amount, way="down", **fields):
    return do("scroll", scroll_direction=way, scroll_amount=amount, **fields)


def screen(name):
    return ev.ScreenObserved(image=f"{name * 64}.webp")


def said(purpose, text):
    return ev.UserSpoke(purpose=purpose, text=text, phase=1)


def trace(*items, end="accepted", size=None, imported=None, **plan):
    """An action is a step, and so is a list of them. An event stands for itself.

    In a tuple, an action has its status or its target, and a snippet its actions.
    """
    events = [ev.SessionStarted(plan=make_plan().model_copy(update=plan))]
    events += [*filter(None, [imported]), ev.DesktopReady(size=size), said("instruction", "Go.")]
    number = 0
    for item in items:
        if isinstance(item, ev.BaseEvent):
            events.append(item)
            continue
        number += 1
        batch = [each if isinstance(each, tuple) else (each,) for each in _listed(item)]
        calls = tuple(Call(id=f"{number}.{at}", action=each[0]) for at, each in enumerate(batch))
        events.append(ev.StepTaken(number=number, calls=calls, reasoning=f"Of {len(items)}."))
        for index, (action, *more) in enumerate(batch):
            events += _performed({"step": number, "index": index}, action, more)
    if end:
        events.append(ev.SessionEnded(outcome="failed", score=0, end_reason=end))
    return numbered(events)


def numbered(events):
    return [event.model_copy(update={"seq": seq}) for seq, event in enumerate(events, 1)]


def _listed(item):
    return item if isinstance(item, list) else [item]


def _performed(place, action, more):
    if isinstance(action, Ask):
        return [ev.QuestionAsked(text=action.text)]
    if isinstance(action, EndTurn):
        return [ev.TurnEnded(claim=action.action, text=action.text)]
    status = next((each for each in more if isinstance(each, str)), "ok")
    events = [
        ev.ActionScreened(**place, verdict="allow", target=each)
        for each in more
        if isinstance(each, Target)
    ]
    if status not in ("refused", "skipped"):
        events.append(ev.ActionStarted(**place))
    for part, each in enumerate(more if isinstance(action, Code) and status == "ok" else (), 1):
        events += [
            ev.SnippetAsked(**place, part=part, action=each),
            ev.ActionStarted(**place, part=part),
            ev.ActionFinished(**place, part=part, status="ok"),
        ]
    return [*events, ev.ActionFinished(**place, status=status, typed=2)]


def control(label, box=(0, 0, 200, 30)):
    return Target(label=label, box=box)


CTRL = [do("key_down", text="ctrl"), do("key_up", text="ctrl")]
BUTTON = [do("left_mouse_down"), do("left_mouse_up")]
DRAG = do("left_click_drag", start_coordinate=(10, 10), coordinate=(300, 10))
SAME = {
    "a few pixels": ([click(100, 100)], [click(110, 91)]),
    "batches": ([click(1, 1), typed("a"), key("F5")], [[click(1, 1), typed("a"), key("F5")]]),
    "looking and waiting": ([key("F5")], [do("screenshot"), do("wait", duration=2), key("F5")]),
    "text in pieces": ([typed("Hi there\n")], [key("shift+h"), typed("i there"), key("Return")]),
    "pasted text": ([typed("héllo")], [do("set_clipboard", text="héllo"), key("ctrl+v")]),
    "names of keys": ([key("ctrl+shift+t")], [key("Shift+Control_L+T")]),
    "keys one by one": ([key("ctrl+s")], [CTRL[0], key("s"), CTRL[1]]),
    "a modifier alone": ([key("ctrl")], CTRL),
    "a held click": ([click(5, 5, text="ctrl")], [CTRL[0], click(5, 5), CTRL[1]]),
    "repeated keys": ([key("Down", repeat=3)], [key("down"), key("Down", repeat=2)]),
    "moving first": ([click(50, 50)], [move(900, 9), move(50, 50), do("left_click")]),
    "down and up": ([click(50, 50)], [move(50, 50), *BUTTON]),
    "a drag in parts": ([DRAG], [move(10, 10), BUTTON[0], move(99, 9), move(300, 10), BUTTON[1]]),
    "notches": ([scroll(5, coordinate=(500, 500))], [scroll(2, coordinate=(600, 450)), scroll(3)]),
    "an idle hover": ([key("F5")], [screen("1"), move(9, 9), screen("1"), key("F5")]),
    "a plain snippet": (
        [click(7, 7), typed("x")],
        [(Code(source="pyautogui.click(7, 7); pyautogui.write('x')"), click(7, 7), typed("x"))],
    ),
    "a program's layout": (
        [Code(source="import os\nos.remove('a')")],
        [Code(source='import os  # Tidy.\n\nos.remove( "a" )')],
    ),
    "one control": ([(click(5, 5), control("Save"))], [(click(190, 25), control("Save"))]),
    "one effect": (
        [screen("1"), click(5, 5), screen("2")],
        [screen("1"), click(190, 5), screen("2")],
    ),
    "words": ([Ask(text="Which?"), said("answer", "B")], [Ask(text="What?"), said("answer", "B")]),
    "what never ran": ([key("F5")], [[key("F5"), (key("F6"), "skipped")]]),
    "what was cut short": ([typed("he")], [(typed("hello"), "cut_short")]),
}


@pytest.mark.parametrize(("one", "other"), SAME.values(), ids=SAME)
def test_what_means_the_same_is_no_difference(one, other):
    for first, second in ((one, other), (other, one)):
        found = first_difference(trace(*first, key("F1")), trace(*second, key("F2")))
        assert (found.a.words, found.b.words) == ("A presses F1.", "B presses F2.")


CANVAS = control("Canvas", (0, 0, 900, 900))
DIFFERENT = [
    ([click(100, 100)], [click(100, 111)], "clicks at 100, 100", " clicks at 100, 111"),
    ([click(1, 1)], [click(1, 1, "double_click")], "clicks at 1, 1", " double-clicks at 1, 1"),
    ([click(1, 1)], [click(1, 1, text="shift")], "clicks at 1, 1", " clicks at 1, 1 with Shift"),
    (
        [(click(5, 28), control("Save"))],
        [(click(5, 32), control("Delete", (0, 30, 200, 60)))],
        "clicks “Save” at 5, 28",
        " clicks “Delete” at 5, 32",
    ),
    (
        [(click(5, 5), CANVAS)],
        [(click(500, 5), CANVAS)],
        "clicks “Canvas” at 5, 5",
        " clicks “Canvas” at 500, 5",
    ),
    (
        [screen("1"), click(5, 5), screen("1")],
        [screen("1"), click(190, 5), screen("1")],
        "clicks at 5, 5",
        " clicks at 190, 5",
    ),
    ([typed("a.txt\n")], [typed("a."), typed("md")], "types “a.txt↵”", " types “a.md”"),
    (
        [typed("x" * 500 + "a")],
        [typed("x" * 500 + "b")],
        f"types “…{'x' * 30}a”",
        f" types “…{'x' * 30}b”",
    ),
    ([key("Return")], [key("ctrl+s")], "presses Enter", " presses Ctrl+S"),
    ([scroll(3)], [scroll(3, "up")], "scrolls down by 3", " scrolls up by 3"),
    ([scroll(5)], [scroll(3), DONE], "scrolls down by 5", " says that it is done"),
    (
        [DRAG],
        [move(10, 10), key("F5")],
        "drags from 10, 10 to 300, 10",
        " moves the pointer to 10, 10",
    ),
    ([Ask(text="Which?")], [FAIL], "asks “Which?”", " gives up"),
    ([key("F5")], [(key("F5"), "refused")], "presses F5", " presses F5, which is refused"),
    (
        [key("no such")],
        [Invalid(error="?")],
        "presses No such",
        " gives an action that is not valid",
    ),
    (
        [Code(source="open('a')")],
        [Invalid(error="?", source="open('b')")],
        "runs “open('a')”",
        " runs “open('b')”",
    ),
    (
        [key("ctrl+v")],
        [do("set_clipboard", text="x"), key("ctrl+c"), key("ctrl+v")],
        "presses Ctrl+V",
        " copies “x”",
    ),
    ([DONE], [said("interruption", "No")], "says that it is done", "’s user interrupts with “No”"),
]


@pytest.mark.parametrize(("one", "other", "first", "second"), DIFFERENT)
def test_a_difference_is_put_in_words(one, other, first, second):
    found = first_difference(trace(*one), trace(*other))
    assert (found.kind, found.a.words, found.b.words) == ("differ", f"A {first}.", f"B{second}.")


def test_it_points_at_the_very_action_and_pairs_those_before():
    one = trace([click(1, 1), typed("report"), typed(".txt")])
    other = trace(do("screenshot"), click(2, 2), typed("report.md"))
    found = first_difference(one, other)
    first, second = ([e.seq for e in each if e.kind == "action_started"] for each in (one, other))
    assert (found.a.seq, found.b.seq) == (first[2], second[2])
    assert found.summary == "They first differ at step 1 of A and step 3 of B."
    assert found.matched[1:] == [
        (first[0], second[1]),
        (first[1], second[2]),
        (first[2], second[2]),
    ]
    assert first_difference(one, trace(DONE)).summary == "They differ from the first action."


def test_two_clicks_have_one_effect_whatever_the_clock_shows():
    def shown(menu_at, clock):
        image, file = Image.new("RGB", (640, 360), "white"), io.BytesIO()
        image.paste("grey", (menu_at, 60, menu_at + 80, 200))
        image.paste(clock, (600, 4, 630, 12))
        image.save(file, "PNG")
        return ev.ScreenObserved(image=IMAGES.put(file.getvalue(), "png"))

    one = trace(shown(0, "red"), click(5, 5), shown(100, "red"))
    others = (trace(shown(0, "blue"), click(90, 5), shown(at, "blue")) for at in (100, 200))
    assert [first_difference(one, other).kind for other in others] == ["same", "differ"]


def test_sessions_that_never_differ():
    found = first_difference(trace(click(1, 1), DONE), trace([click(3, 3), EndTurn(action="done")]))
    assert (found.kind, found.a.seq, found.b.seq, found.remarks) == ("same", None, None, [])


@pytest.mark.parametrize(
    ("end", "words"),
    [
        ("step_limit", "B ends here. The step limit was reached."),
        (None, "B is still running, and has got no further."),
    ],
)
def test_one_stops_where_the_other_goes_on(end, words):
    found = first_difference(trace(click(1, 1), key("ctrl+s")), trace(click(1, 1), end=end))
    assert (found.kind, found.a.step, found.b.seq, found.b.words) == ("prefix", 2, None, words)


def test_imported_sessions_are_compared_by_what_they_recorded():
    folder, row = ev.Imported(source="folder"), ev.Imported(source="table")
    ours = trace(screen("1"), click(1, 1), screen("2"), DONE)
    found = first_difference(ours, trace(click(1, 1), FAIL, imported=folder))
    assert (found.b.words, found.remarks) == ("B gives up.", ["B was imported without screens."])
    found = first_difference(ours, trace(imported=row))
    assert (found.kind, found.b.words) == ("unrecorded", "B was imported without its actions.")


def test_a_branch_differs_from_its_parent_where_it_leaves_it():
    parent = trace(click(1, 1), click(50, 50), DONE)
    copied = branching.inherit(parent, Origin(session="p", step=2), "rater:r", correcting=True)
    shown = [ev.ControlTaken(), ev.RaterActed(action=click(90, 90))]
    found = first_difference(parent, numbered([*copied, *shown]))
    assert (found.a.step, found.b.words) == (2, "B’s rater clicks at 90, 90.")
    assert found.remarks == ["B is a branch: before step 2 it is a copy of its parent."]


def test_what_else_sets_them_apart_is_remarked():
    one = trace(click(960, 540), Ask(text="?"), said("answer", "Red"), size=(1920, 1080))
    other = trace(
        click(640, 360), Ask(text="?"), said("answer", "Blue"), size=(1280, 720), task="z"
    )
    found = first_difference(one, other)
    assert found.kind == "same"
    assert found.remarks == [
        "These are sessions of different tasks.",
        "Their screens differ in size.",
        "Their users’ words differed earlier, after step 2 of A.",
    ]
