import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.agents import registry
from evaluations.agents.base import AgentConfigError
from evaluations.agents.chat import qwen, uitars
from evaluations.agents.chat.dialect import InputState
from evaluations.protocol import events as ev
from evaluations.protocol import moves
from evaluations.protocol.calls import Usage
from tests.support.agents.fake_models import QWEN, quoted, qwen_call
from tests.support.agents.in_memory import TASK, Table
from tests.support.agents.open_model_replies import CLICK, DONE, VIEW
from vmcontrol.actions import Type, parse_action
from vmcontrol.errors import InvalidActionError

quick = settings(max_examples=100, derandomize=True, database=None, deadline=None)
texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=8)
PIECES = ["'", '"', "\\", "\n", ")", "', a='", "Action: wait()", "</tool_call>", "<tool_call>", "{"]
awkward = st.lists(st.sampled_from(PIECES) | texts, max_size=8).map("".join)


@pytest.mark.parametrize(
    ("spec", "point", "sent"),
    [
        ("qwen:Qwen3-VL-8B", (800, 500), (1920, 1088)),
        ("qwen:Qwen3.5-9B", (800, 500), (1920, 1088)),
        ("qwen:EvoCUA-8B", (800, 500), (1920, 1088)),
        ("uitars:UI-TARS-7B-DPO", (800, 500), (1932, 1092)),
        ("qwen:Qwen2.5-VL-7B", (1546, 546), (1932, 1092)),
        ("uitars:UI-TARS-1.5-7B", (1546, 546), (1932, 1092)),
    ],
)
def test_a_point_lands_where_the_model_meant(cast, spec, point, sent):
    model = cast(spec)
    tars = f"Action: click(point='<point>{point[0]} {point[1]}</point>')"
    model.fake.queue(tars if "tars" in spec else qwen_call(action="left_click", coordinate=point))
    table = Table(model.create(), size=(1920, 1080)).run(until=moves.Act)
    x, y = table.state.calls[0].action.coordinate
    assert max(abs(x - 1536), abs(y - 540)) <= 2
    assert [image.size for image in model.fake.images(model.fake.requests[0])] == [sent]


def test_a_version_is_never_guessed_and_a_server_must_be_named():
    url = "http://127.0.0.1:1/v1"
    with pytest.raises(AgentConfigError, match=r"version to one of 2\.5, 3, 3\.5, evocua"):
        registry.check_config(registry.parse_spec("qwen:my-model", url))
    for spec, version in [("qwen:m", "2.5"), ("qwen:m", "3"), ("uitars:m", "1.0")]:
        registry.check_config(registry.parse_spec(spec, url, [f"version={version}"]))
    with pytest.raises(AgentConfigError, match="Give the URL"):
        registry.check_config(registry.parse_spec(QWEN))


def test_a_server_that_wants_no_key_is_used_and_its_tokens_counted(cast):
    model = cast(QWEN)
    model.fake.api_key = model.variable = ""
    model.play(DONE)
    usage = Table(model.create()).run().state.usage
    assert "authorization" not in model.fake.headers[0]
    assert usage == Usage(input_tokens=70, cache_read_tokens=30, output_tokens=10)


def test_unreadable_replies_go_back_until_too_many_come_in_a_row(cast):
    model = cast(QWEN)
    cut = {"message": {"content": model.spell(**CLICK)}, "finish_reason": "length"}
    model.fake.queue("Hm.", "", model.spell(**CLICK), cut, "import os", "<tool_call>{\0\ud800")
    table = Table(model.create(parse_retries=2)).run()
    assert (table.state.work_end, table.state.steps, len(table.done)) == ("unparseable", 6, 1)
    assert "could not be read" in model.heard


def test_a_call_in_the_thinking_is_not_taken_and_one_that_the_server_parsed_is(cast):
    model = cast(QWEN)
    function = {"name": "computer_use", "arguments": json.dumps({"action": "type", "text": "x"})}
    content = f"Perhaps {qwen_call(**CLICK)}</think>Typing."
    model.fake.queue({"message": {"content": content, "tool_calls": [{"function": function}]}})
    model.play(DONE)
    table = Table(model.create()).run()
    assert table.done == [Type(text="x")]
    assert table.of(ev.StepTaken)[0].reasoning.startswith("Perhaps")


def test_the_pointer_and_held_keys_carry_over_between_steps(cast):
    model = cast("qwen:EvoCUA-8B", (1000, 1000))
    model.fake.queue(
        qwen_call(action="mouse_move", coordinate=[0, 0]),
        qwen_call(action="key_down", keys=["shift"]),
        qwen_call(action="left_click_drag", coordinate=[999, 999]),
        qwen_call(action="key_up", keys=["shift"]) + qwen_call(action="key", keys=["A"]),
    )
    model.play(DONE)
    _, _, drag, _, key = Table(model.create()).run().done
    assert (drag.start_coordinate, drag.coordinate, drag.text) == ((0, 0), (279, 167), "shift")
    assert key.text == "a"


