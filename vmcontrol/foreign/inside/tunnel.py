"""A stream to one of the machine's own ports, carried by remote calls.

A child stays behind to hold the connection, and lends it to each call that asks.
"""

import base64
import os
import select
import socket
from contextlib import suppress

from vmcontrol.guest.server.errors import RequestError

_ABANDONED_SECONDS = 120
_WAIT_SECONDS = 5
_READ_AT_ONCE = 2**19


def begin(name: str, port: int) -> None:
    try:
        stream = socket.create_connection(("localhost", port), 10)
    except OSError:
        raise RequestError(f"nothing listens on port {port} of the desktop") from None
    lender = socket.socket(socket.AF_UNIX)
    lender.bind(f"\0{name}")
    lender.listen()
    if os.fork():
        return
    os.setsid()
    os.closerange(0, 3)  # The server waits for the end of our output.
    lender.settimeout(_ABANDONED_SECONDS)
    with suppress(OSError):
        while True:
            with lender.accept()[0] as caller:
                if caller.recv(1) == b"q":
                    stream.shutdown(socket.SHUT_RDWR)
                    break
                socket.send_fds(caller, [b"."], [stream.fileno()])
    os._exit(0)


def write(name: str, data: str) -> None:
    """No data means that no more will come."""
    stream = _borrow(name)
    if data:
        stream.sendall(base64.b64decode(data))
    else:
        stream.shutdown(socket.SHUT_WR)


def read(name: str) -> str | None:
    """Empty if nothing has come yet, and None at the end."""
    stream = _borrow(name)
    if not select.select([stream], [], [], _WAIT_SECONDS)[0]:
        return ""
    return base64.b64encode(stream.recv(_READ_AT_ONCE)).decode() or None


def end(name: str) -> None:
    _tell(name, b"q")


def _borrow(name: str) -> socket.socket:
    stream = socket.socket(fileno=socket.recv_fds(_tell(name, b"?"), 1, 1)[1][0])
    stream.settimeout(60)
    return stream


def _tell(name: str, word: bytes) -> socket.socket:
    lender = socket.socket(socket.AF_UNIX)
    lender.connect(f"\0{name}")
    lender.sendall(word)
    return lender
