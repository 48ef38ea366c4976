"""Actions as the replies that `qwen.read` and `uitars.read` take. They hold no thought."""

import json
from collections.abc import Iterator, Sequence

from evaluations.agents.chat.qwen import MOST_NOTCHES
from evaluations.agents.chat.uitars import SCROLL_NOTCHES
from evaluations.agents.shared.action_parts import PIXELS_PER_NOTCH
from evaluations.agents.shared.json_request import Json
from evaluations.agents.shared.spelling import in_view, key_names, unspellable
from evaluations.protocol.calls import AgentAction, Ask, EndTurn
from vmcontrol.actions import Click, Drag, Key, MouseMove, Scroll, Type, Wait
from vmcontrol.scaling import Pair, View

_UITARS_CLICKS = {
    "left_click": "click",
    "double_click": "left_double",
    "right_click": "right_single",
}
_UITARS_SPEECH = {"ask": "call_user", "done": "finished", "fail": "give_up"}
_UITARS_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\t": "\\t"})


def qwen(actions: Sequence[AgentAction], view: View, *, tags: bool = False) -> str:
    calls = (call for action in actions for call in _qwen_calls(action, view))
    written = map(_as_tags if tags else _as_json, calls)
    return "\n".join(f"<tool_call>\n{call}\n</tool_call>" for call in written)


def _as_json(arguments: Json) -> str:
    return json.dumps({"name": "computer_use", "arguments": arguments}, ensure_ascii=False)


def _as_tags(arguments: Json) -> str:
    lines = ["<function=computer_use>"]
    for name, value in arguments.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        lines += [f"<parameter={name}>", text, "</parameter>"]
    return "\n".join([*lines, "</function>"])


def _qwen_calls(action: AgentAction, view: View) -> Iterator[Json]:
    fields = in_view(action, view)
    aimed = {"coordinate": fields["coordinate"]} if "coordinate" in fields else {}
    if isinstance(action, Click | Drag | Scroll) and action.text:
        aimed["keys"] = key_names(action.text)
    match action:
        case Click() | MouseMove():
            yield {"action": action.action, **aimed}
        case Drag():
            yield {"action": "mouse_move", "coordinate": fields["start_coordinate"]}
            yield {"action": action.action, **aimed}
        case Scroll(scroll_direction=direction, scroll_amount=amount):
            pixels = amount if amount <= MOST_NOTCHES else amount * PIXELS_PER_NOTCH
            name = "scroll" if direction in ("up", "down") else "hscroll"
            sign = 1 if direction in ("up", "right") else -1
            yield {"action": name, "pixels": sign * pixels, **aimed}
        case Type():
            yield fields
        case Key():
            yield from [{"action": "key", "keys": key_names(action.text)}] * action.repeat
        case Wait():
            yield {"action": "wait", "time": action.duration}
        case Ask():
            yield {"action": "call_user", "question": action.text}
        case EndTurn():
            status = "success" if action.action == "done" else "failure"
            yield {"action": "terminate", "status": status, "text": action.text}
        case _:
            raise unspellable(action)


def uitars(actions: Sequence[AgentAction], view: View) -> str:
    calls = (call for action in actions for call in _uitars_calls(action, view))
    return "Action: " + "\n\n".join(calls)


def _uitars_calls(action: AgentAction, view: View) -> Iterator[str]:
    def box(point: Pair) -> str:
        return "'<|box_start|>({},{})<|box_end|>'".format(*view.from_native(point))

    match action:
        case Click(coordinate=point) if point and action.action in _UITARS_CLICKS:
            yield f"{_UITARS_CLICKS[action.action]}(start_box={box(point)})"
        case Drag():
            start, end = box(action.start_coordinate), box(action.coordinate)
            yield f"drag(start_box={start}, end_box={end})"
        case Scroll(coordinate=point):
            where = f"start_box={box(point)}, " if point else ""
            call = f"scroll({where}direction='{action.scroll_direction}')"
            yield from [call] * (action.scroll_amount // SCROLL_NOTCHES)
        case Type():
            yield f"type(content={_quoted(action.text)})"
        case Key():
            names = {" ": "space", "+": "plus"}
            keys = " ".join(names.get(name, name) for name in key_names(action.text))
            yield from [f"hotkey(key={_quoted(keys)})"] * action.repeat
        case Wait():
            yield "wait()"
        case Ask() | EndTurn():
            yield f"{_UITARS_SPEECH[action.action]}(content={_quoted(action.text)})"
        case _:
            raise unspellable(action)


def _quoted(text: str) -> str:
    return f"'{text.translate(_UITARS_ESCAPES)}'"
