import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.imports.recorded_actions import actions_of
from evaluations.protocol.calls import Invalid
from vmcontrol.actions import parse_action


def at(action, x, y, **fields):
    return {"action": action, "coordinate": [x, y], **fields}


def key(chord, **fields):
    return {"action": "key", "text": chord, **fields}


def typed(text):
    return {"action": "type", "text": text}


@pytest.mark.parametrize(
    ("recorded", "meant"),
    [
        ("import pyautogui\npyautogui.click(x=10.4, y=20)", [at("left_click", 10, 20)]),
        ("pyautogui.click(1, 2, button='right')", [at("right_click", 1, 2)]),
        ("pyautogui.click(1, 2, clicks=2); time.sleep(1)", [at("double_click", 1, 2)]),
        ("pyautogui.moveTo(1, 2); pyautogui.click()", [at("left_click", 1, 2)]),
        (
            "pyautogui.keyDown('shift'); pyautogui.click(1, 2); pyautogui.keyUp('shift')",
            [at("left_click", 1, 2, text="shift")],
        ),
        (
            "pyautogui.moveTo(1, 2)\npyautogui.dragTo(3, 4, duration=0.5)",
            [at("left_click_drag", 3, 4, start_coordinate=[1, 2])],
        ),
        (
            "pyautogui.scroll(-3, 1, 2)",
            [at("scroll", 1, 2, scroll_direction="down", scroll_amount=3)],
        ),
        ("pyautogui.hotkey('ctrl', 's')", [key("ctrl+s")]),
        ("pyautogui.press('Tab', presses=3)", [key("tab", repeat=3)]),
        ("pyautogui.write('a b'); pyautogui.press('enter')", [typed("a b"), key("enter")]),
        ("pyautogui.press('h')\npyautogui.press('i')\npyautogui.press('space')", [typed("hi ")]),
        ("pyperclip.copy('你好'); pyautogui.hotkey('ctrl', 'v')", [typed("你好")]),
        ("pyautogui.position()", [{"action": "cursor_position"}]),
        ("time.sleep(2)", [{"action": "wait", "duration": 2}]),
        ({"action_type": "CLICK", "parameters": {"x": 1, "y": 2}}, [at("left_click", 1, 2)]),
        ({"action_type": "HOTKEY", "keys": ["alt", "f4"]}, [key("alt+f4")]),
        ({"action_type": "tool_use", "command": "pyautogui.press('esc')\n"}, [key("esc")]),
        ({"action_space": "pyautogui", "action": "pyautogui.write('a')"}, [typed("a")]),
    ],
)
def test_a_recorded_action_becomes_ours(recorded, meant):
    assert actions_of(recorded) == [parse_action(each) for each in meant]


@pytest.mark.parametrize(
    ("recorded", "meant"),
    [("DONE", "done"), ({"action_type": "FAIL"}, "fail"), ("WAIT", "wait"), ("CALL_USER", "ask")],
)
def test_signals(recorded, meant):
    assert [each.action for each in actions_of(recorded)] == [meant]


@pytest.mark.parametrize(
    "source",
    [
        "pyautogui.click(0.5, 0.25)",
        "pyautogui.click(1, 2); pyautogui.moveRel(5, 5)",
        "for _ in range(3): pyautogui.press('a')",
        "pyautogui.keyDown('ctrl')",
        "pyautogui.click(1e999, 2)",
        "pyautogui.click(",
        "(" * 5000,
    ],
    ids=range(7),
)
def test_what_is_not_wholly_understood_is_kept_as_it_was(source):
    (action,) = actions_of(source)
    assert (type(action), action.source) == (Invalid, source)


def test_nothing_is_run(tmp_path):
    touch = f"open({str(tmp_path / 'made')!r}, 'w')"
    for recorded in (
        touch,
        f"pyautogui.write({touch})",
        f"x = {touch}\npyautogui.click(1, 2)",
        {"action_type": "CLICK", f"x={touch}, y": 1},
    ):
        assert [type(each) for each in actions_of(recorded)] == [Invalid]
    assert list(tmp_path.iterdir()) == []


_FUNCTIONS = "click moveTo dragTo scroll write press hotkey keyDown keyUp sleep mouseDown".split()  # noqa: SIM905
_VALUES = st.sampled_from([0, 3, -2.5, "a", "ctrl", "", None, True, [], ["a", 1], (1, 2), {}, b"x"])
_CALLS = st.builds(
    lambda name, values: f"pyautogui.{name}({', '.join(map(repr, values))})",
    st.sampled_from(_FUNCTIONS),
    st.lists(_VALUES, max_size=3),
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(_CALLS, min_size=1, max_size=3).map("\n".join))
def test_any_calls_give_actions_or_their_source(source):
    actions = actions_of(source)
    assert actions
    assert [each.source for each in actions if isinstance(each, Invalid)] in ([], [source])
