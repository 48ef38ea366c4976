"""pyautogui source as actions. It is only ever parsed."""

import ast
import base64
import warnings
from collections.abc import Callable, Mapping
from inspect import signature
from itertools import takewhile
from typing import Any

from evaluations.imports.limits import MAX_CODE_CHARACTERS
from vmcontrol.actions import MAX_SECONDS, Action, parse_action
from vmcontrol.keys import parse_chord
from vmcontrol.snippets.inside import pyautogui
from vmcontrol.snippets.inside.key_names import TYPED_KEYS

Data = dict[str, Any]

_FUNCTIONS = (
    *("click", "leftClick", "rightClick", "middleClick", "doubleClick", "tripleClick"),
    *("moveTo", "dragTo", "mouseDown", "mouseUp", "scroll", "vscroll", "hscroll"),
    *("write", "typewrite", "press", "keyDown", "keyUp", "sleep"),
)
# Each function's parameters, in pyautogui's order. Those from `logScreenshot` on are not followed.
_PARAMETERS = {
    name: tuple(takewhile("logScreenshot".__ne__, signature(getattr(pyautogui, name)).parameters))
    for name in _FUNCTIONS
} | {"hotkey": ("interval",), "screenshot": (), "position": (), "copy": ("text",)}
_OTHER_MODULES = {"time.sleep": "sleep", "pyperclip.copy": "copy"}
_CLICKS = {
    ("left", 1): "left_click",
    ("left", 2): "double_click",
    ("left", 3): "triple_click",
    ("right", 1): "right_click",
    ("middle", 1): "middle_click",
}
_PASTES = ("ctrl+v", "ctrl+shift+v", "shift+insert")


def parse_source(source: str) -> list[Action] | None:
    """None unless all of it is understood, since a part would misstate what the agent did."""
    if len(source) > MAX_CODE_CHARACTERS:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(source.strip()).body
        hands = _Hands()
        for statement in statements:
            hands.follow(statement)
        return [parse_action(each) for each in hands.finish()] or None
    # ValueError is also how this module says that it does not understand.
    except (SyntaxError, ValueError, TypeError, LookupError, OverflowError):
        return None
    except (RecursionError, MemoryError):  # Python's parser, on deep nesting
        return None


