"""Reads the tool calls of Qwen-VL and EvoCUA, as JSON or as tags."""

import re
from collections.abc import Iterator
from contextlib import suppress

from evaluations.agents.chat.dialect import InputState, Step
from evaluations.agents.shared.action_parts import (
    MOST_ACTIONS,
    check_arguments,
    chord,
    json_at,
    notches,
    words,
)
from evaluations.agents.shared.json_request import Json
from evaluations.protocol.calls import AgentAction, Ask, EndTurn
from vmcontrol.actions import Screenshot, parse_action
from vmcontrol.errors import InvalidActionError
from vmcontrol.keys import is_modifiers, parse_chord
from vmcontrol.scaling import Pair, View, is_number

_TAGGED = re.compile(r"<tool_call>\s*")
# A server that takes the tags for special tokens leaves them out.
_BARE = re.compile(r'^[ \t]*(?=<function=|\{\s*"name")', re.MULTILINE)
# Several calls may share one pair of tags.
_FOLLOWING = re.compile(r'(?:</function>)?[\s,]*(?=<function=|\{\s*"name")')
_STRAY_FIELD = re.compile(r'[\s}]*,\s*"(\w+)"\s*:')
_PYTHON_ITEM = re.compile(r"""\s*(?:'([^']+)'|"([^"]+)")\s*(?:,|\Z)""")
_FUNCTION = re.compile(r"<function=(\w+)>\s*")
_PARAMETER = re.compile(r"<parameter=(\w+)>\n?(.*?)\n?</parameter>\s*", re.DOTALL)
_CLICKS = ("left_click", "right_click", "middle_click", "double_click", "triple_click")
_AIMED = ("coordinate", "keys", "text")
_ENDING = ("status", "text", "answer")
# The desktop paces the pointer, so `duration` changes nothing about where a move or a drag ends.
_ARGUMENTS = {
    **dict.fromkeys(("click", *_CLICKS), _AIMED),
    "mouse_move": ("coordinate", "duration"),
    "left_click_drag": (*_AIMED, "start_coordinate", "duration"),
    **dict.fromkeys(("scroll", "hscroll"), (*_AIMED, "pixels")),
    **dict.fromkeys(("key", "key_down", "key_up"), ("keys", "text")),
    "type": ("text",),
    "wait": ("time", "duration"),
    "screenshot": (),
    "call_user": ("question", "text"),
    "terminate": _ENDING,
    "answer": _ENDING,
}
_NUMERIC = ("coordinate", "start_coordinate", "pixels", "time", "duration")
# Whatever the prompt says, these models give either a few notches or hundreds of pixels.
MOST_NOTCHES = 30


def read(text: str, view: View, inputs: InputState) -> Step:
    opening = _TAGGED if _TAGGED.search(text) else _BARE
    said = opening.split(text, maxsplit=1)[0].strip().removeprefix("Action:").strip()
    actions = [_action(given, said, view, inputs) for given in _calls(text, opening)]
    if not 1 <= len(actions) <= MOST_ACTIONS:
        raise InvalidActionError("Give one call between <tool_call> and </tool_call>.")
    return Step(said, actions)


def _calls(text: str, openings: re.Pattern[str]) -> Iterator[Json]:
    opening = openings.search(text)
    while opening:
        if function := _FUNCTION.match(text, opening.end()):
            arguments, position = _tagged(text, function.end())
            call = {"name": function[1], "arguments": arguments}
        else:
            call, position = json_at(text, opening.end())
        if isinstance(call, dict):
            call["arguments"] = _decoded(call.get("arguments"))
        opening = _FOLLOWING.match(text, position) or openings.search(text, position)
        match call:
            case {"name": "computer_use", "arguments": dict(arguments), **rest}:
                beside = [field for field in rest if rest[field] and field not in ("id", "type")]
                if stray := _STRAY_FIELD.match(text, position):
                    beside.append(stray[1])
                if beside:
                    raise InvalidActionError(f'Put {beside[0][:40]!r} inside "arguments".')
                yield arguments
            case {"name": "call_user", "arguments": dict(arguments)}:
                yield arguments | {"action": "call_user"}
            case _:
                raise InvalidActionError("A call must name computer_use and give its arguments.")


def _tagged(text: str, position: int) -> tuple[Json, int]:
    arguments = {}
    while parameter := _PARAMETER.match(text, position):
        name, value, position = parameter[1], parameter[2], parameter.end()
        if name in arguments:
            raise InvalidActionError(f"Give {name[:40]} once.")
        arguments[name] = value if name == "text" else value.strip()
    if not text.startswith(("</function>", "</tool_call>"), position):
        raise InvalidActionError("Close each parameter with </parameter>, then write </function>.")
    return arguments, position


def _decoded(value: object) -> object:
    """Tags hold only text, and JSON is sometimes put in a string."""
    if isinstance(value, str):
        with suppress(InvalidActionError):
            decoded, end = json_at(value.strip())
            return decoded if end == len(value.strip()) else value
    return value


