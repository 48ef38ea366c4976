"""What a class returns, as a step that the protocol accepts."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskcraft.serving.class_reply import BARE_QUESTION, MalformedReturnError, step_of
from deskcraft.serving.hidden_keys import HiddenKeys
from evaluations.agents.remote.wire import parse_step

CLICK = "pyautogui.click(1, 2)"


def step(reply, actions, info=None):
    made = step_of({"reply": reply, "actions": actions, "info": info})
    return parse_step(json.dumps({"observation": 1, **made}).encode())


@pytest.mark.parametrize(
    ("reply", "actions", "expected"),
    [
        ("", [CLICK, "WAIT", "DONE", CLICK], [CLICK, "wait", "done"]),
        ("", [" call_user", CLICK], [CLICK, "ask"]),
        ("", [], ["screenshot"]),
        (None, ["", "FAIL"], ["fail"]),
        ("", [{"action_type": "tool_use", "command": CLICK}, {"action": "DONE"}], [CLICK, "done"]),
        ("", [{"action_type": "FAIL", "raw_response": "x"}], ["fail"]),
        ({"response": "All set.", "state_correct": False}, [], ["done"]),
        ({"response": "[INFEASIBLE]", "state_correct": False}, [CLICK, CLICK], [CLICK, "fail"]),
        ("", [CLICK] * 51 + ["DONE"], ["\n".join([CLICK] * 51), "done"]),
        (
            "",
            [
                {"action_type": "CLICK", "parameters": {"x": 1, "y": 2, "num_clicks": 2}},
                {"action_type": "TYPING", "text": "it's"},
                {"action_type": "HOTKEY", "keys": ["ctrl", "s"]},
                {"action_type": "SCROLL", "dy": -3},
            ],
            [
                "pyautogui.click(x=1, y=2, clicks=2)",
                'pyautogui.typewrite("it\'s")',
                "pyautogui.hotkey('ctrl', 's')",
                "pyautogui.vscroll(-3)",
            ],
        ),
    ],
)
def test_actions_mean_what_they_mean_in_osworld(reply, actions, expected):
    taken = step(reply, actions).actions
    assert [getattr(each, "source", each.action) for each in taken] == expected


@pytest.mark.parametrize(
    "reply",
    [
        "[CALL_USER] Which “day”, Li's?",
        '<tool_call>{"arguments": {"question": "Which \\u201cday”, Li\'s?"}}</tool_call>',
        "Thought: Ask.\nAction: call_user(content='Which “day”, Li\\'s?')",
        "<function=use>\n<parameter=question>\nWhich “day”, Li's?\n</parameter></function>",
        "Thought: Which “day”, Li's?\nAction: call_user()",
    ],
)
def test_the_question_is_found_in_each_grammar(reply):
    assert step(reply, ["CALL_USER"]).actions[0].text == "Which “day”, Li's?"


def test_a_call_with_no_words_still_asks_something():
    assert step("[CALL_USER]", ["CALL_USER"]).actions[0].text == BARE_QUESTION


@pytest.mark.parametrize(
    "reply",
    [
        "Open the menu (top left).",
        'Action: Open the menu (top left).\n<tool_call>\n{"name": "computer_use"}\n</tool_call>',
        "Thought: Open the menu (top left).\nAction: click(start_box='<|box_start|>(1,2)')",
        "<action>\nOpen the menu (top left).\n</action>\n<tool_call>{}</tool_call>",
        "◁think▷Hm◁/think▷## Action:\nOpen the menu (top left).\n## Code:\n```python\nx()\n```",
    ],
)
def test_a_rater_reads_the_same_words_whatever_the_grammar(reply):
    taken = step(reply, [CLICK])
    assert (taken.message, taken.raw_reply or taken.message) == ("Open the menu (top left).", reply)
    assert taken.reasoning == ("Hm" if "think" in reply else "")


def test_usage_counts_only_if_it_was_really_reported():
    counted = step({"model_usage": {"prompt_tokens": 9, "completion_tokens": 2}}, [CLICK])
    assert (counted.usage.input_tokens, counted.usage.output_tokens) == (9, 2)
    assert step("", [CLICK], {"usage": {"input_tokens": 1, "output_tokens": 0}}).usage.tokens == 1
    assert not step({"model_usage": {"prompt_tokens": 0, "completion_tokens": 0}}, [CLICK]).usage


def test_keys_are_hidden_and_ordinary_words_are_not():
    options = {
        "engine": {"api_key": "in-an-option"},
        "password": "password",
        "max_tokens": "40000000",
    }
    keys = HiddenKeys({"A_API_KEY": "EMPTY", "DB_PASSWORD": "long-enough\n"}, options)
    text = "EMPTY password 40000000 in-an-option 'long-enough\\n' http://me:pw@host/?key=abcdefgh"
    assert (
        keys.hide(text) == "EMPTY password 40000000 [key] '[key]\\n' http://[key]@host/?key=[key]"
    )


_PIECES = ["DONE", "WAIT", "CALL_USER", "[CALL_USER]", "```", "call_user('", "\\", "')", "\ud800"]
_TEXT = st.lists(st.sampled_from(_PIECES) | st.text(max_size=3), max_size=4).map("".join)
_NAMES = st.sampled_from(["action_type", "action", "parameters", "keys", "response", "usage", "x"])
_VALUES = st.recursive(
    st.none() | st.integers() | _TEXT | st.sampled_from(["CLICK", "HOTKEY", "SCROLL"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_NAMES, inner, max_size=3),
    max_leaves=4,
)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(_VALUES, st.lists(_TEXT | st.dictionaries(_NAMES, _VALUES), max_size=3), _VALUES)
def test_any_return_is_a_valid_step_or_a_named_error(reply, actions, info):
    with suppress(MalformedReturnError):
        assert step(reply, actions, info).actions


def test_an_end_that_a_class_only_says_is_not_one_of_its_actions():
    assert step({"response": "[INFEASIBLE]", "state_correct": False}, [CLICK]).uncounted == (1,)
    assert step("", [CLICK, "FAIL"]).uncounted == ()
