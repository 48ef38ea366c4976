"""Actions as the pyautogui source that OSWorld's logs hold."""

from evaluations.protocol.calls import AgentAction, Ask, Code, EndTurn, Invalid
from vmcontrol import actions
from vmcontrol.keys import parse_chord

_KEY_NAMES = (
    *("shift", "shiftright", "ctrl", "ctrlright", "alt", "altright", "win", "winright"),
    *("enter", "tab", "esc", "backspace", "delete", "insert", "home", "end", "pageup", "pagedown"),
    *("left", "up", "right", "down", "space", "capslock", "numlock", "scrolllock", "printscreen"),
    *("pause", "apps", "add", "subtract", "multiply", "divide", "decimal", "playpause"),
    *("volumemute", "volumedown", "volumeup", "browserback", "browserforward"),
    *(f"num{number}" for number in range(10)),
    *(f"f{number}" for number in range(1, 25)),
)
_KEYS = {parse_chord(name)[0].keysym: name for name in _KEY_NAMES}
_KEYS[parse_chord("KP_Enter")[0].keysym] = "enter"
_KEYS[parse_chord("KP_Begin")[0].keysym] = "clear"
_CLICKS = {
    "left_click": "click",
    "right_click": "rightClick",
    "middle_click": "middleClick",
    "double_click": "doubleClick",
    "triple_click": "tripleClick",
}


def source_of(action: AgentAction) -> str:
    """Raises `InvalidActionError` for a key that does not exist."""
    match action:
        case Ask():
            return "CALL_USER"
        case EndTurn():
            return action.action.upper()
        case Invalid() | Code():
            return action.source
        case actions.Click() | actions.Drag() | actions.Scroll():
            return _holding(action.text, _pointing(action))
        case actions.MouseMove():
            return _call("moveTo", *action.coordinate)
        case actions.MouseButton():
            button, _, way = action.action.partition("_mouse_")
            named = "" if button == "left" else f"button={button!r}"
            return f"pyautogui.mouse{way.title()}({named})"
        case actions.Type():
            return _typing(action.text)
        case actions.SetClipboard():
            return _copying(action.text)
        case actions.Key() | actions.HoldKey() | actions.KeyChange():
            return _keyboard(action)
        case actions.Wait():
            return f"time.sleep({action.duration:g})"
        case _:
            return _call("position" if action.action == "cursor_position" else "screenshot")


def _pointing(action: actions.Click | actions.Drag | actions.Scroll) -> str:
    point = action.coordinate or ()
    if isinstance(action, actions.Click):
        return _call(_CLICKS[action.action], *point)
    if isinstance(action, actions.Drag):
        return f"{_call('moveTo', *action.start_coordinate)}; {_call('dragTo', *point, 0.5)}"
    name = "scroll" if action.scroll_direction in ("up", "down") else "hscroll"
    sign = 1 if action.scroll_direction in ("up", "right") else -1
    return _call(name, sign * action.scroll_amount, *point)


def _keyboard(action: actions.Key | actions.HoldKey | actions.KeyChange) -> str:
    if isinstance(action, actions.Key):
        return _pressing(_keys(action.text), action.repeat)
    if isinstance(action, actions.HoldKey):
        return _holding(action.text, f"time.sleep({action.duration:g})")
    return _call("keyDown" if action.action == "key_down" else "keyUp", _keys(action.text)[-1])


def _copying(text: str) -> str:
    return f"import pyperclip; pyperclip.copy({text!r})"


def _typing(text: str) -> str:
    if text.isascii():
        return _call("write", text)
    # pyautogui silently drops what a US keyboard lacks.
    return f"{_copying(text)}; {_call('hotkey', 'ctrl', 'v')}"


def _pressing(keys: list[str], times: int) -> str:
    if len(keys) > 1:
        return "; ".join([_call("hotkey", *keys)] * times)
    return _call("press", *keys, *([times] if times > 1 else []))


def _holding(chord: str | None, source: str) -> str:
    keys = _keys(chord) if chord else []
    down = (_call("keyDown", key) for key in keys)
    return "; ".join([*down, source, *(_call("keyUp", key) for key in reversed(keys))])


def _keys(chord: str) -> list[str]:
    return [
        _KEYS.get(key.keysym) or _KEYS.get(key.either_side) or key.character.lower() or key.name
        for key in parse_chord(chord)
    ]


def _call(name: str, *arguments: object) -> str:
    return f"pyautogui.{name}({', '.join(map(repr, arguments))})"
