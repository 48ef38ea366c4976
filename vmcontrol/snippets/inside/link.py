"""A snippet's way to the host, and what it may ask the display itself."""

import functools
import json
import socket
import threading

from vmcontrol.guest.server.x11 import Display

MAX_TEXT_CHARACTERS = 20_000

_NUM_LOCK_MASK = 16
_BUTTON_MASKS = {"left": 256, "middle": 512, "right": 1024}
_turn = threading.Lock()
_host: socket.socket


def connect(host: socket.socket) -> None:
    global _host
    _host = host


def perform(action: str, **fields: object) -> None:
    """Returns once it is done. If it is refused or cut short, this process is killed."""
    line = json.dumps({"request": {"action": action, **fields}})
    with _turn:
        _host.sendall(line.encode() + b"\n")
        if not _host.recv(1):
            raise SystemExit(1)


class _Screen(Display):
    def size(self) -> tuple[int, int]:
        return self._x.XDisplayWidth(self._display, 0), self._x.XDisplayHeight(self._display, 0)

    def num_lock(self) -> bool:
        return bool(self._query_pointer()[2] & _NUM_LOCK_MASK)

    def is_down(self, button: str) -> bool:
        return bool(self._query_pointer()[2] & _BUTTON_MASKS[button])


@functools.cache
def screen() -> _Screen:
    return _Screen()
