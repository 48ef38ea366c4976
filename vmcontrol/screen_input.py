"""Keys and the pointer, sent over the screen's connection."""

from collections.abc import Sequence

from vmcontrol.keyboard import Stroke
from vmcontrol.pointer import PointerState
from vmcontrol.rfb.connection import Connection
from vmcontrol.rfb.messages import key_event, pointer_event


class ScreenInput:
    """Implements `Input`."""

    def __init__(self, screen: Connection) -> None:
        self._screen = screen

    def send_keys(self, strokes: Sequence[Stroke]) -> None:
        physical = self._screen.takes_scan_codes
        events = (key_event(k.keysym, down, k.scan_code if physical else 0) for k, down in strokes)
        self._screen.send(b"".join(events))

    def send_pointer(self, states: Sequence[PointerState]) -> None:
        self._screen.send(b"".join(pointer_event(*point, buttons) for point, buttons in states))
