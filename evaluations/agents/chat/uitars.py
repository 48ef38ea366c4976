"""Reads the calls of UI-TARS. They look like Python, and are only ever matched as text."""

import re
from collections.abc import Iterator

from evaluations.agents.chat.dialect import InputState, Step
from evaluations.agents.shared.action_parts import MOST_ACTIONS, check_arguments, chord, words
from evaluations.agents.shared.json_request import Json
from evaluations.protocol.calls import AgentAction, Ask, EndTurn
from vmcontrol.actions import parse_action
from vmcontrol.errors import InvalidActionError
from vmcontrol.keys import is_modifiers
from vmcontrol.scaling import Pair, View

_CLICKS = {
    "click": "left_click",
    "left_single": "left_click",
    "left_double": "double_click",
    "right_single": "right_click",
}
_ARGUMENTS = {
    **dict.fromkeys((*_CLICKS, "hover"), ("start_box",)),
    **dict.fromkeys(("drag", "select"), ("start_box", "end_box")),
    **dict.fromkeys(("hotkey", "press", "keydown", "release", "keyup"), ("key",)),
    **dict.fromkeys(("type", "call_user", "finished", "give_up"), ("content",)),
    "scroll": ("start_box", "direction"),
    "wait": (),
}
_ALIASES = {
    "point": "start_box",
    "start_point": "start_box",
    "end_point": "end_box",
    "hotkey": "key",
    "press": "key",
}

_LABEL = r"\**Action\**[:：]\**\s*(?:```\w*\s+|`)?"
_KNOWN_CALL = rf"(?=(?:{'|'.join(_ARGUMENTS)})\()"
_STARTS = (
    re.compile(rf"^{_LABEL}(?=\w+\()", re.MULTILINE),
    re.compile(rf"{_LABEL}(?=\w+\()"),
    re.compile(rf"^{_KNOWN_CALL}", re.MULTILINE),
)
_NAME = re.compile(r"(\w+)\(\s*")
_POINTS = "start_box|end_box|point|start_point|end_point"
_NEXT_LINE = rf"[ \t]*\n\s*(?:{_LABEL}(?=\w+\()|{_KNOWN_CALL})"
# On the same line, only its argument tells a call from code that is to be typed.
_SAME_LINE = rf"[;,]?\s*{_KNOWN_CALL}(?=\w+\((?:{_POINTS}|key|content|direction)=)"
_END = rf"\)(?:[\s`]*\Z|{_NEXT_LINE}|{_SAME_LINE})"
_SECOND_STEP = re.compile(rf"""['"]\)\s*\n\**Thought\**[:：].*?{_LABEL}{_KNOWN_CALL}""", re.DOTALL)
_CLOSING = re.compile(rf"{_END}|(?<=['\"])\Z")
# The model often leaves a quote unescaped, so one ends a value only where the call can go on.
# In text, which may well hold `', kind='`, that is only at the end or before a point.
_QUOTED = r"""\s*=\s*(?P<quote>['"])(?P<value>(?:\\.|[^\\])*?)(?P=quote)\s*"""
_VALUES = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rf"(?P<name>content){_QUOTED}(?:,\s*(?=(?:{_POINTS})=['\"][(\[<])|(?={_END})|\Z)",
        # The quotes around a point may be missing.
        rf"""(?P<name>{_POINTS})\s*=\s*['"]?(?P<value>(?:<[/|\w]+>|[-\d.,()\[\] ]){{1,80}}?)"""
        rf"""(?:['"]?\s*(?:,\s*(?=[a-z_]+\s*=)|(?={_END}))|['"]\Z)""",
        rf"(?P<name>\w+){_QUOTED}(?:,\s*(?=\w+\s*=)|(?={_END})|\Z)",
    )
]
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
_TWO_WORDS = re.compile(
    r"(?i)\b(page|arrow|caps|num|scroll|print|back) (?=up|down|left|right|lock|screen|space)"
)
SCROLL_NOTCHES = 5
_WAIT_SECONDS = 5


