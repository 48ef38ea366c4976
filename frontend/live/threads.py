"""The threads in which sockets and remote agents' requests use the database."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from channels.db import database_sync_to_async
from django.conf import settings
from django.db import connection

T = TypeVar("T")

THREADS = 8
# Without them, a connection that a firewall has forgotten would hold its thread for many minutes.
_TIMEOUTS = {"connect_timeout": 10, "tcp_user_timeout": 10_000}


def _keep_connection() -> None:
    """Connecting costs more than a socket's queries. Unlike a request's thread, these last."""
    kept = {"CONN_MAX_AGE": settings.SOCKET_CONNECTION_SECONDS, "CONN_HEALTH_CHECKS": True}
    if connection.vendor == "postgresql":
        kept["OPTIONS"] = _TIMEOUTS | connection.settings_dict["OPTIONS"]
    connection.settings_dict = connection.settings_dict | kept


_pool = ThreadPoolExecutor(THREADS, "socket", initializer=_keep_connection)
_agents_thread = ThreadPoolExecutor(1, "agents", initializer=_keep_connection)


async def in_thread(work: Callable[[], T]) -> T:
    """In a pool, so that reading one long trace holds up no other session's viewers."""
    result: T = await database_sync_to_async(work, thread_sensitive=False, executor=_pool)()
    return result


async def in_agents_thread(work: Callable[[], T]) -> T:
    """Apart from the viewers' threads, which many waiting agents must not take up."""
    result: T = await database_sync_to_async(
        work, thread_sensitive=False, executor=_agents_thread
    )()
    return result
