"""The desktop gets what an open model meant, or the model gets an error."""

import pytest

from evaluations.agents.chat import qwen, uitars
from evaluations.agents.chat.dialect import InputState
from evaluations.protocol import events as ev
from tests.support.agents.fake_models import QWEN, qwen_call
from tests.support.agents.in_memory import Table
from tests.support.agents.open_model_replies import CLICK, DONE, VIEW
from vmcontrol.actions import Type
from vmcontrol.errors import InvalidActionError

AT = {"coordinate": [500, 500]}
CLICKED = ("left_click", (500, 500))
SQL = "update pets set name='Rex', kind='dog';"
CALL = qwen_call(action="left_click", **AT)
ARGUMENTS = {"action": "left_click", **AT}
BARE_CLICK = '<tool_call>{"name": "computer_use", "arguments": {"action": "left_click"}'


def meant(read, text):
    actions = read(text, VIEW, InputState((1, 1))).actions
    return [tuple(action.model_dump(exclude_none=True).values()) for action in actions]


@pytest.mark.parametrize("tags", [True, False])
@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"action": "left_click", "text": "ctrl", **AT}, (*CLICKED, "ctrl")),
        ({"action": "left_click", "text": "ctrl", "keys": ["alt"], **AT}, (*CLICKED, "ctrl+alt")),
        ({"action": "left_click", "text": "", "coordinate": "[500, 500]"}, CLICKED),
        ({"action": "double_click", "text": "ctrl+shift"}, ("double_click", "ctrl+shift")),
        ({"action": "scroll", "pixels": -1, "text": "ctrl"}, ("scroll", "down", 1, "ctrl")),
        ({"action": "hscroll", "pixels": "2", "text": "shift"}, ("scroll", "right", 2, "shift")),
        (
            {"action": "left_click_drag", "text": "alt", "duration": 1, **AT},
            ("left_click_drag", (1, 1), (500, 500), "alt"),
        ),
        ({"action": "key", "keys": '["ctrl", "s"]'}, ("key", "ctrl+s", 1)),
        ({"action": "key", "keys": "['ctrl', 's']"}, ("key", "ctrl+s", 1)),
        ({"action": "key", "keys": ["keys=['ctrl'", "'s']"]}, ("key", "ctrl+s", 1)),
        ({"action": "key", "keys": ["alt", 1]}, ("key", "alt+1", 1)),
        ({"action": "key", "keys": ["ctrl", "["]}, ("key", "ctrl+[", 1)),
        ({"action": "key", "text": "Return"}, ("key", "Return", 1)),
        ({"action": "key", "text": "Return", "keys": ["enter"]}, ("key", "enter", 1)),
        ({"action": "key", "keys": "['ctrl', '-']"}, ("key", "ctrl+-", 1)),
        ({"action": "key", "keys": "['ctrl', ',']"}, ("key", "ctrl+,", 1)),
        ({"action": "key", "keys": "[ctrl, s]"}, ("key", "ctrl+s", 1)),
        ({"action": "type", "text": 42}, ("type", "42")),
        ({"action": "wait", "duration": 9}, ("wait", 9)),
        ({"action": "terminate"}, ("done", "")),
        ({"action": "answer", "text": 0}, ("done", "0")),
    ],
)
def test_qwens_arguments_take_effect(tags, given, expected):
    assert meant(qwen.read, qwen_call(tags=tags, **given)) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        CALL.replace("<tool_call>", "Action: go.").removesuffix("</tool_call>"),
        qwen_call(tags=True, **ARGUMENTS).replace("</function>\n", ""),
        qwen_call(tags=True, **ARGUMENTS).removeprefix("<tool_call>"),
        '<tool_call>{"name": "computer_use", "arguments": '
        r'"{\"action\": \"left_click\", \"coordinate\": [500, 500]}"}',
    ],
)
def test_qwens_call_is_found_in_each_wrapping(text):
    assert meant(qwen.read, text) == [CLICKED]


@pytest.mark.parametrize(
    "text",
    [
        "Thought: b\nAction\uff1aclick(start_box='(500,500)')",
        "Thought: c\nAction: click(point='<point>500 500</point>)",
        "click(start_box='(500,500)')",
        "Thought: d\nclick(start_box='(500,500)')",
        "Action: click(start_box='(500,500)'",
        "Action: click(start_box=(500, 500))",
        'Action: click(start_box="<bbox>490 490 510 510</bbox>")',
        "**Action:** `click(start_box='[500,500]')`",
        "Action:\n```python\nclick(start_box='(500,500)')\n```",
    ],
)
def test_each_spelling_of_a_click_by_ui_tars_is_one(text):
    assert meant(uitars.read, text) == [CLICKED]


@pytest.mark.parametrize(
    "typed", [SQL, "f(a='1', content='2')", "print('a')\nprint('b')", "x', point='y", "'"]
)
def test_ui_tars_types_the_whole_text_though_its_quotes_are_not_escaped(typed):
    assert meant(uitars.read, f"Action: type(content='{typed}')") == [("type", typed)]
    assert meant(uitars.read, f"Action: finished(content='{typed}')") == [("done", typed)]


