"""The `action` of a row of `traj.jsonl`, in each shape that upstream's agents give it."""

import json
from typing import Any

from evaluations.imports.pyautogui_parser import parse_source
from evaluations.protocol.calls import AgentAction, Ask, EndTurn, Invalid
from vmcontrol.actions import Wait

UNRECORDED_QUESTION = Ask(text="(The question was not recorded.)")
_LONGEST_SHOWN = 20_000

_SIGNALS: dict[str, AgentAction] = {
    "DONE": EndTurn(action="done"),
    "FAIL": EndTurn(action="fail"),
    "WAIT": Wait(duration=0),
    "CALL_USER": UNRECORDED_QUESTION,
}
# The action space `computer_13`, which upstream also turns into pyautogui calls.
_FUNCTIONS = {
    "MOVE_TO": "moveTo",
    "CLICK": "click",
    "MOUSE_DOWN": "mouseDown",
    "MOUSE_UP": "mouseUp",
    "RIGHT_CLICK": "rightClick",
    "DOUBLE_CLICK": "doubleClick",
    "TYPING": "write",
    "PRESS": "press",
}
_PARAMETERS = {"num_clicks": "clicks", "text": "message", "key": "keys"}


def actions_of(recorded: object) -> list[AgentAction]:
    """What is not understood is kept as text."""
    source = _source(recorded)
    if signal := _SIGNALS.get(source.strip().upper()):
        return [signal]
    if actions := parse_source(source):
        return list(actions)
    error = "Deskcraft has no action for this."
    return [Invalid(error=error, source=source[:_LONGEST_SHOWN])]


def _source(recorded: object) -> str:
    match recorded:
        case str(source) | {"command": str(source)} | {"action": str(source), "action_space": _}:
            return source
        case {"action_type": str(kind)} if kind.upper() in _SIGNALS:
            return kind
        case {"action_type": str(kind), **rest}:
            inner = rest.get("parameters", rest)
            if isinstance(inner, dict) and (call := _as_call(kind.upper(), inner)):
                return call
        case {"action": str(source), **rest} if not rest:
            return source
    return json.dumps(recorded, ensure_ascii=False)


def _as_call(kind: str, given: dict[Any, Any]) -> str:
    if kind == "HOTKEY" and "keys" in given:
        return f"pyautogui.hotkey({given['keys']!r})"
    if kind == "SCROLL":
        axes = (("hscroll", given.get("dx")), ("vscroll", given.get("dy")))
        return "; ".join(f"pyautogui.{name}({clicks!r})" for name, clicks in axes if clicks)
    if kind not in _FUNCTIONS or not all(name.isidentifier() for name in given):
        return ""
    arguments = (f"{_PARAMETERS.get(name, name)}={value!r}" for name, value in given.items())
    return f"pyautogui.{_FUNCTIONS[kind]}({', '.join(arguments)})"
