"""Handing work to Celery. The sweep resends lost messages, and claims make repeats harmless."""

import logging
from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string

from evaluations.fleet.hosts import live_hosts
from evaluations.models import Session

log = logging.getLogger(__name__)

RUN_SESSION = "deskcraft.run_session"
RUN_NEXT = "deskcraft.run_next"
SWEEP = "deskcraft.sweep"
SWEEP_SITE = "deskcraft.sweep_site"
DELETE_DATA = "deskcraft.delete_data"
NEW_SESSIONS_QUEUE = "sessions"
SITE_SWEEP_QUEUE = "sweep"
_GIVE_UP_QUICKLY = {"max_retries": 0, "socket_timeout": 2, "socket_connect_timeout": 2}


def host_queue(host: str) -> str:
    """A session that has a desktop can only go on where that desktop is."""
    return f"sessions.{host}"


def sweep_queue(host: str) -> str:
    return f"sweep.{host}"


def load() -> None:
    """Load now what the first message would, for a caller that has time to spare."""
    app = import_string(settings.DISPATCH_APP)
    # None of these connects.
    _ = app.amqp, app.backend, app.connection_for_write().transport


def dispatch(session: Session) -> None:
    """Find a new worker for a session that has lost its own."""
    queue = host_queue(session.desktop_host) if session.desktop_host else NEW_SESSIONS_QUEUE
    if _send(RUN_SESSION, queue, args=[str(session.id)]):
        Session.objects.filter(id=session.id).update(dispatched_at=timezone.now())


def wake_all_hosts() -> None:
    """Have a free worker on each look at the queue."""
    queues = [host_queue(host.name) for host in live_hosts()] or [NEW_SESSIONS_QUEUE]
    for queue in queues:
        if not _send_expiring(RUN_NEXT, queue):
            return


def wake_host(host: str) -> None:
    _send_expiring(RUN_NEXT, host_queue(host))


def wake_this_host() -> None:
    wake_host(settings.DESKCRAFT_HOST)


def delete_data() -> None:
    _send_expiring(DELETE_DATA, NEW_SESSIONS_QUEUE)


def sweep_now(host: str) -> None:
    _send_expiring(SWEEP, sweep_queue(host))


def run_job(task: str, pk: int) -> None:
    _send_expiring(task, NEW_SESSIONS_QUEUE, pk)


def _send_expiring(task: str, queue: str, *args: object) -> bool:
    """The sweep sends it again if need be, so a stale copy is dropped."""
    return _send(task, queue, args=args, expires=settings.DESKCRAFT_LEASE_SECONDS)


def _send(task: str, queue: str, **options: Any) -> bool:
    from kombu.exceptions import OperationalError
    from redis import RedisError

    app = import_string(settings.DISPATCH_APP)
    try:
        with app.connection_for_write(transport_options=_GIVE_UP_QUICKLY) as broker:
            app.send_task(task, queue=queue, connection=broker, **options)
    except (OperationalError, RedisError) as error:
        log.warning("%s could not be sent yet: %s", task, error)
        return False
    return True
