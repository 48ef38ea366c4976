"""Redis carries live pixels and word of changes. What it loses is found again in the database."""

import logging
import time
from functools import cache
from uuid import UUID

import redis
from django.conf import settings
from redis.backoff import NoBackoff
from redis.retry import Retry

log = logging.getLogger(__name__)

COMMAND_WAITING = b"command"
KEYFRAME_WANTED = b"keyframe"


def changes_channel(session_id: UUID) -> str:
    """Says, with no content, that the session's trace, commands or ratings changed."""
    return f"deskcraft:changes:{session_id}"


def screen_channel(session_id: UUID) -> str:
    """Carries the packets of `evaluations.store.screen_packets`."""
    return f"deskcraft:screen:{session_id}"


def runner_channel(session_id: UUID) -> str:
    """Carries `COMMAND_WAITING` and `KEYFRAME_WANTED` to the lease holder."""
    return f"deskcraft:runner:{session_id}"


def reply_channel(session_id: UUID) -> str:
    """Says, with no content, that the session's remote agent has sent or asked for something."""
    return f"deskcraft:reply:{session_id}"


@cache
def client() -> redis.Redis:
    # One retry replaces a connection that a restart has closed. More would only stall the caller.
    return redis.Redis.from_url(
        settings.REDIS_URL, socket_timeout=1, socket_connect_timeout=1, retry=Retry(NoBackoff(), 1)
    )


def publish(channel: str, message: bytes = b"") -> None:
    try:
        client().publish(channel, message)
    except redis.RedisError as error:
        log.debug("A message was lost: %s", error)


def has_subscribers(channel: str) -> bool:
    try:
        return any(count for _, count in client().pubsub_numsub(channel))
    except redis.RedisError:
        return False


class Listener:
    """Tells a thread when to look at the database: on a message, and now and then without one."""

    def __init__(self, channel: str, poll_seconds: float) -> None:
        self._channel, self._poll_seconds = channel, poll_seconds
        self._subscription = client().pubsub()
        self._looked_at = time.monotonic()

    def is_due(self, within: float) -> bool:
        try:
            if not self._subscription.subscribed:
                self._subscription.subscribe(self._channel)
            # The subscription's confirmation counts, since a message may have come before it.
            has_word = self._subscription.get_message(timeout=within) is not None
        except redis.RedisError:
            self._subscription.reset()
            time.sleep(within)
            has_word = False
        if is_due := has_word or time.monotonic() - self._looked_at >= self._poll_seconds:
            self._looked_at = time.monotonic()
        return is_due

    def close(self) -> None:
        self._subscription.close()