def _action(spelled: Json, said: str, view: View, inputs: InputState) -> AgentAction:
    name = str(spelled.get("action"))
    if name not in _ARGUMENTS:
        raise InvalidActionError(f"There is no action named {name[:80]!r}.")
    given = {
        field: _decoded(value) if field in _NUMERIC else value
        for field, value in spelled.items()
        if field != "action" and value is not None
    }
    check_arguments(name, given, _ARGUMENTS[name])
    match name:
        case "call_user":
            inputs.held = ()
            return Ask(text=words(_all_of(given, "question", "text") or said, "question"))
        case "terminate" | "answer":
            inputs.held = ()
            status = given.get("status", "success")
            if status not in ("success", "failure"):
                raise InvalidActionError("status: give success or failure")
            text = _all_of(given, "text", "answer") or said
            return EndTurn(action="done" if status == "success" else "fail", text=text)
        case "key_down" | "key_up":
            return inputs.hold(chord(_keys(given)), down=name == "key_down")
        case "screenshot":
            return Screenshot()
        case "wait":
            seconds = given.get("time", given.get("duration", 2))
            if given.get("duration", seconds) != seconds:
                raise InvalidActionError("Give time or duration, not both.")
            return parse_action({"action": "wait", "duration": seconds})
        case "type":
            inputs.check_free()
            typed = given.get("text")
            return parse_action({"action": "type", "text": str(typed) if _is_int(typed) else typed})
        case "key":
            return parse_action({"action": "key", "text": inputs.adding(chord(_keys(given)))})
        case _:
            return parse_action(_with_pointer(name, given, view, inputs))


def _is_int(value: object) -> bool:
    return type(value) is int


def _all_of(given: Json, *fields: str) -> str:
    parts = (str(given[field]) for field in fields if given.get(field, "") != "")
    return "\n".join(dict.fromkeys(parts))


def _keys(given: Json) -> str:
    """The chord in `keys` and in `text`, where Qwen 3.5 puts the modifiers of a click."""
    chords = []
    for keys in (given.get("text"), given.get("keys")):
        if isinstance(keys, str) and re.fullmatch(r"\s*(keys=)?\[.+\]\s*", keys, re.DOTALL):
            decoded = _decoded(keys)
            keys = decoded if isinstance(decoded, list) else _items(keys)
        if isinstance(keys, list):
            keys = [_key_name(key) for key in keys]
        if keys not in (None, "", []):
            chords.append(chord(keys))
    if len(chords) == 2 and parse_chord(chords[0]) == parse_chord(chords[1]):
        return chords[1]
    if len(chords) == 2 and not any(map(is_modifiers, chords)):
        raise InvalidActionError("text and keys name different keys. Give only keys.")
    return "+".join(chords)


def _items(listed: str) -> list[str]:
    """Of a list in Python's spelling, whose quotes may be missing."""
    inside = listed.strip().removeprefix("keys=")[1:-1]
    if _PYTHON_ITEM.sub("", inside).strip():
        return listed.split(",")
    return [single or double for single, double in _PYTHON_ITEM.findall(inside)]


def _key_name(key: object) -> object:
    """The models leave bits of a Python list around a name, as in `keys=['ctrl'`."""
    if not isinstance(key, str):
        return str(key) if _is_int(key) else key
    found = re.fullmatch(r"""\s*(?:keys=)?\[?['"]?([\w+]+)['"]?\]?\s*""", key)
    return found[1] if found else key


def _with_pointer(name: str, given: Json, view: View, inputs: InputState) -> Json:
    start = _point(given, "start_coordinate", view) or inputs.pointer
    point = _point(given, "coordinate", view)
    inputs.pointer = point or inputs.pointer
    keys = _keys(given)
    if keys and not given.get("keys") and not is_modifiers(keys):
        raise InvalidActionError(f"text: with {name} it names modifiers to hold, such as ctrl")
    aimed = {"coordinate": point, "text": inputs.adding(keys)}
    match name:
        case "mouse_move":
            return {"action": name, "coordinate": point}
        case "left_click_drag":
            if start is None:
                raise InvalidActionError("First use mouse_move to go where the drag starts.")
            return {"action": name, "start_coordinate": start} | aimed
        case "scroll" | "hscroll":
            return _scroll(given.get("pixels"), sideways=name == "hscroll") | aimed
        case _:
            return {"action": "left_click" if name == "click" else name} | aimed


def _point(given: Json, field: str, view: View) -> Pair | None:
    return view.to_native(given[field]) if field in given else None


def _scroll(pixels: object, *, sideways: bool) -> Json:
    if not is_number(pixels) or not pixels:
        raise InvalidActionError("pixels: a number other than 0 is required")
    positive, negative = ("right", "left") if sideways else ("up", "down")
    amount = max(1, round(abs(pixels))) if abs(pixels) <= MOST_NOTCHES else notches(pixels)
    direction = positive if pixels > 0 else negative
    return {"action": "scroll", "scroll_direction": direction, "scroll_amount": amount}
