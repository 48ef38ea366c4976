"""A desktop that is watched over VNC and worked through OSWorld's guest server."""

import math
import time
from collections.abc import Sequence
from threading import Event

from vmcontrol.desktop import ConnectedDesktop, Input
from vmcontrol.errors import DesktopError
from vmcontrol.foreign.guest import ForeignGuest
from vmcontrol.guest.transport import Connect
from vmcontrol.keyboard import Stroke
from vmcontrol.pointer import PointerState
from vmcontrol.rfb.connection import Connection
from vmcontrol.rfb.messages import key_event

_RESIZE_SECONDS = 5
_FOLLOW_SECONDS = 0.5
_IDLE_KEY = 0xFF14  # Scroll Lock.


class ForeignDesktop(ConnectedDesktop):
    guest: ForeignGuest

    def __init__(
        self, connect_screen: Connect, connect_guest: Connect, *, password: str = ""
    ) -> None:
        super().__init__(connect_screen, connect_guest, password=password, compressed=True)

    def _open_guest(self, connect: Connect, token: str) -> ForeignGuest:
        return ForeignGuest(connect)

    def _open_input(self) -> Input:
        size = self.guest.take_over()
        _wake(self._screen)
        if not self._screen.framebuffer.wait_for(lambda: self.size == size, _RESIZE_SECONDS):
            raise DesktopError(
                "VNC shows a screen of {}x{}, but the guest server's is {}x{}: "
                "both must be the same display".format(*self.size, *size)
            )
        return _GuestInput(self._screen, self.guest)

    def _settle(self, cancel: Event, provisional: bool) -> bool:
        """Programs' timers cannot be seen from here, so this always waits for calm."""
        rule, framebuffer = self.settle_rule, self._screen.framebuffer
        started = time.monotonic()
        idle_since = math.inf
        while time.monotonic() - started < rule.cap and not cancel.is_set():
            watched_from = time.monotonic()
            idle = self.guest.stays_idle(rule.calm, rule.idle_share)
            idle_since = min(idle_since, watched_from) if idle else math.inf
            _wake(self._screen)
            self._screen.sync()
            now = time.monotonic()
            still = now - framebuffer.moved_at
            animated = now - max(idle_since, framebuffer.upheaved_at) >= rule.linger
            if idle and (still >= rule.calm or (animated and still >= rule.quiet)):
                return True
        return False

    def _let_guest_follow(self, cancel: Event) -> None:
        if not cancel.is_set():
            self.guest.follow(_FOLLOW_SECONDS)


class _GuestInput:
    """Implements `Input`. A connection that has been cut sends nothing more."""

    def __init__(self, screen: Connection, guest: ForeignGuest) -> None:
        self._screen = screen
        self._guest = guest
        self._held = 0

    def send_keys(self, strokes: Sequence[Stroke]) -> None:
        if strokes:
            _wake(self._screen)
            self._guest.use_keys(strokes)

    def send_pointer(self, states: Sequence[PointerState]) -> None:
        _wake(self._screen)
        self._guest.use_pointer(self._held, states)
        self._held = states[-1][1]


def _wake(screen: Connection) -> None:
    """Without input, QEMU looks at the screen only every 3 s. Releasing an idle key counts."""
    screen.framebuffer.check_alive()
    screen.send(key_event(_IDLE_KEY, down=False))
