"""The host's end of a stream to a machine's port.

It goes through the guest server, as the machine's address may be a forwarded port of the host's.
"""

import base64
import secrets
import socket
from contextlib import suppress
from threading import Thread

from pydantic import TypeAdapter

from vmcontrol.errors import DesktopError, GuestCommandError
from vmcontrol.foreign.remote_call import remote_call
from vmcontrol.guest.transport import Connect

_SENT_AT_ONCE = 2**17
_NOTHING = TypeAdapter[None](None)
_DATA = TypeAdapter[str | None](str | None)
_BROKEN = (DesktopError, GuestCommandError, OSError, ValueError)


def open_tunnel(connect: Connect, port: int) -> socket.socket:
    name = secrets.token_hex(16)
    remote_call(connect, _NOTHING, "tunnel.begin", name, port)
    ours, theirs = socket.socketpair()

    def inward() -> None:
        with suppress(*_BROKEN):
            while data := ours.recv(_SENT_AT_ONCE):
                remote_call(
                    connect, _NOTHING, "tunnel.write", name, base64.b64encode(data).decode()
                )
            remote_call(connect, _NOTHING, "tunnel.write", name, "")

    def outward() -> None:
        with ours:
            with suppress(*_BROKEN):
                while (data := remote_call(connect, _DATA, "tunnel.read", name)) is not None:
                    # Sending nothing fails too, once the caller has closed its end.
                    ours.sendall(base64.b64decode(data))
            with suppress(OSError):
                ours.shutdown(socket.SHUT_RDWR)
            writer.join()
        with suppress(*_BROKEN):
            remote_call(connect, _NOTHING, "tunnel.end", name)

    writer = Thread(target=inward, name="tunnel-in", daemon=True)
    writer.start()
    Thread(target=outward, name="tunnel-out", daemon=True).start()
    return theirs
