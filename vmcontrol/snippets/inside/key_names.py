"""The keys that pyautogui has on Linux, by names that `vmcontrol.keys` reads.

It ignores any other, such as `cmd`, `volumeup` or `ctrl+s`, and so do we.
"""

from string import ascii_uppercase

MODIFIERS = frozenset(
    f"{name}{side}" for name in ("shift", "ctrl", "alt", "win") for side in ("", "left", "right")
)
TYPED_KEYS = {"enter": "\n", "space": " "}
UNSHIFTED = dict(
    zip(
        f'{ascii_uppercase}~!@#$%^&*()_+{{}}|:"<>?',
        f"{ascii_uppercase.lower()}`1234567890-=[]\\;',./",
        strict=True,
    )
)
_NAMED = frozenset((
    *MODIFIERS, *(f"f{number}" for number in range(1, 13)),
    "add", "apps", "backspace", "capslock", "decimal", "del", "delete", "divide", "down", "end",
    "enter", "esc", "escape", "help", "home", "insert", "left", "multiply", "numlock", "pagedown",
    "pageup", "pause", "pgdn", "pgup", "print", "printscreen", "prntscrn", "prtsc", "prtscr",
    "return", "right", "scrolllock", "space", "subtract", "tab", "up",
))  # fmt: skip
_CHARACTERS = {" ": "space", "\t": "tab", "\n": "enter", "\r": "enter", "\b": "backspace"}
_WITHOUT_NUM_LOCK = (
    "Insert",
    "End",
    "Down",
    "Next",
    "Left",
    "Begin",
    "Right",
    "Home",
    "Up",
    "Prior",
)
_KEYPAD = {f"num{digit}": f"KP_{name}" for digit, name in enumerate(_WITHOUT_NUM_LOCK)}


def our_name(key: str, *, num_lock: bool) -> str:
    """Empty for a key that is ignored."""
    if len(key) == 1:
        return _CHARACTERS.get(key, key if "!" <= key <= "~" else "")
    if (key := key.lower()) in _KEYPAD:
        return key if num_lock else _KEYPAD[key]
    return key if key in _NAMED else ""


def is_text(character: str) -> bool:
    """pyautogui drops all that is not ASCII. We drop only control characters and surrogates."""
    is_control = character < " " or "\x7f" <= character <= "\x9f"
    return character in _CHARACTERS or not (is_control or "\ud800" <= character <= "\udfff")
