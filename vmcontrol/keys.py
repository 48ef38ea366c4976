"""Key names and chords, such as `ctrl+shift+T`, as keys of a US keyboard."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

from vmcontrol.errors import InvalidActionError
from vmcontrol.keysyms import character_of, keysym_named


@dataclass(frozen=True)
class KeyCap:
    keysym: int
    scan_code: int = 0
    """Its XT code, with 0x80 for the E0 prefix. 0 when the keyboard has no such key."""
    name: str = field(default="", compare=False)
    """Of a key that gives no text and is not on the keyboard."""

    @property
    def character(self) -> str:
        """Beyond Latin-1, a keysym is the character's number with a high bit set."""
        is_text = self.keysym < 0x100 or self.keysym >> 24 == 1
        return chr(self.keysym & 0xFF_FFFF) if is_text else ""

    @property
    def num_lock(self) -> bool | None:
        """The state in which its key gives this keysym, if that matters."""
        return _NUM_LOCK.get(self.keysym)

    @property
    def either_side(self) -> int:
        """The same for keys that do the same, such as both Ctrl keys or both Enter keys."""
        twin = _TWINS.get(self.keysym, self.keysym)
        return ord(chr(twin).lower()) if twin < 0x80 else twin


# A key of the keypad: its scan code, and its name and keysym with Num Lock on, and with it off.
_KEYPAD = (
    (0x52, "0", 0xFFB0, "insert", 0xFF9E),
    (0x4F, "1", 0xFFB1, "end", 0xFF9C),
    (0x50, "2", 0xFFB2, "down", 0xFF99),
    (0x51, "3", 0xFFB3, "next", 0xFF9B),
    (0x4B, "4", 0xFFB4, "left", 0xFF96),
    (0x4C, "5", 0xFFB5, "begin", 0xFF9D),
    (0x4D, "6", 0xFFB6, "right", 0xFF98),
    (0x47, "7", 0xFFB7, "home", 0xFF95),
    (0x48, "8", 0xFFB8, "up", 0xFF97),
    (0x49, "9", 0xFFB9, "prior", 0xFF9A),
    (0x53, "decimal", 0xFFAE, "delete", 0xFF9F),
)
_NUM_LOCK = {row[2]: True for row in _KEYPAD} | {row[4]: False for row in _KEYPAD}

