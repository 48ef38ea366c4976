"""The remote agents' HTTP API.

It is plain ASGI, beside Django's handler, which would keep a thread and a database connection
for each request that waits, and would read a whole body before anyone had checked the token.
"""

import asyncio
import contextlib
import json
import logging
import re
from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qs
from uuid import UUID

from django.db import DatabaseError, OperationalError

from evaluations.agents.remote.rendering import render
from evaluations.agents.remote.wire import (
    MAX_BYTES_WITH_EXCHANGE,
    MAX_SPELLINGS_BYTES,
    READINGS,
    MalformedStepError,
    OversizeStepError,
    Step,
    parse_spellings,
    parse_step,
)
from evaluations.sessions.remote import exchange, png_cache, spellings, tokens
from evaluations.store.hashed_files import IMAGES
from frontend import pool_api
from frontend.json_requests import (
    POLL_SECONDS,
    Message,
    Receive,
    RefusedError,
    Send,
    bearer,
    read_body,
    until_hung_up,
)
from frontend.live.hub import Follower, hub
from frontend.live.threads import in_agents_thread

log = logging.getLogger(__name__)

Look = Callable[[], exchange.Standing]

DEFAULT_WAIT_SECONDS = 25
LONGEST_WAIT_SECONDS = 60

_ROUTE = re.compile(
    rf"{tokens.PREFIX}([0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}})/+(observation|step|spelling)/?"
)
_METHODS = {"observation": ("GET",), "step": ("POST",), "spelling": ("GET", "POST")}
_OPTIONAL = (*READINGS, "history", "turns", "webp")


async def remote_api(scope: Message, receive: Receive, send: Send) -> None:
    status, headers = 200, {"content-type": "application/json", "cache-control": "no-store"}
    try:
        answer = await _answer(scope, receive)
    except RefusedError as refusal:
        status, answer = refusal.status, {"error": str(refusal), "code": refusal.code}
        headers |= {name.replace("_", "-"): value for name, value in refusal.headers.items()}
    except DatabaseError as error:
        log.warning("A remote agent's request failed: %s", error)
        status, answer = 503, {"error": "The database is away. Try again.", "code": "unavailable"}
    body = json.dumps(answer).encode()
    headers["content-length"] = str(len(body))
    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": encoded})
    await send({"type": "http.response.body", "body": body})


async def _answer(scope: Message, receive: Receive) -> dict[str, object]:
    if scope["path"].startswith(pool_api.PREFIX):
        return await pool_api.answer(scope, receive)
    if not (route := _ROUTE.fullmatch(scope["path"])):
        advice = "Use the session's address, followed by /observation or /step."
        raise RefusedError(404, "not_found", advice)
    session_id, resource = UUID(route[1]), route[2]
    _check_token(scope, session_id)
    if scope["method"] not in (methods := _METHODS[resource]):
        advice = f"Use {' or '.join(methods)} for /{resource}."
        raise RefusedError(405, "method", advice, allow=", ".join(methods))
    if resource == "spelling":
        return await _spelling(session_id, scope, receive)
    if resource == "step":
        body = await read_body(receive, MAX_BYTES_WITH_EXCHANGE, "A step with its exchange")
        return await _take_step(session_id, body)
    wants, after = _choices(scope)
    look = partial(exchange.standing, session_id, [w for w in wants if w != "webp"], after)
    now = await _wait_for_turn(session_id, look, _wait_seconds(scope), receive)
    if not now.observation:
        return {"status": now.status}
    png_of = None if "webp" in wants else partial(png_cache.png_of, session_id)
    shown = await asyncio.to_thread(render, now.observation, IMAGES, png_of)
    return {"status": now.status, "observation": now.number, **shown, **now.optional}


def _check_token(scope: Message, session_id: UUID) -> None:
    if not tokens.is_token_for(session_id, bearer(scope)):
        advice = "Send this session's token in the header Authorization: Bearer TOKEN."
        raise RefusedError(401, "token", advice, www_authenticate="Bearer")


def _wait_seconds(scope: Message) -> float:
    asked = parse_qs(scope["query_string"].decode("latin-1")).get("wait")
    with contextlib.suppress(ValueError):
        seconds = float(asked[-1]) if asked else DEFAULT_WAIT_SECONDS
        if 0 <= seconds <= LONGEST_WAIT_SECONDS:
            return seconds
    raise RefusedError(400, "malformed", f"wait is from 0 to {LONGEST_WAIT_SECONDS} seconds.")


def _choices(scope: Message) -> tuple[list[str], int]:
    """The optional fields that an observation is to have, and the number that it is to follow."""
    query = parse_qs(scope["query_string"].decode("latin-1"))
    wants = [name for names in query.get("with", ()) for name in names.split(",")]
    if not set(wants) <= set(_OPTIONAL):
        advice = f"with takes any of {', '.join(_OPTIONAL)}, with commas between."
        raise RefusedError(400, "malformed", advice)
    if not re.fullmatch("[0-9]{1,9}", after := query.get("after", ["0"])[-1]):
        raise RefusedError(400, "malformed", "after is an observation's number.")
    return wants, int(after)


async def _take_step(session_id: UUID, body: bytes) -> dict[str, object]:
    try:
        await _submit(session_id, await asyncio.to_thread(parse_step, body))
    except OversizeStepError as error:
        raise RefusedError(413, "too_large", str(error)) from None
    except MalformedStepError as error:
        raise RefusedError(400, "malformed", str(error)) from None
    except exchange.StaleStepError as error:
        raise RefusedError(409, error.code, str(error)) from None
    return {"status": "accepted"}


async def _spelling(session_id: UUID, scope: Message, receive: Receive) -> dict[str, object]:
    if scope["method"] == "GET":
        look = partial(spellings.wanted, session_id)
        now = await _wait_for_turn(spellings.topic(session_id), look, _wait_seconds(scope), receive)
        return {"status": now.status, **now.optional}
    try:
        given = parse_spellings(await read_body(receive, MAX_SPELLINGS_BYTES, "A spelling"))
    except MalformedStepError as error:
        raise RefusedError(400, "malformed", str(error)) from None
    await in_agents_thread(partial(spellings.submit, session_id, given))
    return {"status": "accepted"}


async def _submit(session_id: UUID, step: Step) -> None:
    """It waits for a database that is away or full, since a client that gives up is a miss."""
    clock = asyncio.get_running_loop().time
    deadline = clock() + LONGEST_WAIT_SECONDS
    while True:
        try:
            await in_agents_thread(partial(exchange.submit, session_id, step))
        except OperationalError:
            if clock() >= deadline:
                raise
            await asyncio.sleep(POLL_SECONDS)
        else:
            return


async def _wait_for_turn(
    topic: UUID, look: Look, seconds: float, receive: Receive
) -> exchange.Standing:
    clock = asyncio.get_running_loop().time
    deadline = clock() + seconds
    follower = Follower(topic)
    hung_up = asyncio.create_task(until_hung_up(receive))
    try:
        while True:
            follower.changed.clear()
            now = await in_agents_thread(look)
            left = deadline - clock()
            if now.status in ("ready", "ended") or left <= 0 or hung_up.done():
                return now
            hub.join(follower)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(follower.changed.wait(), min(left, POLL_SECONDS))
    finally:
        hub.leave(follower)
        hung_up.cancel()
