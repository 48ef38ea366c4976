"""A person's actions, written as each model would write them, and read again."""

from functools import cache

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from evaluations.agents import chat, registry
from evaluations.agents.chat.dialect import InputState
from evaluations.agents.claude import calls as claude_calls
from evaluations.agents.neutral import replies as neutral_replies
from evaluations.agents.openai import calls as openai_calls
from evaluations.agents.openai.client import fit
from evaluations.agents.openai.replies import Reply
from evaluations.protocol.branching import performable
from evaluations.protocol.calls import Ask, EndTurn
from evaluations.protocol.events import RaterActed, StepTaken
from evaluations.protocol.plan import AgentConfig
from tests.support.agents.fake_models import CLAUDE, OPEN_MODELS, OPENAI, QWEN
from vmcontrol.actions import Click, Drag, Key, Scroll, Type
from vmcontrol.keys import parse_chord
from vmcontrol.scaling import View

SIZE = (1920, 1080)
TARS, OLD_CLAUDE = "uitars:UI-TARS-1.5-7B", "anthropic:claude-haiku-4-5"
SPECS = [CLAUDE, OLD_CLAUDE, OPENAI, "neutral:tuned", *OPEN_MODELS]
POINTS = st.tuples(st.integers(0, SIZE[0] - 1), st.integers(0, SIZE[1] - 1))
CHORDS = ["Return", "ctrl+s", "ctrl+shift+t", "A", "ctrl++", "Page_Down", "alt+F4", "'", "ctrl+,"]
ACTIONS = st.one_of(
    st.builds(
        Click,
        action=st.sampled_from(["left_click", "right_click", "double_click"]),
        coordinate=POINTS,
        text=st.none(),
    ),
    st.builds(Drag, start_coordinate=POINTS, coordinate=POINTS, text=st.none()),
    st.builds(
        Scroll, scroll_amount=st.sampled_from([5, 10, 35]), coordinate=POINTS, text=st.none()
    ),
    st.builds(Key, text=st.sampled_from(CHORDS), repeat=st.integers(1, 3)),
    st.builds(Type, text=st.text("ab '\"\\\n\t(),=<>{}é会1", min_size=1)),
)


@cache
def _parts(spec):
    kind, _, model = spec.partition(":")
    config = AgentConfig(kind=kind, model=model, url="http://127.0.0.1:9/v1")
    view = [1456, 819] if spec == OLD_CLAUDE else [*SIZE]
    tool = "computer_20250124" if spec == OLD_CLAUDE else claude_calls.TOOLSET
    preamble = {"fields": {"tools": [{"type": tool}]}, "screen_size": [*SIZE], "view_size": view}
    return config, preamble


def spelled(spec, *actions):
    config, preamble = _parts(spec)
    steps = [StepTaken(number=1, record={"preamble": preamble})]
    return registry.spell(config, actions, steps, SIZE)


def read(spec, reply):
    config, preamble = _parts(spec)
    if config.kind == "anthropic":
        return [call.action for call in claude_calls.read_calls([reply], preamble)]
    if config.kind == "openai":
        response = Reply(id="", status="completed", **reply)
        return [call.action for call in openai_calls.read_calls(response, View(SIZE, fit(SIZE)))]
    if config.kind == "neutral":
        return [action for action, _ in neutral_replies.read(reply)]
    dialect = chat._dialect_of(config, None)
    return dialect.read(reply, dialect.view(SIZE, 2_200_000), InputState()).actions


@pytest.mark.parametrize("spec", SPECS)
@settings(max_examples=30, derandomize=True, deadline=None)
@given(action=ACTIONS)
@example(action=Click(action="left_click", coordinate=(1919, 1079)))
@example(action=Type(text="print('a')\n"))
def test_a_spelling_is_read_as_the_action_within_a_pixel(spec, action):
    *before, found = again = read(spec, spelled(spec, action))
    assert found.action == action.action
    for name in ("coordinate", "start_coordinate"):
        points = (getattr(each, name, ()) for each in (action, found))
        assert all(abs(one - other) <= 1 for one, other in zip(*points, strict=True))
    match action:
        case Key():
            assert {tuple(parse_chord(each.text)) for each in again} == {
                (*parse_chord(action.text),)
            }
            assert sum(each.repeat for each in again) == action.repeat
        case Scroll():
            assert {each.scroll_direction for each in again} == {action.scroll_direction}
            assert sum(each.scroll_amount for each in again) == action.scroll_amount
        case _:
            assert found.text == action.text
            assert [each.action for each in before] in ([], ["mouse_move"])


@pytest.mark.parametrize("spec", SPECS)
def test_speech_is_spelled_too(spec):
    for action in (Ask(text="Which?"), *(EndTurn(action=a, text="So.") for a in ("done", "fail"))):
        assert read(spec, spelled(spec, action)) == [action]


def test_a_spelling_holds_the_action_and_no_thought():
    click = Click(action="left_click", coordinate=(960, 540))
    assert spelled(TARS, click) == "Action: click(start_box='<|box_start|>(966,546)<|box_end|>')"
    assert spelled(QWEN, click) == (
        '<tool_call>\n{"name": "computer_use", "arguments": '
        '{"action": "left_click", "coordinate": [500, 500]}}\n</tool_call>'
    )


BENT = performable(
    RaterActed(action=Drag(start_coordinate=(1, 1), coordinate=(90, 90)), path=[(90, 1)])
)


@pytest.mark.parametrize(
    ("actions", "spellers"),
    [
        (BENT, [CLAUDE, OPENAI]),
        ([Click(action="triple_click", coordinate=(5, 5))], [CLAUDE, QWEN]),
        ([Click(action="left_click", coordinate=(5, 5), text="ctrl")], [CLAUDE, OPENAI, QWEN]),
        (
            [Scroll(scroll_direction="up", scroll_amount=7, coordinate=(5, 5))],
            [CLAUDE, OPENAI, QWEN],
        ),
        ([Type(text="a"), Key(text="Return")], [CLAUDE, OPENAI, QWEN, TARS]),
    ],
)
def test_what_a_model_cannot_write_has_no_spelling(actions, spellers):
    assert [spec for spec in (CLAUDE, OPENAI, QWEN, TARS) if spelled(spec, *actions)] == spellers