# Names, X keysym, scan code.
_MODIFIERS = (
    ("shift shiftl shiftleft ⇧", 0xFFE1, 0x2A),
    ("shiftr shiftright", 0xFFE2, 0x36),
    ("ctrl control ctl ctrll controll ctrlleft controlleft ⌃", 0xFFE3, 0x1D),
    ("ctrlr controlr ctrlright controlright", 0xFFE4, 0x9D),
    ("alt altl altleft option opt ⌥", 0xFFE9, 0x38),
    ("altr altright altgr isolevel3shift", 0xFFEA, 0xB8),
    ("super superl cmd command win windows winleft meta metal metaleft hyperl ⌘ ⊞ ❖", 0xFFEB, 0xDB),
    ("superr winright metar metaright hyperr", 0xFFEC, 0xDC),
)
_FUNCTIONS = (
    ("return enter ⏎ ↵ ↩", 0xFF0D, 0x1C),
    ("tab ⇥", 0xFF09, 0x0F),
    ("escape esc ⎋", 0xFF1B, 0x01),
    ("backspace ⌫", 0xFF08, 0x0E),
    ("delete del ⌦", 0xFFFF, 0xD3),
    ("insert ins", 0xFF63, 0xD2),
    ("home", 0xFF50, 0xC7),
    ("end", 0xFF57, 0xCF),
    ("pageup pgup prior ⇞", 0xFF55, 0xC9),
    ("pagedown pgdn pgdown next ⇟", 0xFF56, 0xD1),
    ("left arrowleft leftarrow ←", 0xFF51, 0xCB),
    ("up arrowup uparrow ↑", 0xFF52, 0xC8),
    ("right arrowright rightarrow →", 0xFF53, 0xCD),
    ("down arrowdown downarrow ↓", 0xFF54, 0xD0),
    ("capslock caps ⇪", 0xFFE5, 0x3A),
    ("numlock", 0xFF7F, 0x45),
    ("scrolllock", 0xFF14, 0x46),
    ("print printscreen prtsc prtscr prntscrn", 0xFF61, 0x54),
    ("pause break", 0xFF13, 0xC6),
    ("menu apps contextmenu", 0xFF67, 0xDD),
    ("kpenter numpadenter ⌤", 0xFF8D, 0x9C),
    ("kpadd add numpadadd", 0xFFAB, 0x4E),
    ("kpsubtract subtract numpadsubtract", 0xFFAD, 0x4A),
    ("kpmultiply multiply numpadmultiply", 0xFFAA, 0x37),
    ("kpdivide divide numpaddivide", 0xFFAF, 0xB5),
    ("decimal", 0xFFAE, 0x53),
    *((f"kp{name} num{name} numpad{name}", keysym, code) for code, name, keysym, _, _ in _KEYPAD),
    *((f"kp{name}", keysym, code) for code, _, _, name, keysym in _KEYPAD),
    *((f"f{n}", 0xFFBD + n, 0x3A + n) for n in range(1, 11)),
    ("f11", 0xFFC8, 0x57),
    ("f12", 0xFFC9, 0x58),
    *((f"f{n}", 0xFFBD + n, 0) for n in range(13, 25)),
    ("xf86audiomute volumemute", 0x1008FF12, 0xA0),
    ("xf86audiolowervolume volumedown", 0x1008FF11, 0xAE),
    ("xf86audioraisevolume volumeup", 0x1008FF13, 0xB0),
    ("xf86audioplay playpause", 0x1008FF14, 0xA2),
    ("xf86back browserback", 0x1008FF26, 0xEA),
    ("xf86forward browserforward", 0x1008FF27, 0xE9),
)
# The first key's scan code, then the row without and with Shift.
_ROWS = (
    (0x02, "1234567890-=", "!@#$%^&*()_+"),
    (0x10, "qwertyuiop[]", "QWERTYUIOP{}"),
    (0x1E, "asdfghjkl;'`", 'ASDFGHJKL:"~'),
    (0x2B, "\\zxcvbnm,./", "|ZXCVBNM<>?"),
    (0x39, " ", " "),
)
_SYMBOL_NAMES = {
    " ": "space spacebar ␣", "!": "exclam", '"': "quotedbl", "#": "numbersign hash", "$": "dollar",
    "%": "percent", "&": "ampersand", "'": "apostrophe quote", "(": "parenleft", ")": "parenright",
    "*": "asterisk", "+": "plus", ",": "comma", "-": "minus dash hyphen", ".": "period dot",
    "/": "slash", ":": "colon", ";": "semicolon", "<": "less", "=": "equal equals", ">": "greater",
    "?": "question", "@": "at", "[": "bracketleft", "\\": "backslash", "]": "bracketright",
    "^": "asciicircum caret", "_": "underscore", "`": "grave backtick backquote", "{": "braceleft",
    "|": "bar pipe", "}": "braceright", "~": "asciitilde tilde",
}  # fmt: skip

_NAMED = {
    name: KeyCap(keysym, scan_code)
    for names, keysym, scan_code in _MODIFIERS + _FUNCTIONS
    for name in names.split()
}
_SYMBOLS = {name: symbol for symbol, names in _SYMBOL_NAMES.items() for name in names.split()}
_PLAIN = {c: KeyCap(ord(c), first + i) for first, row, _ in _ROWS for i, c in enumerate(row)}
_SHIFTED = {c: KeyCap(ord(c), first + i) for first, _, row in _ROWS for i, c in enumerate(row)}
_WITH_SHIFT = {key.scan_code: key for key in _SHIFTED.values()}
_SHIFTS = (_NAMED["shift"], _NAMED["shiftr"])
_MODIFIER_KEYSYMS = {keysym for _, keysym, _ in _MODIFIERS}
_BY_KEYSYM = {key.keysym: key for key in _NAMED.values()}
_TWINS = {
    **{
        _NAMED[f"{name}r"].keysym: _NAMED[name].keysym for name in ("shift", "ctrl", "alt", "super")
    },
    **{keysym: _NAMED[name].keysym for _, _, _, name, keysym in _KEYPAD if name in _NAMED},
    # KP_Enter and ISO_Enter, KP_Space, KP_Tab.
    0xFF8D: 0xFF0D,
    0xFE34: 0xFF0D,
    0xFF80: 0x20,
    0xFF89: 0xFF09,
}
_CHARACTERS = {
    _NAMED["return"].keysym: "\n",
    _NAMED["tab"].keysym: "\t",
    _NAMED["backspace"].keysym: "\b",
    _NAMED["capslock"].keysym: "",
    # From KP_Multiply to KP_9, a keysym ends in its character's code.
    **{keysym: chr(keysym & 0x7F) for keysym in range(0xFFAA, 0xFFBA)},
}
_FUNCTION_KEYSYMS = range(0xFD00, 0x1_0000)
# Menus write ⌘⇧T, with nothing between.
_UNJOINED = re.compile(r"([⌘⌥⌃⇧])(?=[^\s+])")


