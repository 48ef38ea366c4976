import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evaluations.agents.claude.calls import read_calls
from evaluations.agents.claude.session_start import make_preamble
from evaluations.agents.claude.settings import read_settings
from evaluations.protocol.calls import Call, Invalid
from evaluations.protocol.plan import AgentConfig
from tests.support.agents.claude_driver import CURRENT, JANUARY, NOVEMBER, Driver
from tests.support.fake_anthropic import Reply, act, tool
from vmcontrol.actions import parse_action

POINT = {"coordinate": [799, 599]}
ACTIONS = {
    "screenshot": {},
    "cursor_position": {},
    "left_mouse_down": {},
    "left_mouse_up": {},
    "left_click": POINT | {"text": "shift"},
    "right_click": {},
    "middle_click": POINT,
    "double_click": POINT,
    "triple_click": POINT,
    "left_click_drag": POINT | {"start_coordinate": [0, 0]},
    "mouse_move": POINT,
    "scroll": POINT | {"scroll_direction": "left", "scroll_amount": 3},
    "type": {"text": '<a href="u">x</a>'},
    "key": {"text": "ctrl+s", "repeat": 2},
    "hold_key": {"text": "shift", "duration": 2},
    "wait": {"duration": 0.5},
    "zoom": {"region": [0, 0, 800, 600]},
}


@pytest.mark.parametrize("model", [CURRENT, NOVEMBER, JANUARY])
def test_every_action_is_read_and_answered(fake, model):
    driver = Driver(model, (800, 600))
    fake.queue(Reply(*[act(name, **fields) for name, fields in ACTIONS.items()]))
    assert [call.action for call in driver.step().calls] == [
        parse_action({"action": name, **fields}) for name, fields in ACTIONS.items()
    ]
    driver.decide()
    assert len(fake.requests[-1]["messages"][-1]["content"]) == len(ACTIONS)


def test_a_null_stands_for_a_field_left_out(fake):
    fake.queue(Reply(act("key", text="a", repeat=None)))
    assert Driver().decide().calls[0].action.repeat == 1


@pytest.mark.parametrize(
    ("model", "call", "cause"),
    [
        (CURRENT, act("teleport"), "unknown action 'teleport'"),
        (CURRENT, act("done"), "unknown action 'done'"),
        (CURRENT, act("left_click", coordinate=[1921, 5]), "off the screen, which is 1920x1080"),
        (CURRENT, act("left_click", coordinate=[-1, 5]), "coordinate"),
        (CURRENT, act("left_click", coordinate="middle"), "coordinate"),
        (CURRENT, act("zoom", region=[0, 0, 5, 1081]), "off the screen"),
        (CURRENT, act("zoom", region=[9, 9, 9, 20]), "x0 < x1"),
        (CURRENT, act("wait", duration=301), "duration"),
        (CURRENT, tool("bash", {"command": "ls"}), "no tool named 'bash'"),
        (CURRENT, tool("computer", {"action": "screenshot"}), "no tool named 'computer'"),
        (CURRENT, tool("ask_user", {"question": " "}), "question"),
        (CURRENT, tool("report_failure", {"reason": 5}), "reason"),
        (CURRENT, tool("type", '{"text": "a', toolset_name="computer"), "not a JSON object"),
        (CURRENT, tool("wait", '{"duration": NaN}', toolset_name="computer"), "not a JSON object"),
        (CURRENT, tool("ask_user", '{"question": "\\ud800"}'), "not a JSON object"),
        (CURRENT, tool("ask_user", "[1]"), "not a JSON object"),
        (NOVEMBER, tool("computer", {}), '"action" is missing'),
        (NOVEMBER, tool("computer", {"action": 7}), "unknown action"),
        (NOVEMBER, act("mouse_move", coordinate=[1500, 5]), "which is 1456x819"),
    ],
)
def test_a_bad_call_goes_back_to_the_model_as_an_error(fake, model, call, cause):
    driver = Driver(model)
    fake.queue(Reply(call))
    assert isinstance(driver.step().calls[0].action, Invalid)
    driver.decide()
    [result] = fake.requests[-1]["messages"][-1]["content"]
    assert result["is_error"]
    assert cause in result["content"][0]["text"]


def test_tool_input_that_looks_like_a_stored_image_stays_as_it_is(fake):
    driver = Driver()
    lookalike = {"type": "image", "source": {"type": "stored", "name": driver.screen}}
    fake.queue(Reply(tool("other", lookalike)))
    driver.step()
    driver.decide()
    assert fake.requests[-1]["messages"][1]["content"][-1]["input"] == lookalike


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 3000) | st.sampled_from([*ACTIONS, "up", 0.5]),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=5,
)
FIELDS = st.sampled_from(sorted({"action", *(name for f in ACTIONS.values() for name in f)}))


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from([CURRENT, JANUARY]),
    st.sampled_from([*ACTIONS]),
    st.dictionaries(FIELDS, VALUES, max_size=2),
)
def test_any_input_gives_one_storable_call_on_the_screen(model, name, noise):
    config = AgentConfig(kind="anthropic", model=model)
    preamble = make_preamble(read_settings(config), (2560, 1440), may_ask=True)
    use = {"name": name, "toolset_name": "computer", "input": ACTIONS[name] | noise}
    if model == JANUARY:
        use = {"name": "computer", "input": {"action": name} | use["input"]}
    reply = {"stop_reason": "tool_use", "content": [use | {"type": "tool_use", "id": "toolu_1"}]}
    [call] = read_calls([reply], preamble)
    assert Call.model_validate_json(call.model_dump_json()) == call
    x, y = getattr(call.action, "coordinate", None) or (0, 0)
    assert x < 2560
    assert y < 1440
