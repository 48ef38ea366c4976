"""One browser's socket.

Down go `update` (new events and the status), `stored` or `refused` (a command's fate), `error`,
and screen packets as binary messages. Up come `command`, `input`, `keyframe` and `present`.
"""

import asyncio
import contextlib
import json
import logging
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any
from urllib.parse import parse_qs

from channels.generic.websocket import AsyncWebsocketConsumer
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.core.exceptions import ObjectDoesNotExist
from django.http import HttpRequest

from evaluations.models import Session
from evaluations.protocol.commands import CommandRefusedError
from evaluations.sessions import control, parking, takeover_input
from evaluations.store import log_context
from evaluations.visibility.access import Viewer, find_viewer, visible_sessions
from evaluations.visibility.feed import SessionFeed
from frontend.live import rate_limit
from frontend.live.hub import Follower, hub
from frontend.live.threads import in_thread

log = logging.getLogger(__name__)

POLL_SECONDS = 2.0
IDENTIFY_SECONDS = 5.0
SHORTEST_GAP_SECONDS = 0.03
LONGEST_MESSAGE = 200_000
MOST_WAITING_REPLIES = 100
MOST_SOCKETS_EACH = 50
NO_ACCESS, SERVER_FAULT = 4403, 4500

_open_sockets: Counter[int] = Counter()