def parse_chord(text: str) -> list[KeyCap]:
    """The keys to press, modifiers first. A key that is named twice is pressed twice.

    Case matters only for a letter on its own.
    """
    joined = _UNJOINED.sub(r"\1+", text)
    # A plus is a separator only after a name, so "ctrl++" ends with the plus key.
    names = [text] if len(text) == 1 else re.findall(r"\s*(\+|[^+]*)\s*\+", joined.strip() + "+")
    if len(text) > 1 and re.sub(r"\s", "", "+".join(names)) != re.sub(r"\s", "", joined):
        raise InvalidActionError(f"malformed key combination {text!r}; write it like ctrl+s")
    keys: list[KeyCap] = []
    for name in names:
        keys += _keys_named(name.lower() if len(names) > 1 and name.isascii() else name, text)
    if len({key.num_lock for key in keys} - {None}) > 1:
        raise InvalidActionError(f"{text[:80]!r} needs Num Lock both on and off")
    if any(key in _SHIFTS for key in keys):
        # A server that goes by keysyms would lift Shift to give an unshifted one.
        keys = [_WITH_SHIFT.get(key.scan_code, key) for key in keys]
    held = [key for key in keys if key.keysym in _MODIFIER_KEYSYMS]
    pressed = [key for key in keys if key not in held]
    return [*dict.fromkeys(held), *pressed] if pressed else held


def parse_key(text: str) -> KeyCap:
    key, *others = parse_chord(text)
    if others:
        raise InvalidActionError(
            f"{text[:80]!r} is more than one key; name one, such as shift or a"
        )
    return key


def is_modifiers(text: str) -> bool:
    return all(key.keysym in _MODIFIER_KEYSYMS for key in parse_chord(text))


def text_of(chord: str, held: Iterable[str] = ()) -> str | None:
    """What it types while those keys are down, with `\\b` for BackSpace. None for a shortcut."""
    keys = parse_chord(chord)
    pressed = [key for key in keys if key.keysym not in _MODIFIER_KEYSYMS]
    keys += [key for each in held for key in parse_chord(each)]
    modifiers = {key for key in keys if key.keysym in _MODIFIER_KEYSYMS}
    if pressed and modifiers.difference(_SHIFTS):
        return None
    if modifiers:
        pressed = [_WITH_SHIFT.get(key.scan_code, key) for key in pressed]
    if not all(key.character or key.either_side in _CHARACTERS for key in pressed):
        return None
    return "".join(key.character or _CHARACTERS[key.either_side] for key in pressed)


def _keys_named(name: str, chord: str) -> list[KeyCap]:
    name = {"\n": "return", "\t": "tab", " ": "space"}.get(name, name.strip())
    word = re.sub(r"[-_ \ufe0e\ufe0f]", "", name.lower())
    if word in _NAMED:
        return [_NAMED[word]]
    if word in ("isolefttab", "backtab"):
        return [_SHIFTS[0], _NAMED["tab"]]
    if len(name) == 1 or word in _SYMBOLS:
        return _keys_giving(_SYMBOLS.get(word, name))
    if not (keysym := keysym_named(name)):
        raise InvalidActionError(
            f"unknown key {name[:40]!r} in {chord[:80]!r}; "
            "keys are named like a, Return, Page_Down or F5, and joined with +"
        )
    if keysym not in _FUNCTION_KEYSYMS and (character := character_of(keysym)):
        return _keys_giving(character)
    return [_BY_KEYSYM.get(keysym) or KeyCap(keysym, name=name)]


def _keys_giving(character: str) -> list[KeyCap]:
    if character in _PLAIN:
        return [_PLAIN[character]]
    if character in _SHIFTED:
        return [_SHIFTS[0], _SHIFTED[character]]
    if unicodedata.category(character) in ("Cc", "Cs"):
        raise InvalidActionError(f"unknown key {character!r}")
    return [KeyCap(ord(character) if ord(character) < 0x100 else 0x0100_0000 + ord(character))]
