"""Starts the desktop, then is its guest server and the only way in to its screen."""

import hmac
import json
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import suppress

from vmcontrol.guest.server import desktop_session
from vmcontrol.guest.server.egress import Egress
from vmcontrol.guest.server.routes import Fields, make_routes
from vmcontrol.guest.server.streams import Handover
from vmcontrol.guest.server.web import serve
from vmcontrol.guest.server.x11 import Display

_RELAYED_AT_ONCE = 2**18


class Gate:
    """Holds the token, and the line to the root process."""

    def __init__(self, root: socket.socket) -> None:
        self._root = root
        self._replies = root.makefile("r")
        self._token = self._replies.readline().strip()
        self._lock = threading.Lock()

    def admits(self, authorization: str) -> bool:
        expected = f"Bearer {self._token}".encode()
        return hmac.compare_digest(authorization.encode(errors="replace"), expected)

    def refresh(self, fields: Fields) -> object:
        """Set the clock. With a token and entropy, also become a machine of its own."""
        entropy = bytes.fromhex(fields.get("entropy", "")).hex()
        request = json.dumps({"now": float(fields["now"]), "entropy": entropy})
        with self._lock:
            self._root.sendall(f"{request}\n".encode())
            self._replies.readline()
            self._token = fields.get("token") or self._token
        return {"status": "success"}


def main(size: str, root_socket: str, port_socket: str) -> None:
    root, listener = (socket.socket(fileno=int(each)) for each in (root_socket, port_socket))
    root.set_inheritable(False)
    listener.set_inheritable(False)
    gate = Gate(root)
    screen = socket.socket(socket.AF_UNIX)
    screen.bind("")
    screen.listen()
    screen_address = screen.getsockname()
    x_server = desktop_session.start(size, screen.detach())
    _start_sound()
    egress = Egress()

    def refresh(fields: Fields) -> object:
        if fields.get("token"):
            egress.dismiss()
        return gate.refresh(fields)

    routes = make_routes(Display()) | {
        ("POST", "/refresh"): refresh,
        ("GET", "/egress"): egress.fetch,
        ("GET", "/screen"): lambda fields: Handover(lambda host: _relay(host, screen_address)),
    }
    listener.listen(64)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    threading.Thread(target=serve, args=(listener, routes, gate.admits), daemon=True).start()
    print("Deskcraft: the desktop is up", flush=True)
    desktop_session.end_with(x_server)


def _start_sound() -> None:
    """With no card, PulseAudio plays to a null sink. At half volume, it can be turned up."""
    if shutil.which("pulseaudio"):
        subprocess.run(["pulseaudio", "--start", "--exit-idle-time=-1"])
        subprocess.run(["pactl", "set-sink-volume", "@DEFAULT_SINK@", "50%"])


def _relay(host: socket.socket, screen_address: bytes) -> None:
    with socket.socket(socket.AF_UNIX) as screen:
        screen.connect(screen_address)
        inward = threading.Thread(target=_copy, args=(host, screen), daemon=True)
        inward.start()
        _copy(screen, host)
        inward.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(_RELAYED_AT_ONCE):
            target.sendall(data)
    for end in (source, target):
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


if __name__ == "__main__":
    main(*sys.argv[1:])
