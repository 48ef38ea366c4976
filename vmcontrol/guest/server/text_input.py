"""Typing any Unicode text as key presses, without the clipboard.

A character that the layout lacks is bound to a spare key first. A program looks a key up when it
reads the press, not when the press was made, so a spare key may be bound again only after the
program has caught up. Text therefore goes in short bursts, each waiting for the one before.
"""

import math
import time

from . import activity
from .x11 import Display

_LAYOUT_KEYS = range(9, 67)  # The main block of the keyboard.
_SPARE_KEYS = range(208, 256)  # Media keys, which no text needs.
_SHIFT = 0xFFE1
_CONTROLS = {"\b": 0xFF08, "\t": 0xFF09, "\n": 0xFF0D, "\x1b": 0xFF1B}
_REPLY_SECONDS = 0.04
_PATIENCE_SECONDS = 5
# A program that is slow but still working, as on a loaded or emulated machine, gets longer.
_WORKING_PATIENCE_SECONDS = 25
# A dialog may check a field on a timer, and ignore Return until then. GTK's Save waits 150 ms.
_VALIDATION_SECONDS = 0.25
# Blender takes a key that is let go and pressed within a millisecond for a held one, and drops it.
_SAME_KEY_SECONDS = 0.002


def _keysym(character: str) -> int:
    code = ord(character)
    return _CONTROLS.get(character, code if code < 0x100 else 0x0100_0000 + code)


class TextInput:
    def __init__(self, display: Display) -> None:
        self._display = display
        self._pinged = False
        self._typed_at = -math.inf
        self._caught_up_at = 0.0
        self._worked_at = 0.0
        self._idle_looks = 0

    def type_some(self, text: str) -> int:
        """Type the start of `text` and say how much. Returns soon, with 0 if need be."""
        if not self._wait_for_reader():
            return 0
        line, newline, _ = text[: len(_SPARE_KEYS)].partition("\n")
        if newline and self._display.in_dialog():
            if line:
                newline = ""
            elif not self._has_validated():
                time.sleep(_REPLY_SECONDS)
                return 0
        return self._type(line + newline)

    def _has_validated(self) -> bool:
        now = time.monotonic()
        if activity.measure()[1]:
            self._worked_at = now
        rested = now > max(self._caught_up_at, self._worked_at) + _VALIDATION_SECONDS
        return rested or now > self._caught_up_at + _PATIENCE_SECONDS

    def _type(self, text: str) -> int:
        keysyms = [_keysym(character) for character in text]
        keys = self._keys_for(keysyms)
        display = self._display
        caps_lock = display.caps_lock()
        if caps_lock:
            display.set_caps_lock(False)
        previous = None
        for keysym in keysyms:
            keycode, shifted = keys[keysym]
            if keycode == previous:
                display.sync()
                time.sleep(_SAME_KEY_SECONDS)
            previous = keycode
            chord = [keys[_SHIFT][0], keycode] if shifted else [keycode]
            for keycode in chord:
                display.key(keycode, True)
            for keycode in reversed(chord):
                display.key(keycode, False)
        display.sync()
        if caps_lock:
            display.set_caps_lock(True)
        self._pinged = display.ping_active_window()
        self._typed_at = time.monotonic()
        return len(keysyms)

    def _keys_for(self, keysyms: list[int]) -> dict[int, tuple[int, bool]]:
        """The key code of each keysym, and whether it needs Shift."""
        keys: dict[int, tuple[int, bool]] = {}
        for keycode, pair in zip(_LAYOUT_KEYS, self._display.keysyms(_LAYOUT_KEYS), strict=True):
            keys.setdefault(pair[0], (keycode, False))
            keys.setdefault(pair[1], (keycode, True))
        missing = sorted(set(keysyms) - set(keys))
        if missing:
            self._display.bind(_SPARE_KEYS.start, missing)
            keys.update((keysym, (_SPARE_KEYS[i], False)) for i, keysym in enumerate(missing))
        return keys

    def _wait_for_reader(self) -> bool:
        reply_by = time.monotonic() + _REPLY_SECONDS
        while (waited := time.monotonic() - self._typed_at) < _WORKING_PATIENCE_SECONDS:
            self._caught_up_at = time.monotonic()
            if self._pinged and self._display.ping_answered():
                break
            # A window that takes no pings, or has closed, is done when nothing runs any more.
            self._idle_looks = 0 if activity.measure()[1] else self._idle_looks + 1
            if self._idle_looks >= 3 and (waited > _PATIENCE_SECONDS or not self._expects_answer()):
                break
            if time.monotonic() > reply_by:
                return False
            time.sleep(0.002)
        self._typed_at = -math.inf
        self._idle_looks = 0
        return True

    def _expects_answer(self) -> bool:
        return self._pinged and self._display.pinged_window_exists()
