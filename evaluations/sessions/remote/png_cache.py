"""A session's latest screen as PNG, kept in Redis for its remote agent.

Screens are stored as WebP, and decoding one takes longer than making its PNG. So once an agent has
asked for a PNG, the worker makes the next ones from the pixels that it still holds.
"""

import io
from contextlib import suppress
from typing import cast
from uuid import UUID

from PIL import Image
from redis import RedisError

from evaluations.store import pubsub
from evaluations.store.hashed_files import IMAGES
from vmcontrol import png

KEPT_SECONDS = 60


def get_ahead(session_id: UUID, name: str, image: Image.Image) -> None:
    with suppress(RedisError):
        if pubsub.client().hget(_key(session_id), "name") not in (None, name.encode()):
            _keep(session_id, name, png.encode(image))


def png_of(session_id: UUID, name: str) -> bytes:
    with suppress(RedisError):
        kept = cast(list[bytes], pubsub.client().hmget(_key(session_id), ["name", "png"]))
        if kept[0] == name.encode():
            return kept[1]
    content = png.encode(Image.open(io.BytesIO(IMAGES.get(name))))
    with suppress(RedisError):
        _keep(session_id, name, content)
    return content


def _keep(session_id: UUID, name: str, content: bytes) -> None:
    key, both = _key(session_id), pubsub.client().pipeline()
    both.hset(key, mapping={"name": name, "png": content})
    both.expire(key, KEPT_SECONDS)
    both.execute()


def _key(session_id: UUID) -> str:
    return f"deskcraft:png:{session_id}"
