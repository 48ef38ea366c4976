"""What the plain ASGI routes share: reading a request, and refusing one."""

from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

# Redis wakes a waiting request early. It also polls the database, in case a message is lost.
POLL_SECONDS = 1


class RefusedError(Exception):
    def __init__(self, status: int, code: str, message: str, **headers: str) -> None:
        super().__init__(message)
        self.status, self.code, self.headers = status, code, headers


def bearer(scope: Message) -> str:
    """The request's token. Empty if it has none."""
    header: bytes = dict(scope["headers"]).get(b"authorization", b"")
    scheme, _, token = header.decode("latin-1").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


async def read_body(receive: Receive, most: int, noun: str) -> bytes:
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise RefusedError(400, "malformed", "The body was cut short.")
        body += message.get("body", b"")
        if len(body) > most:
            raise RefusedError(413, "too_large", f"{noun} holds at most {most:,} bytes.")
        if not message.get("more_body"):
            return bytes(body)


async def until_hung_up(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