def read(text: str, view: View, inputs: InputState) -> Step:
    start = next(filter(None, (pattern.search(text) for pattern in _STARTS)), None)
    if not start:
        raise InvalidActionError("After your thought, write Action: and one call.")
    if _SECOND_STEP.search(text, start.end()):
        raise InvalidActionError("Give one thought and its action, then wait for the screen.")
    thought = re.sub(r"^Thought[:：]", "", text[: start.start()].strip()).strip()
    calls = _calls(text.rstrip(), start.end())
    actions = [_action(name, given, thought, view, inputs) for name, given in calls]
    if len(actions) > MOST_ACTIONS:
        raise InvalidActionError("Give one call.")
    return Step(thought, actions)


def _calls(text: str, position: int) -> Iterator[tuple[str, dict[str, str]]]:
    while name := _NAME.match(text, position):
        given, position = {}, name.end()
        while argument := _argument(text, position):
            field = _ALIASES.get(argument["name"], argument["name"])
            if field in given:
                raise InvalidActionError(f"Give {field[:40]} once.")
            given[field] = re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[0]), argument["value"])
            position = argument.end()
        if not (closing := _CLOSING.match(text, position)):
            raise InvalidActionError(
                f"Write the call as {name[1][:40]}(name='value'), with nothing after it."
            )
        position = closing.end()
        yield name[1], given


def _argument(text: str, position: int) -> re.Match[str] | None:
    return next(filter(None, (pattern.match(text, position) for pattern in _VALUES)), None)


def _action(
    name: str, given: dict[str, str], thought: str, view: View, inputs: InputState
) -> AgentAction:
    if name not in _ARGUMENTS:
        raise InvalidActionError(f"There is no action named {name[:80]!r}.")
    check_arguments(name, given, _ARGUMENTS[name])
    said = given.get("content", "").strip() or thought
    match name:
        case "call_user":
            inputs.held = ()
            return Ask(text=words(said, "content"))
        case "finished" | "give_up":
            inputs.held = ()
            return EndTurn(action="done" if name == "finished" else "fail", text=said)
        case "press" | "keydown" if is_modifiers(_keys(given)):
            return inputs.hold(_keys(given), down=True)
        case "release" | "keyup":
            return inputs.hold(_keys(given), down=False)
        case _:
            return parse_action(_on_desktop(name, given, view, inputs))


def _keys(given: dict[str, str]) -> str:
    return chord(_TWO_WORDS.sub(r"\1", given.get("key", "")).replace(" + ", " ").split())


def _on_desktop(name: str, given: dict[str, str], view: View, inputs: InputState) -> Json:
    start = given.get("start_box")
    match name:
        case "wait":
            return {"action": "wait", "duration": _WAIT_SECONDS}
        case "type":
            inputs.check_free()
            return {"action": "type", "text": given.get("content")}
        case "hotkey" | "press" | "keydown":
            return {"action": "key", "text": inputs.adding(_keys(given))}
        case "hover":
            return {"action": "mouse_move", "coordinate": _point(start, view)}
        case "scroll":
            aimed: Json = {
                "action": "scroll",
                "scroll_direction": given.get("direction", "").lower(),
                "scroll_amount": SCROLL_NOTCHES,
                "coordinate": _point(start, view) if start else None,
            }
        case "drag" | "select":
            aimed = {
                "action": "left_click_drag",
                "start_coordinate": _point(start, view),
                "coordinate": _point(given.get("end_box"), view),
            }
        case _:
            aimed = {"action": _CLICKS[name], "coordinate": _point(start, view)}
    return aimed | {"text": inputs.adding()}


def _point(spelled: str | None, view: View) -> Pair:
    """A point, or the middle of a box."""
    bare = re.sub(r"<[/|\w]{1,20}>|[()\[\],]", " ", spelled or "").split()
    if all(re.fullmatch(r"-?[0-9]{1,9}(\.[0-9]+)?", number) for number in bare):
        match [float(number) for number in bare]:
            case [x, y]:
                return view.to_native((x, y))
            case [left, top, right, bottom]:
                return view.to_native(((left + right) / 2, (top + bottom) / 2))
    raise InvalidActionError("Give each point as two numbers, like start_box='(120,340)'.")