class SessionConsumer(AsyncWebsocketConsumer):  # type: ignore[misc]
    """Receiving never waits for sending, so a stalled viewer's commands are still stored."""

    _follower: Follower | None = None
    _user_id: int | None = None

    async def connect(self) -> None:
        try:
            session, user = await in_thread(self._authorise)
        except ObjectDoesNotExist:
            await self.close()
            return
        if _open_sockets[user.pk] >= MOST_SOCKETS_EACH:
            log.warning("The account %s has too many sockets open", user.pk)
            await self.close()
            return
        self._user_id, self._pace = user.pk, rate_limit.Pace()
        _open_sockets[user.pk] += 1
        await self.accept()
        self._replies: asyncio.Queue[dict[str, object]] = asyncio.Queue(MOST_WAITING_REPLIES)
        self._follower = follower = Follower(session.id)
        hub.join(follower)
        feed = SessionFeed(session.id, self._identify, _resume_point(self.scope["query_string"]))
        jobs: list[Callable[[], Awaitable[None]]] = [
            partial(self._send_updates, feed, follower),
            partial(self._send_screen, follower),
            self._send_replies,
            partial(self._watch_access, feed, follower),
        ]
        self._senders = [asyncio.create_task(self._or_close(job)) for job in jobs]

    async def __call__(self, scope: dict[str, Any], *channels: Any) -> None:
        self._session_id = scope["url_route"]["kwargs"]["session_id"]
        # Unlike `disconnect`, this also runs when a handler raises.
        try:
            with log_context.about(self._session_id):
                await super().__call__(scope, *channels)
        finally:
            self._stop_following()
            if self._user_id:
                _open_sockets[self._user_id] -= 1

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if self._follower is None:
            return
        await self._pace.spend(1)
        match _parse(text_data):
            case {"type": "command", "command": {"id": str(command_id)} as fields}:
                await self._submit(command_id, fields)
                await self._pace.spend(rate_limit.COMMAND - 1)
            case {"type": "input", "inputs": list(inputs), **rest}:
                await self._drive(inputs, rest.get("place"))
            case {"type": "present"}:
                await self._note_presence()
            case {"type": "keyframe"} if self._follower:
                self._follower.screen.lose_track()
            case _:
                reason = (
                    f"Send a JSON object of at most {LONGEST_MESSAGE:,} characters, of type "
                    '"keyframe", "present" or "input", or of type "command" with a "command" that '
                    'has an "id".'
                )
                self._reply({"type": "error", "reason": reason})

    async def _submit(self, command_id: str, fields: dict[str, object]) -> None:
        try:
            await self._as_viewer(control.submit_command, fields)
        except CommandRefusedError as refusal:
            self._reply({"type": "refused", "id": command_id, "reason": str(refusal)})
        except ObjectDoesNotExist:
            await self.close(NO_ACCESS)
        else:
            self._reply({"type": "stored", "id": command_id})

    async def _drive(self, inputs: list[object], place: object) -> None:
        try:
            await self._as_viewer(takeover_input.send_input, inputs, place)
        except takeover_input.InputRefusedError as refusal:
            self._reply({"type": "error", "reason": str(refusal)})
        except ObjectDoesNotExist:
            await self.close(NO_ACCESS)

    async def _note_presence(self) -> None:
        def note(session: Session, user: User) -> None:
            if session.rater_id == user.pk:
                parking.note_rater(session.id)

        with contextlib.suppress(ObjectDoesNotExist):
            await self._as_viewer(note)
        await self._pace.spend(rate_limit.COMMAND - 1)

    def _reply(self, message: dict[str, object]) -> None:
        # A viewer this far behind sends its commands again when it reconnects.
        with contextlib.suppress(asyncio.QueueFull):
            self._replies.put_nowait(message)

    async def _as_viewer(self, act: Callable[..., object], *arguments: object) -> None:
        await in_thread(lambda: act(*self._authorise(), *arguments))

    def _authorise(self) -> tuple[Session, User]:
        user = self._signed_in()
        return visible_sessions(user).get(id=self._session_id), user

    def _identify(self) -> Viewer:
        return find_viewer(self._session_id, self._signed_in())

    def _signed_in(self) -> User:
        """Asked afresh each time, so that signing out also ends a socket that is open."""
        request = HttpRequest()
        opened_with = self.scope["session"]
        request.session = opened_with.__class__(opened_with.session_key)
        user = get_user(request)
        if not isinstance(user, User):
            raise User.DoesNotExist
        return user

    async def _send_updates(self, feed: SessionFeed, follower: Follower) -> None:
        while True:
            follower.changed.clear()
            since = max(follower.changed_at, time.monotonic() - POLL_SECONDS)
            async with hub.turn_of(follower):
                if not feed.cache.known_since(since):
                    await in_thread(partial(feed.cache.since, since))
            update = feed.read_at_once(since) or await in_thread(partial(feed.read, since))
            follower.has_desktop = update["status"]["stage"] in ("preparing", "working")
            # Sent even when nothing changed: silence tells the browser that the line is dead.
            await self.send(json.dumps({"type": "update", **update}))
            await asyncio.sleep(SHORTEST_GAP_SECONDS)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await follower.changed.wait()

    async def _watch_access(self, feed: SessionFeed, follower: Follower) -> None:
        """Apart from the updates, which need not wait for it and which a viewer can stall."""
        # After a restart all viewers connect at once, and would else be asked about at once.
        await asyncio.sleep(random.uniform(0, IDENTIFY_SECONDS))
        while True:
            if feed.doubt(await in_thread(self._identify)):
                follower.changed.set()
            await asyncio.sleep(IDENTIFY_SECONDS)

    async def _send_screen(self, follower: Follower) -> None:
        while True:
            await self.send(bytes_data=await follower.screen.get())

    async def _send_replies(self) -> None:
        while True:
            await self.send(json.dumps(await self._replies.get()))

    async def _or_close(self, job: Callable[[], Awaitable[None]]) -> None:
        try:
            await job()
        except ObjectDoesNotExist:
            await self.close(NO_ACCESS)
        except OSError:
            log.debug("A viewer left in mid-message")
            await self.close(SERVER_FAULT)
        except Exception:
            log.exception("A viewer's socket failed")
            await self.close(SERVER_FAULT)

    async def close(self, code: int | None = None) -> None:
        if self._follower:
            hub.leave(self._follower)
        # The other end may have gone first.
        with contextlib.suppress(OSError, RuntimeError):
            await super().close(code)
        self._stop_following()

    def _stop_following(self) -> None:
        if self._follower:
            hub.leave(self._follower)
            self._follower = None
            # A cancelled task that is kept would keep the session's whole trace with it.
            while self._senders:
                self._senders.pop().cancel()


def open_sockets() -> int:
    return _open_sockets.total()


def _parse(text: str | None) -> object:
    if text is None or len(text) > LONGEST_MESSAGE:
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _resume_point(query: bytes) -> int:
    try:
        return int(parse_qs(query.decode("latin-1"))["after"][0])
    except (KeyError, ValueError):
        return 0
