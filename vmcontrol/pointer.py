"""Moving the pointer and pressing its buttons."""

import math
import time
from collections.abc import Callable, Sequence
from threading import Event

from vmcontrol.guest.client import GuestClient
from vmcontrol.rfb.connection import Connection

Point = tuple[int, int]
PointerState = tuple[Point, int]
"""Where the pointer is, and a bit for each button that is down."""

LEFT, MIDDLE, RIGHT = 1, 2, 4
BUTTONS = {"left": LEFT, "middle": MIDDLE, "right": RIGHT}
WHEEL = {"up": 8, "down": 16, "left": 32, "right": 64}

# The most that common toolkits allow between the presses of a double click, and a little more.
_DOUBLE_CLICK_SECONDS = 0.55
_DOUBLE_CLICK_PIXELS = 10
_DRAG_STEPS = 12
_NO_PRESS = (0, (0, 0), -math.inf)


class Pointer:
    def __init__(
        self, screen: Connection, guest: GuestClient, send: Callable[[Sequence[PointerState]], None]
    ) -> None:
        self._send = send
        self._screen = screen
        self._guest = guest
        self._held = 0
        self._last_press = _NO_PRESS

    def position(self) -> Point:
        """Ask the guest, since programs move the pointer too."""
        self._screen.sync()
        return self._guest.pointer()

    def move(self, point: Point) -> None:
        self._send([(point, self._held)])

    def avoid_double_click(self, button: int, point: Point, cancel: Event, times: int = 1) -> bool:
        """Wait until presses here cannot pair up with the last one. False if cancelled."""
        last_button, last_point, pressed_at = self._last_press
        # GTK counts on from an earlier double click, wherever that was, and so miscounts this one.
        near = times > 1 or math.dist(point, last_point) <= _DOUBLE_CLICK_PIXELS
        wait = pressed_at + _DOUBLE_CLICK_SECONDS - time.monotonic()
        return not (button == last_button and near and wait > 0 and cancel.wait(wait))

    def allow_double_click(self) -> None:
        self._last_press = _NO_PRESS

    def click(self, button: int, point: Point, times: int) -> None:
        self._held &= ~button
        up, down = (point, self._held), (point, self._held | button)
        self._send([up, *[down, up] * times])
        self._last_press = (button, point, time.monotonic())

    def press(self, button: int, point: Point) -> None:
        self.move(point)
        self._held |= button
        self.move(point)
        self._last_press = (button, point, time.monotonic())

    def release(self, button: int, point: Point) -> None:
        self._held &= ~button
        self.move(point)

    @property
    def is_dragging(self) -> bool:
        return bool(self._held)

    def glide(self, start: Point, end: Point, let_guest_follow: Callable[[], None]) -> None:
        """Move in steps. Drag and drop starts only after some motion, and needs answers."""
        for step in range(1, _DRAG_STEPS + 1):
            let_guest_follow()
            x, y = (
                round(a + (b - a) * step / _DRAG_STEPS) for a, b in zip(start, end, strict=True)
            )
            self.move((x, y))
        let_guest_follow()
