"""HTTP to a server that is not trusted: every reply is bounded in size and in time."""

import http.client
import socket
import time
from collections.abc import Callable
from typing import Any

from vmcontrol.errors import DesktopError, GuestCommandError
from vmcontrol.guest.server.limits import HANDED_OVER
from vmcontrol.interfaces import GuestReply

Connect = Callable[[], socket.socket]


class _DeadlineSocket(socket.socket):
    """A plain time-out starts again with each byte, so a trickle could hold us for ever."""

    deadline: float

    def recv_into(self, *args: Any, **kwargs: Any) -> int:
        self.settimeout(max(self.deadline - time.monotonic(), 1e-6))
        if time.monotonic() > self.deadline:
            raise TimeoutError("timed out")
        return super().recv_into(*args, **kwargs)


def exchange(
    connect: Connect,
    path: str,
    content: tuple[str, bytes] | None,
    *,
    seconds: float,
    max_bytes: int,
    token: str = "",
) -> tuple[int, bytes]:
    """POST `content`, a media type and a body, or GET without it. Gives the status and reply."""
    method = "GET" if content is None else "POST"
    reply = send(connect, method, path, content, seconds=seconds, max_bytes=max_bytes, token=token)
    return reply.status, reply.body


def send(
    connect: Connect,
    method: str,
    path: str,
    content: tuple[str, bytes] | None,
    *,
    seconds: float,
    max_bytes: int,
    token: str = "",
) -> GuestReply:
    connection = http.client.HTTPConnection("localhost")  # DevTools answers to no other name.
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        connection.sock = channel = _DeadlineSocket(fileno=connect().detach())
        channel.deadline = time.monotonic() + seconds
        channel.settimeout(seconds)
        if content is None:
            connection.request(method, path, headers=headers)
        else:
            connection.request(method, path, content[1], {"Content-Type": content[0], **headers})
        with connection.getresponse() as response:
            # Chunk sizes would be another number to distrust, and no guest server needs them.
            if response.length is None or response.length > max_bytes:
                raise DesktopError(f"the desktop's reply to {path} is too large, or of no length")
            kind = response.getheader("Content-Type", "")
            return GuestReply(response.status, kind, response.read())
    except (OSError, http.client.HTTPException) as error:
        raise DesktopError(f"the desktop does not answer: {str(error)[:200]}") from error
    finally:
        connection.close()


def open_stream(connect: Connect, port: int, *, seconds: float, token: str = "") -> socket.socket:
    """Have the server join this connection to one of the desktop's own ports."""
    body = f"port={port:d}"
    head = [f"Content-Length: {len(body)}", *([f"Authorization: Bearer {token}"] if token else [])]
    try:
        with _DeadlineSocket(fileno=connect().detach()) as channel:
            channel.deadline = time.monotonic() + seconds
            channel.settimeout(seconds)
            channel.sendall("\r\n".join(["POST /connect HTTP/1.0", *head, "", body]).encode())
            # Exactly so much: what follows is the stream's.
            answer = bytearray(len(HANDED_OVER))
            unread = memoryview(answer)
            while unread and (count := channel.recv_into(unread)):
                unread = unread[count:]
            if answer == HANDED_OVER:
                stream = socket.socket(fileno=channel.detach())
                stream.settimeout(None)
                return stream
    except OSError as error:
        raise DesktopError(f"the desktop does not answer: {str(error)[:200]}") from error
    if answer.startswith(b"HTTP/1.0 502"):
        raise GuestCommandError(f"nothing listens on port {port} of the desktop")
    raise DesktopError(f"the desktop refused a stream: {bytes(answer)!r}")
