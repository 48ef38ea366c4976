"""X's names for keysyms, of which there are over two thousand, from libxkbcommon."""

import ctypes
from functools import cache

from vmcontrol.errors import InvalidActionError

_IGNORE_CASE = 1
_VOID = 0xFF_FFFF


def keysym_named(name: str) -> int:
    """0 if there is none. Case matters only where it tells two apart, as in `Eacute`."""
    # The library would also take any number for a keysym.
    if not (name.isascii() and name.isprintable()) or name.lower().startswith("0x"):
        return 0
    find = _library().xkb_keysym_from_name
    keysym = int(find(name.encode(), 0) or find(name.encode(), _IGNORE_CASE))
    return 0 if keysym == _VOID else keysym


def character_of(keysym: int) -> str:
    """Empty for a key that gives no text."""
    code = _library().xkb_keysym_to_utf32(keysym)
    return chr(code) if 0 < code <= 0x10_FFFF else ""


@cache
def _library() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libxkbcommon.so.0")
    except OSError:
        raise InvalidActionError(
            "unknown key; for X's less usual names, the host needs the package libxkbcommon0"
        ) from None
