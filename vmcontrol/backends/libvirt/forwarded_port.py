"""The way into a machine: one port on loopback, which QEMU forwards to its guest server."""

import json
import secrets
import socket
import time
from functools import partial

from vmcontrol.backends.libvirt.machine import Machine
from vmcontrol.desktop import ConnectedDesktop
from vmcontrol.errors import DesktopError
from vmcontrol.guest.handover import ask_for_stream
from vmcontrol.guest.transport import exchange
from vmcontrol.settling import SettleRule

_ANSWER_SECONDS = 30
# Emulated, everything costs the guest ten times as much, our looking at it included.
EMULATED_SETTLING = SettleRule(
    rest=0.15, quiet=0.15, calm=0.5, linger=2, idle_share=0.2, stir=0.01, look_every=0.06, cap=60,
    follow=5, watch=3,
)  # fmt: skip


def connect(machine: Machine) -> socket.socket:
    channel = socket.create_connection(("127.0.0.1", machine.port), _ANSWER_SECONDS)
    channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return channel


def open_desktop(machine: Machine) -> ConnectedDesktop:
    screen, guest = partial(_connect_screen, machine), partial(connect, machine)
    desktop = ConnectedDesktop(screen, guest, token=machine.token, compressed=True)
    if not machine.kvm:
        desktop.settle_rule = EMULATED_SETTLING
    return desktop


def answers(machine: Machine, seconds: float) -> bool:
    """QEMU takes a connection whether or not the guest listens, so it takes a request to know."""
    try:
        return _call(machine, "/activity", None, seconds) == 200
    except DesktopError:
        return False


def set_clock(machine: Machine) -> None:
    _refresh(machine)


def make_unique(machine: Machine, token: str) -> None:
    """Give the guest the time, and a token and a random state of its own."""
    _refresh(machine, token=token, entropy=secrets.token_hex(64))


def _refresh(machine: Machine, **fields: str) -> None:
    body = json.dumps({"now": time.time(), **fields}).encode()
    status = _call(machine, "/refresh", ("application/json", body), _ANSWER_SECONDS)
    if status != 200:
        raise DesktopError(f"the desktop answered /refresh with status {status}")


def _call(machine: Machine, path: str, content: tuple[str, bytes] | None, seconds: float) -> int:
    opener = partial(connect, machine)
    return exchange(opener, path, content, seconds=seconds, max_bytes=4096, token=machine.token)[0]


def _connect_screen(machine: Machine) -> socket.socket:
    channel = connect(machine)
    try:
        if not ask_for_stream(channel, "/screen", machine.token):
            raise DesktopError("the desktop is not running, or refused its screen")
    except BaseException:
        channel.close()
        raise
    return channel
