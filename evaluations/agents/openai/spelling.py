"""Actions as the response in which the model would have called for them. It holds no thought."""

import json
from collections.abc import Iterator, Sequence

from evaluations.agents.openai import prompts
from evaluations.agents.openai.calls import read_calls
from evaluations.agents.openai.client import fit
from evaluations.agents.openai.replies import Reply
from evaluations.agents.shared.action_parts import PIXELS_PER_NOTCH
from evaluations.agents.shared.json_request import Json
from evaluations.agents.shared.spelling import check_spelling, key_names, unspellable
from evaluations.protocol.calls import AgentAction, Ask, EndTurn
from evaluations.protocol.events import StepTaken
from evaluations.protocol.plan import AgentConfig
from vmcontrol.actions import (
    Click,
    Drag,
    Key,
    MouseButton,
    MouseMove,
    Screenshot,
    Scroll,
    Type,
    Wait,
)
from vmcontrol.scaling import Pair, View

_BUTTONS = {"left_click": "left", "right_click": "right", "middle_click": "wheel"}
_SCROLLS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


def spell(
    config: AgentConfig, actions: Sequence[AgentAction], steps: Sequence[StepTaken], size: Pair
) -> Json:
    view = View(size, fit(size))
    output = [_item(actions, view)]
    calls = read_calls(Reply(id="", status="completed", output=output), view)
    check_spelling(actions, [call.action for call in calls], view)
    return {"output": output}


def _item(actions: Sequence[AgentAction], view: View) -> Json:
    match actions:
        case [Ask(text=text)]:
            return _function(prompts.ASK_TOOL, question=text)
        case [EndTurn(action="fail", text=text)]:
            return _function(prompts.FAIL_TOOL, reason=text)
        case [EndTurn(text=text)]:
            content = [{"type": "output_text", "text": text}]
            return {"type": "message", "role": "assistant", "content": content}
        case [MouseMove(), MouseButton(), *_, MouseButton()]:
            moves = (each for each in actions if isinstance(each, MouseMove))
            batch = [{"type": "drag", "path": [_point(each.coordinate, view) for each in moves]}]
        case _:
            batch = [each for action in actions for each in _spelled(action, view)]
    return {"type": "computer_call", "call_id": "call_1", "actions": batch}


def _function(name: str, **arguments: str) -> Json:
    call = {"type": "function_call", "call_id": "call_1", "name": name}
    return call | {"arguments": json.dumps(arguments, ensure_ascii=False)}


def _spelled(action: AgentAction, view: View) -> Iterator[Json]:
    chord = action.text if isinstance(action, Click | Drag | Scroll | Key) else None
    keys = {"keys": [_capitals(name) for name in key_names(chord)]} if chord else {}
    match action:
        case Click(action="double_click", coordinate=point) if point:
            yield {"type": "double_click", **_point(point, view), **keys}
        case Click(coordinate=point) if point and action.action in _BUTTONS:
            button = _BUTTONS[action.action]
            yield {"type": "click", "button": button, **_point(point, view), **keys}
        case Drag():
            path = [_point(action.start_coordinate, view), _point(action.coordinate, view)]
            yield {"type": "drag", "path": path, **keys}
        case MouseMove():
            yield {"type": "move", **_point(action.coordinate, view)}
        case Scroll(coordinate=point) if point:
            pixels = action.scroll_amount * PIXELS_PER_NOTCH
            x, y = (sign * pixels for sign in _SCROLLS[action.scroll_direction])
            yield {"type": "scroll", **_point(point, view), "scroll_x": x, "scroll_y": y, **keys}
        case Type():
            yield {"type": "type", "text": action.text}
        case Key():
            yield from [{"type": "keypress", **keys}] * action.repeat
        case Wait() | Screenshot():
            yield {"type": action.action}
        case _:
            raise unspellable(action)


def _point(point: Pair, view: View) -> Json:
    return dict(zip("xy", view.from_native(point), strict=True))


def _capitals(name: str) -> str:
    """As the model writes keys, as in CTRL and S."""
    return name.upper() if name.isascii() else name
