"""OSWorld's `computer_13` actions, as the pyautogui calls that they stand for."""

from typing import Any

_POINT = {"x": "x", "y": "y"}
_BUTTON = {"button": "button"}
# The function, its arguments by the parameters' names, and the parameters that it needs.
_CALLS: dict[str, tuple[str, dict[str, str], tuple[str, ...]]] = {
    "MOVE_TO": ("moveTo", _POINT, ()),
    "CLICK": ("click", {**_POINT, **_BUTTON, "num_clicks": "clicks"}, ()),
    "MOUSE_DOWN": ("mouseDown", _BUTTON, ()),
    "MOUSE_UP": ("mouseUp", _BUTTON, ()),
    "RIGHT_CLICK": ("rightClick", _POINT, ()),
    "DOUBLE_CLICK": ("doubleClick", _POINT, ()),
    "DRAG_TO": ("dragTo", _POINT, ("x", "y")),
    "TYPING": ("typewrite", {"text": ""}, ("text",)),
    "PRESS": ("press", {"key": ""}, ("key",)),
    "KEY_DOWN": ("keyDown", {"key": ""}, ("key",)),
    "KEY_UP": ("keyUp", {"key": ""}, ("key",)),
}


def snippet(action: dict[str, Any]) -> str:
    """Raises `ValueError` with the cause."""
    kind, given = action.get("action_type"), action.get("parameters", action)
    if not isinstance(kind, str):
        raise ValueError("a dict needs an action_type, or a snippet in command or action")
    if not isinstance(given, dict):
        raise ValueError("its parameters must be a dict")
    if kind == "HOTKEY":
        if not isinstance(keys := given.get("keys"), list):
            raise ValueError("HOTKEY needs a list of keys")
        return f"pyautogui.hotkey({', '.join(map(repr, keys))})"
    if kind == "SCROLL":
        wheels = {"dx": "hscroll", "dy": "vscroll"}
        turns = [f"pyautogui.{wheels[axis]}({given[axis]!r})" for axis in wheels if axis in given]
        if not turns:
            raise ValueError("SCROLL needs dx or dy")
        return "\n".join(turns)
    if kind not in _CALLS:
        raise ValueError(f"there is no action_type {kind}")
    function, names, needed = _CALLS[kind]
    if not given.keys() >= set(needed):
        raise ValueError(f"{kind} needs {' and '.join(needed)}")
    arguments = [
        f"{name}={given[key]!r}" if name else repr(given[key])
        for key, name in names.items()
        if key in given
    ]
    if kind == "DRAG_TO":
        arguments.append("duration=1.0")
    return f"pyautogui.{function}({', '.join(arguments)})"
