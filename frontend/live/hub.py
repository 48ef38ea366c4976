"""The web process's one Redis subscription, shared by all its viewers."""

import asyncio
import logging
import struct
import time
from dataclasses import dataclass, field
from uuid import UUID

from django.conf import settings
from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.client import PubSub

from evaluations.store import pubsub
from frontend.live.screen_queue import ScreenQueue

log = logging.getLogger(__name__)

TICK_SECONDS = 0.05
KEYFRAME_SECONDS = 1.0
RECONNECT_SECONDS = 1.0


@dataclass(eq=False)
class Follower:
    """Where the hub leaves things for one socket. It never waits for the socket."""

    session_id: UUID
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    changed_at: float = field(default_factory=time.monotonic)
    screen: ScreenQueue = field(default_factory=ScreenQueue)
    has_desktop: bool = False


@dataclass
class _Audience:
    followers: set[Follower] = field(default_factory=set)
    listening: bool = False
    keyframe_asked_at: float = float("-inf")
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Hub:
    """Connected for as long as anyone follows a session."""

    def __init__(self) -> None:
        self._audiences: dict[UUID, _Audience] = {}
        self._channels: dict[str, UUID] = {}
        self._task: asyncio.Task[None] | None = None

    def join(self, follower: Follower) -> None:
        self._audiences.setdefault(follower.session_id, _Audience()).followers.add(follower)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())

    def turn_of(self, follower: Follower) -> asyncio.Lock:
        """A session's followers read in turn, so that only the first asks the database."""
        return self._audiences.get(follower.session_id, _Audience()).turn

    def leave(self, follower: Follower) -> None:
        if audience := self._audiences.get(follower.session_id):
            audience.followers.discard(follower)

    async def _run(self) -> None:
        while any(audience.followers for audience in self._audiences.values()):
            try:
                await self._listen()
            except (RedisError, OSError) as error:
                log.info("No live pictures until Redis is back: %s", error)
                await asyncio.sleep(RECONNECT_SECONDS)
        self._audiences.clear()

    async def _listen(self) -> None:
        self._channels.clear()
        client = Redis.from_url(
            settings.REDIS_URL, socket_timeout=5, socket_connect_timeout=2, health_check_interval=10
        )
        async with client, client.pubsub() as subscription:
            next_tick = 0.0
            while True:
                if time.monotonic() >= next_tick:
                    await self._match_subscriptions(subscription)
                    if not self._channels:
                        return
                    await self._ask_for_keyframes(client)
                    next_tick = time.monotonic() + TICK_SECONDS
                if message := await subscription.get_message(timeout=TICK_SECONDS):
                    self._deliver(message["type"], message["channel"], message["data"])

    async def _match_subscriptions(self, subscription: PubSub) -> None:
        for session_id, audience in list(self._audiences.items()):
            channels = [pubsub.changes_channel(session_id), pubsub.screen_channel(session_id)]
            subscribed = channels[0] in self._channels
            if not audience.followers:
                del self._audiences[session_id]
                if subscribed:
                    for channel in channels:
                        del self._channels[channel]
                    await subscription.unsubscribe(*channels)
            elif not subscribed:
                audience.listening = False
                self._channels |= dict.fromkeys(channels, session_id)
                await subscription.subscribe(*channels)

    async def _ask_for_keyframes(self, client: Redis) -> None:
        now = time.monotonic()
        for session_id, audience in list(self._audiences.items()):
            wanted = any(f.has_desktop and f.screen.wants_keyframe for f in audience.followers)
            due = now - audience.keyframe_asked_at >= KEYFRAME_SECONDS
            if wanted and due and audience.listening:
                audience.keyframe_asked_at = now
                await client.publish(pubsub.runner_channel(session_id), pubsub.KEYFRAME_WANTED)

    def _deliver(self, kind: str, channel: bytes | None, data: bytes) -> None:
        name = (channel or b"").decode()
        if (session_id := self._channels.get(name)) is None:
            return
        audience = self._audiences[session_id]
        is_screen = name == pubsub.screen_channel(session_id)
        if kind == "subscribe" and is_screen:
            audience.listening = True
        for follower in audience.followers:
            # A confirmation also comes after a reconnection, when anything may have been missed.
            if not is_screen:
                follower.changed_at = time.monotonic()
                follower.changed.set()
            elif kind == "message":
                _pass_on(follower.screen, data)
            else:
                follower.screen.lose_track()


def _pass_on(screen: ScreenQueue, packet: bytes) -> None:
    try:
        screen.put(packet)
    except struct.error:
        screen.lose_track()


hub = Hub()
