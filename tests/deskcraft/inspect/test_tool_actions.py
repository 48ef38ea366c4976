import pytest
from inspect_ai.tool import ToolDef, ToolInfo
from inspect_ai.tool._tools._computer import is_computer_tool_info

from deskcraft.inspect import computer
from deskcraft.inspect.tool_actions import split, view_of
from evaluations.agents.shared.action_parts import native_action
from vmcontrol.errors import InvalidActionError

VIEW = view_of((1920, 1080), is_scaled=True)


def test_providers_take_the_tool_for_their_native_one():
    tool = ToolDef(computer())
    assert is_computer_tool_info(
        ToolInfo(name=tool.name, description="", parameters=tool.parameters)
    )


def test_points_are_scaled_both_ways():
    assert native_action({"action": "mouse_move", "coordinate": [1365, 767]}, VIEW).coordinate == (
        1919,
        1079,
    )
    assert native_action({"action": "zoom", "region": [683, 0, 1366, 768]}, VIEW).region == (
        960,
        0,
        1920,
        1080,
    )
    assert VIEW.cursor_report("X=960, Y=540") == "X=683, Y=384"
    assert view_of((1600, 1200), is_scaled=True).size == (1024, 768)
    assert view_of((1920, 1080), is_scaled=False).size == (1920, 1080)
    with pytest.raises(InvalidActionError, match="off the screen, which is 1366x768"):
        native_action({"action": "left_click", "coordinate": [1367, 0]}, VIEW)


def test_typing_may_click_first_and_press_return_after():
    call = {"action": "type", "text": "a", "coordinate": [1, 2], "repeat": 1}
    assert split({**call, "press_enter": True, "clear_before_typing": True}) == [
        {"action": "triple_click", "coordinate": [1, 2]},
        {"action": "type", "text": "a"},
        {"action": "key", "text": "Return"},
    ]