class _Hands:
    """Follows the calls, and joins those that make one gesture."""

    def __init__(self) -> None:
        self._actions: list[Data] = []
        self._variables: dict[str, object] = {}
        self._held: list[str] = []
        self._held_is_unused = False
        self._clipboard: str | None = None
        self._pressed = ""
        """The characters of the run of single keys that the latest action stands for."""

    def follow(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Import(names=names) if not any(each.asname for each in names):
                pass
            case ast.Expr(ast.Constant()):
                pass
            case ast.Assign([ast.Attribute(ast.Name("pyautogui"), "FAILSAFE" | "PAUSE")], value):
                self._value(value)
            case ast.Assign([ast.Name(name)], value):
                self._variables[name] = self._value(value)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(module), name), args, keywords)):
                name = name if module == "pyautogui" else _OTHER_MODULES[f"{module}.{name}"]
                named = {each.arg or "": self._value(each.value) for each in keywords}
                self._call(name, [self._value(each) for each in args], named)
            case _:
                raise ValueError

    def finish(self) -> list[Data]:
        if self._held or self._clipboard is not None:
            raise ValueError
        # A sleep among inputs only paces them.
        return [each for each in self._actions if each["action"] != "wait"] or self._actions

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return self._variables[name]
            # Upstream's way to paste text that is not ASCII.
            case ast.Call(
                ast.Attribute(
                    ast.Call(ast.Attribute(ast.Name("base64"), "b64decode"), [encoded], []),
                    "decode",
                ),
                [] | [ast.Constant("utf-8")],
                [],
            ):
                return base64.b64decode(self._value(encoded)).decode()
            case _:
                return ast.literal_eval(node)

    def _call(self, name: str, args: list[Any], named: Data) -> None:
        parameters = _PARAMETERS[name]
        if not named.keys() <= set(parameters):
            raise ValueError
        if name == "hotkey":
            self._chord(_listed(args[0]) if len(args) == 1 else args)
            return
        given = dict(zip(parameters[: len(args)], args, strict=True)) | named
        handlers: Mapping[str, Callable[[str, Data], None]] = {
            **dict.fromkeys(("scroll", "vscroll", "hscroll"), self._scroll),
            **dict.fromkeys(("write", "typewrite", "press", "copy"), self._keyboard),
            **dict.fromkeys(("keyDown", "keyUp"), self._hold),
            **dict.fromkeys(("moveTo", "dragTo", "mouseDown", "mouseUp"), self._pointer),
            **dict.fromkeys(("sleep", "screenshot", "position"), self._idle),
        }
        handlers.get(name, self._click)(name, given)

    def _add(self, action: str, **fields: object) -> None:
        self._actions.append({"action": action, **fields})
        self._pressed = ""

    def _modifiers(self) -> str | None:
        self._held_is_unused = False
        return "+".join(self._held) or None

    def _moved_to(self) -> object:
        """Takes back a move that only led up to this gesture."""
        if self._actions and self._actions[-1]["action"] == "wait":
            self._actions.pop()
        if self._actions and self._actions[-1]["action"] == "mouse_move":
            return self._actions.pop()["coordinate"]
        return None

    def _click(self, name: str, given: Data) -> None:
        kind = name.removesuffix("Click")
        button = kind if kind in ("right", "middle") else _button(given)
        clicks = {"double": 2, "triple": 3}.get(kind) or given.get("clicks", 1)
        point = _point(given) or self._moved_to()
        self._add(_CLICKS[button, clicks], coordinate=point, text=self._modifiers())

    def _pointer(self, name: str, given: Data) -> None:
        if _button(given) != "left":
            raise ValueError
        point = _point(given)
        if name == "dragTo":
            last = self._actions[-1] if self._actions else {}
            start = self._moved_to() or last.get("coordinate")
            held = self._modifiers()
            self._add("left_click_drag", start_coordinate=start, coordinate=point, text=held)
            return
        if point or name == "moveTo":
            self._add("mouse_move", coordinate=point)
        if name != "moveTo":
            if self._held:
                raise ValueError
            self._add("left_mouse_down" if name == "mouseDown" else "left_mouse_up")

    def _scroll(self, name: str, given: Data) -> None:
        ways = ("left", "right") if name == "hscroll" else ("down", "up")
        self._add(
            "scroll",
            scroll_direction=ways[given["clicks"] > 0],
            scroll_amount=abs(given["clicks"]),
            coordinate=_point(given) or self._moved_to(),
            text=self._modifiers(),
        )

    def _keyboard(self, name: str, given: Data) -> None:
        match name, given:
            case "copy", {"text": str(text)}:
                self._clipboard = text
            case "write" | "typewrite", {"message": str(text)} if not self._held:
                self._add("type", text=text)
            case "write" | "typewrite", {"message": list(keys)}:
                for key in keys:
                    self._press(key, 1)
            case "press", {"keys": keys}:
                if len(_listed(keys)) > 1 and given.get("presses", 1) != 1:
                    raise ValueError
                for key in _listed(keys):
                    self._press(key, given.get("presses", 1))
            case _:
                raise ValueError

    def _press(self, key: str, times: int) -> None:
        """Some agents type with one press for each character."""
        character = TYPED_KEYS.get(key, key) if self._pressed else key
        if self._held or times != 1 or not isinstance(key, str) or len(character) != 1:
            self._chord([key], times)
            return
        run = self._pressed + character
        if self._pressed:
            self._actions.pop()
        self._add("key" if len(run) == 1 and run.isalnum() else "type", text=run)
        self._pressed = run

    def _chord(self, keys: list[str], times: int = 1) -> None:
        chord = "+".join(filter(None, (self._modifiers(), *map(_key_name, keys))))
        if self._clipboard is not None and chord in _PASTES:
            self._add("type", text=self._clipboard)
            self._clipboard = None
            return
        parse_chord(chord)
        self._add("key", text=chord, repeat=times)

    def _hold(self, name: str, given: Data) -> None:
        key = _key_name(given["key"])
        if name == "keyDown":
            self._held.append(key)
            self._held_is_unused = True
            return
        if self._held_is_unused:
            self._chord([])
        self._held.remove(key)

    def _idle(self, name: str, given: Data) -> None:
        if name != "sleep":
            self._add("cursor_position" if name == "position" else name)
        elif self._held_is_unused and given["seconds"] >= 1:
            self._add("hold_key", text=self._modifiers(), duration=given["seconds"])
        else:
            self._add("wait", duration=min(given["seconds"], MAX_SECONDS))


def _listed(keys: Any) -> list[Any]:
    return list(keys) if isinstance(keys, list | tuple) else [keys]


def _key_name(key: object) -> str:
    if not isinstance(key, str):
        raise TypeError
    return {"+": "plus", " ": "space"}.get(key, key if len(key) == 1 else key.lower())


def _button(given: Data) -> str:
    button = str(given.get("button", "left")).lower()
    return pyautogui.BUTTONS.get(button, button)


def _point(given: Data) -> tuple[int, int] | None:
    x, y = given.get("x"), given.get("y")
    if isinstance(x, tuple | list) and y is None:
        x, y = x
    if x is None and y is None:
        return None
    # Fractions of a screen whose size the source does not give.
    if not (isinstance(x, int | float) and isinstance(y, int | float)) or (0 < x < 1 and 0 < y < 1):
        raise ValueError
    return round(x), round(y)
