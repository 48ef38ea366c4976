"""Django spools a request's whole body before it asks who sent it, so this asks first."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib import import_module

from channels.db import database_sync_to_async
from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.http.cookie import parse_cookie

from evaluations.accounts import tokens
from evaluations.accounts.people import is_researcher
from evaluations.text import megabytes
from frontend.json_requests import Message, Receive, Send

ANYONES_BYTES = 2**20
RESEARCHERS_BYTES = 5 * 2**30
"""Above what any form takes, so that a file a little too large gets that form's own advice."""
_DISCARDING_SECONDS = 5

Application = Callable[[Message, Receive, Send], Awaitable[None]]


async def limited(application: Application, scope: Message, receive: Receive, send: Send) -> None:
    headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
    received, limit = 0, ANYONES_BYTES

    async def fits(size: int, more_to_come: bool) -> bool:
        nonlocal limit
        if size > limit == ANYONES_BYTES and await database_sync_to_async(_is_researcher)(headers):
            limit = RESEARCHERS_BYTES
        if size > limit:
            await _refuse(send, limit, receive if more_to_come else None)
        return size <= limit

    async def receive_counted() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        is_taken = await fits(received, message.get("more_body", False))
        return message if is_taken else {"type": "http.disconnect"}

    if await fits(int(headers.get(b"content-length", 0)), more_to_come=True):
        await application(scope, receive_counted, send)


def _is_researcher(headers: dict[bytes, str]) -> bool:
    request = HttpRequest()
    key = parse_cookie(headers.get(b"cookie", "")).get(settings.SESSION_COOKIE_NAME)
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
    user = tokens.bearer_of(headers.get(b"authorization", "")) or get_user(request)
    return isinstance(user, User) and is_researcher(user)


async def _refuse(send: Send, limit: int, rest: Receive | None) -> None:
    text = f"A request holds at most {megabytes(limit)}."
    if limit == ANYONES_BYTES:
        text += " To upload more, sign in as a researcher, or send a researcher's token."
    body = f"{text}\n".encode()
    headers = [(b"content-type", b"text/plain"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 413, "headers": headers})
    await send({"type": "http.response.body", "body": body, "more_body": True})
    # A sender that is hung up on never reads the answer, and a proxy takes us for dead.
    with suppress(TimeoutError):
        async with asyncio.timeout(_DISCARDING_SECONDS):
            while rest and (await rest()).get("more_body"):
                pass
    await send({"type": "http.response.body"})
