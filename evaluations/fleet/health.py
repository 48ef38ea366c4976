"""Whether a session started now would run."""

import contextlib

import redis
from django.conf import settings
from django.db import DatabaseError

from evaluations.models import Session
from evaluations.store import pubsub

WORKER_SILENCE_SECONDS = 15


def note_worker(role: str) -> None:
    with contextlib.suppress(redis.RedisError):
        for name in (role, _here(role)):
            pubsub.client().set(_key(name), 1, ex=WORKER_SILENCE_SECONDS)


def is_running(role: str) -> bool:
    """On this host."""
    try:
        return bool(pubsub.client().exists(_key(_here(role))))
    except redis.RedisError:
        return False


def problems() -> list[str]:
    try:
        Session.objects.exists()
        roles = [role for role in ("sessions", "sweep") if not pubsub.client().exists(_key(role))]
    except DatabaseError:
        return ["The database does not answer."]
    except redis.RedisError:
        return ["Redis does not answer."]
    return [f"No {role} worker is running." for role in roles]


def _here(role: str) -> str:
    return f"{role}@{settings.DESKCRAFT_HOST}"


def _key(role: str) -> str:
    return f"deskcraft:worker:{role}"
