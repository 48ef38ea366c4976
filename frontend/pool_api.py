"""The pools' HTTP API. It is plain ASGI, for the reasons that the remote agents' API is."""

import asyncio
import contextlib
from typing import Any
from uuid import UUID

from channels.db import database_sync_to_async

from evaluations.agents.remote import pool_wire
from evaluations.agents.remote.pool_wire import FromServer, GivingUp, Heartbeat
from evaluations.catalog import pools
from evaluations.sessions import pool_servers, pool_tokens
from evaluations.sessions.remote import tokens
from frontend.json_requests import (
    POLL_SECONDS,
    Message,
    Receive,
    RefusedError,
    bearer,
    read_body,
    until_hung_up,
)
from frontend.live.hub import Follower, hub

PREFIX = f"{tokens.PREFIX}pool/"
MAX_BODY_BYTES = 128 * 1024
_RESOURCES = ("heartbeat", "give-up", "leave")


async def answer(scope: Message, receive: Receive) -> dict[str, Any]:
    resource = scope["path"].removeprefix(PREFIX).strip("/")
    if resource not in _RESOURCES:
        raise RefusedError(404, "not_found", f"After {PREFIX} comes {', '.join(_RESOURCES)}.")
    pool = await database_sync_to_async(_pool_of)(token := bearer(scope))
    if scope["method"] != "POST":
        raise RefusedError(405, "method", f"Use POST for /{resource}.", allow="POST")
    body = await read_body(receive, MAX_BODY_BYTES, "A pool's request")
    try:
        if resource == "heartbeat":
            return await _heartbeat(pool, token, pool_wire.parse(Heartbeat, body), receive)
        if resource == "give-up":
            message = pool_wire.parse(GivingUp, body)
            await database_sync_to_async(pool_servers.give_up)(pool, message)
        else:
            server = pool_servers.id_of(pool, pool_wire.parse(FromServer, body).server)
            await database_sync_to_async(pool_servers.leave)(server)
    except pool_wire.MalformedMessageError as error:
        raise RefusedError(400, "malformed", str(error)) from None
    return {"status": "accepted"}


def _pool_of(token: str) -> str:
    if not (pool := pool_tokens.pool_of(token)):
        advice = (
            "That is no pool's token, or it was revoked. Send it as Authorization: Bearer TOKEN."
        )
        raise RefusedError(401, "token", advice, www_authenticate="Bearer")
    return pool


def _sessions(server: UUID, token: str) -> list[UUID] | None:
    found = pool_servers.sessions_of(server)
    # Again, since it may have been revoked while the request waited.
    _pool_of(token)
    return found


async def _heartbeat(pool: str, token: str, beat: Heartbeat, receive: Receive) -> dict[str, Any]:
    await database_sync_to_async(pool_servers.note_heartbeat)(pool, beat)
    clock, server = asyncio.get_running_loop().time, pool_servers.id_of(pool, beat.server)
    deadline = clock() + min(beat.wait, pools.heartbeat_seconds())
    follower = Follower(server)
    hung_up = asyncio.create_task(until_hung_up(receive))
    hung_up.add_done_callback(lambda _: follower.changed.set())
    try:
        while True:
            follower.changed.clear()
            own = await database_sync_to_async(_sessions)(server, token)
            if hung_up.done():
                await database_sync_to_async(pool_servers.note_hang_up)(server)
                break
            if own is None or set(own) - set(beat.playing) or clock() >= deadline:
                break
            hub.join(follower)
            with contextlib.suppress(TimeoutError):
                left = min(deadline - clock(), POLL_SECONDS)
                await asyncio.wait_for(follower.changed.wait(), left)
    finally:
        hub.leave(follower)
        hung_up.cancel()
    return {"status": "serving", "name": pool, "sessions": list(map(_invitation, own or ()))}


def _invitation(session_id: UUID) -> dict[str, str]:
    return {
        "session": str(session_id),
        "path": tokens.address("", session_id),
        "token": tokens.token_for(session_id),
    }