@pytest.mark.parametrize("tags", [True, False])
def test_qwens_calls_may_share_one_pair_of_tags(tags):
    calls = qwen_call(tags=tags, **ARGUMENTS) + qwen_call(tags=tags, action="type", text="a")
    assert meant(qwen.read, calls.replace("</tool_call><tool_call>", "")) == [
        CLICKED,
        ("type", "a"),
    ]


@pytest.mark.parametrize("between", [" ", "; ", ", ", ";\n"])
def test_ui_tars_does_not_type_its_next_call(between):
    text = f"Action: type(content='f('a'); wait()'){between}hotkey(key='scroll lock')"
    assert meant(uitars.read, text) == [("type", "f('a'); wait()"), ("key", "scrolllock", 1)]


def test_ui_tars_holds_a_modifier_and_presses_other_keys():
    calls = "press(key='ctrl')\n\nclick(start_box='(500,500)')\n\nrelease(key='control')"
    _, click, _, *keys = meant(uitars.read, f"{calls}\npress(key='enter')\nhotkey(hotkey='a b')")
    assert [click, *keys] == [(*CLICKED, "ctrl"), ("key", "enter", 1), ("key", "a+b", 1)]


@pytest.mark.parametrize(
    ("read", "text", "named"),
    [
        (qwen.read, qwen_call(action="left_click", button="right", **AT), "button"),
        (qwen.read, qwen_call(action="left_click", text="Save", **AT), "Save"),
        (qwen.read, qwen_call(action="left_click", text="Delete", **AT), "modifiers"),
        (qwen.read, qwen_call(tags=True, action="type", text="a", **AT), "coordinate"),
        (qwen.read, qwen_call(action="scroll", pixels=3, direction="down"), "direction"),
        (qwen.read, qwen_call(action="key", keys=["tab"], repeat=3), "repeat"),
        (qwen.read, qwen_call(action="mouse_move", keys=["ctrl"], **AT), "keys"),
        (
            qwen.read,
            qwen_call(action="key_down", keys=["ctrl"]) + qwen_call(action="type", text="a"),
            "Let go of ctrl",
        ),
        (qwen.read, qwen_call(action="key", keys=["enter"], text="a"), "different keys"),
        (qwen.read, qwen_call(action="wait", time=1, duration=9), "not both"),
        (qwen.read, f'{BARE_CLICK}, "coordinate": [1, 2]}}', "'coordinate' inside"),
        (qwen.read, f'{BARE_CLICK}}}, "coordinate": [1, 2]}}', "'coordinate' inside"),
        (
            uitars.read,
            "Action: type(content='a')\nThought: b\nAction: press(key='a')",
            "one thought",
        ),
        (uitars.read, "click(start_box='(1,2)', button='right')", "button"),
        (uitars.read, "click(start_box='(1,2)', point='(3,4)')", "once"),
        (uitars.read, "click(start_box='(500,50", "Write the call"),
        (uitars.read, "type(content='a', start_box='(1,2)')", "start_box"),
        (uitars.read, "scroll(direction='down', amount='20')", "amount"),
        (uitars.read, "wait(time='60')", "time"),
    ],
)
def test_an_argument_that_would_be_lost_is_an_error(read, text, named):
    with pytest.raises(InvalidActionError, match=named):
        meant(read, text)


@pytest.mark.parametrize(
    "message",
    [
        {"tool_calls": [{"function": {"name": "computer_use", "arguments": ARGUMENTS}}]},
        {"content": [{"type": "text", "text": CALL}]},
        {"content": "", "reasoning_content": f"Or {qwen_call(action='wait')}? No.\n{CALL}"},
    ],
)
def test_a_servers_quirk_is_not_the_models_failure(cast, message):
    model = cast(QWEN)
    lost = {"message": {"content": "Clicking."}, "finish_reason": "tool_calls"}
    model.fake.queue(lost, {"message": message, "finish_reason": "stop"})
    model.play(DONE)
    table = Table(model.create(parse_retries=0)).run()
    assert [action.coordinate for action in table.done] == [(140, 84)]


@pytest.mark.parametrize("token", ["<|im_end|>", "<|endoftext|>", "[EOS]"])
def test_the_token_that_ends_a_reply_is_no_part_of_it(cast, token):
    model = cast("uitars:UI-TARS-1.5-7B")
    model.fake.queue(f"Thought: a\nAction: type(content='{token}'){token}\n")
    model.play(DONE)
    assert Table(model.create(parse_retries=0)).run().done == [Type(text=token)]


@pytest.mark.parametrize(("tokens", "notices"), [(59, 1), (600, 0)])
def test_a_server_that_seems_to_shrink_the_image_is_pointed_out(cast, tokens, notices):
    model = cast("qwen:Qwen2.5-VL-7B")
    model.fake.recount = lambda usage: usage | {"prompt_tokens": tokens}
    model.play(CLICK, DONE)
    table = Table(model.create()).run()
    assert ["max_pixels" in notice for notice in table.notices] == [True] * notices
    assert len(table.of(ev.StepTaken)) == 2
