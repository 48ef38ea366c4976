"""Pressing keys and typing text."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event

from vmcontrol.errors import DesktopError, InvalidActionError
from vmcontrol.guest.client import GuestClient
from vmcontrol.keys import KeyCap
from vmcontrol.rfb.connection import Connection

Stroke = tuple[KeyCap, bool]
"""A key, and whether it goes down."""

# Surrogates, and control characters other than backspace, tab, line ends and escape.
_UNTYPABLE = re.compile("[\x00-\x07\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f-\x9f\ud800-\udfff]")
_STALL_SECONDS = 30


class Keyboard:
    def __init__(
        self, screen: Connection, guest: GuestClient, send: Callable[[Sequence[Stroke]], None]
    ) -> None:
        self._send = send
        self._screen = screen
        self._guest = guest

    def press(self, keys: Sequence[KeyCap], times: int = 1) -> None:
        self._set_num_lock(keys)
        # One write, so that a stall between press and release cannot set off auto-repeat.
        self._send((_down(keys) + _up(keys)) * times)

    def change(self, key: KeyCap, *, down: bool) -> None:
        self._set_num_lock([key] if down else [])
        self._send([(key, down)])

    @contextmanager
    def holding(self, keys: Sequence[KeyCap]) -> Iterator[None]:
        self._set_num_lock(keys)
        self._send(_down(keys))
        try:
            yield
        finally:
            self._send(_up(keys))

    def type_text(self, text: str, cancel: Event) -> int:
        """Say how many characters arrived. Any line end is one press of Return."""
        if bad := _UNTYPABLE.search(text):
            raise InvalidActionError(
                f"cannot type U+{ord(bad[0]):04X}, at position {bad.start()}: it is not text"
            )
        pieces = re.findall(r"\r\n|.", text, re.DOTALL)
        presses = text.replace("\r\n", "\n").replace("\r", "\n")
        # The guest types, so what was sent to the screen before must have got there first.
        self._screen.sync()
        done, progressed_at = 0, time.monotonic()
        while done < len(presses) and not cancel.is_set():
            self._screen.framebuffer.check_alive()
            if typed := self._guest.type_some(presses[done:]):
                done, progressed_at = done + typed, time.monotonic()
            elif time.monotonic() - progressed_at > _STALL_SECONDS:
                raise DesktopError(f"the desktop took no typing for {_STALL_SECONDS} s")
        return sum(map(len, pieces[:done]))

    def _set_num_lock(self, keys: Sequence[KeyCap]) -> None:
        """Some programs go by the keypad's key codes and others by its keysyms."""
        for state in {key.num_lock for key in keys if key.num_lock is not None}:
            self._screen.sync()
            self._guest.set_num_lock(state)


def _down(keys: Sequence[KeyCap]) -> list[Stroke]:
    strokes: list[Stroke] = []
    for key in keys:
        strokes += [(key, False), (key, True)] if (key, True) in strokes else [(key, True)]
    return strokes


def _up(keys: Sequence[KeyCap]) -> list[Stroke]:
    return [(key, False) for key in reversed(dict.fromkeys(keys))]