def test_a_long_session_stays_small_and_keeps_the_users_words(cast):
    model = cast(QWEN)
    model.play({"action": "ask", "text": "Which?"}, *[CLICK] * 55, DONE)
    table = Table(model.create()).run()
    table.send("message", "The blue ones.")
    table.run()
    assert max(model.fake.sizes[50:]) < model.fake.sizes[48] + 100
    assert len(model.fake.images(model.fake.requests[-1])) == 4
    assert TASK in model.heard
    assert "The blue ones." in model.heard


def test_fewer_screenshots_are_sent_to_a_server_that_takes_fewer(cast):
    model = cast(QWEN)
    model.play(CLICK, CLICK, DONE)
    model.fake.most_images = 1
    table = Table(model.create()).run()
    assert table.state.claim == "done"
    model.fake.most_images = 0
    table.send("message", "More.")
    assert table.run().state.work_end == "context_full"


@pytest.mark.parametrize(
    ("read", "text", "expected"),
    [
        (qwen.read, qwen_call(action="scroll", pixels=-500), ("scroll", "down", 5)),
        (qwen.read, qwen_call(action="scroll", pixels=3), ("scroll", "up", 3)),
        (qwen.read, qwen_call(tags=True, action="hscroll", pixels=2), ("scroll", "right", 2)),
        (qwen.read, qwen_call(tags=True, action="type", text="007"), ("type", "007")),
        (qwen.read, qwen_call(tags=True, action="answer", text="42"), ("done", "42")),
        (uitars.read, "Action: type(content='it's (so)')", ("type", "it's (so)")),
        (uitars.read, "Action: hotkey(key='ctrl page down')", ("key", "ctrl+pagedown", 1)),
        (uitars.read, "Action: left_double(start_box='[0,0,10,20]')", ("double_click", (5, 10))),
        (uitars.read, "Action: click(start_box='(1000,1000)')", ("left_click", (999, 999))),
        (uitars.read, "Thought: Which?\nAction: call_user()", ("ask", "Which?")),
        (
            uitars.read,
            "Action: drag(start_point='<point>1 2</point>', end_point='<point>3 4</point>')",
            ("left_click_drag", (1, 2), (3, 4)),
        ),
    ],
)
def test_spellings(read, text, expected):
    (action,) = read(text, VIEW, InputState()).actions
    assert tuple(action.model_dump(exclude_none=True).values()) == expected


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (uitars.read, "Action: click(start_box=__import__('os').getpid())"),
        (uitars.read, "Action: click(start_box='(1+1,2)')"),
        (uitars.read, "Action: click(start_box='(1001,2)')"),
        (uitars.read, "Action: type(content='cut off"),
        (qwen.read, qwen_call(action="left_click", coordinate=[True, float("nan")])),
        (qwen.read, qwen_call(action="left_click_drag", coordinate=[1, 2])),
        (qwen.read, qwen_call(action="terminate", status="maybe")),
        (qwen.read, "<tool_call>" + "[" * 5000),
    ],
    ids=range(8),
)
def test_what_is_no_action_is_refused(read, text):
    with pytest.raises(InvalidActionError):
        read(text, VIEW, InputState())


@quick
@given(awkward)
def test_typed_text_survives_every_spelling(text):
    for read, reply in [
        (qwen.read, qwen_call(action="type", text=text)),
        (qwen.read, qwen_call(tags=True, action="type", text=text)),
        (uitars.read, f"Thought: Typing.\nAction: type(content={quoted(text)})"),
    ]:
        assert read(reply, VIEW, InputState()).actions == [Type(text=text)]


values = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 1200) | st.floats() | st.just(10**400) | texts,
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)
NAMES = ["left_click", "left_click_drag", "scroll", "key", "key_down", "type", "wait", "terminate"]
FIELDS = ["coordinate", "start_coordinate", "keys", "text", "pixels", "time", "status"]


@quick
@given(st.sampled_from(NAMES), st.dictionaries(st.sampled_from(FIELDS), values), awkward, st.data())
def test_any_reply_gives_actions_on_the_screen_or_an_error(name, fields, noise, data):
    for read, reply in [
        (qwen.read, qwen_call(action=name, **fields)),
        (qwen.read, qwen_call(tags=True, action=name, **fields)),
        (uitars.read, "Action: drag(start_box='(1,2)', end_box='(999,4)')"),
    ]:
        cut = data.draw(st.integers(0, len(reply)))
        for text in (reply, reply[:cut], reply[:cut] + noise + reply[cut:]):
            with suppress(InvalidActionError):
                for action in read(text, VIEW, InputState((1, 1))).actions:
                    if point := getattr(action, "coordinate", None):
                        assert parse_action(action.model_dump()) == action
                        assert max(point) < 1000


@pytest.mark.parametrize(("spec", "cost"), [("uitars:UI-TARS-1.5-7B", 2), (QWEN, 3)])
def test_under_the_benchmarks_rules_only_ui_tars_pays_once_for_a_reply(cast, spec, cost):
    model = cast(spec)
    once = model.spell("key", "ctrl+a")
    model.fake.queue(f"{once}\n{once.partition(chr(10))[2]}", model.spell("done", "Done."))
    state = Table(model.create(), rules="benchmark", rules_edition=2).run().state
    assert (state.actions, state.budget_used) == (2, cost)
